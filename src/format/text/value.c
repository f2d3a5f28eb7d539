#include "format/text/value.h"

const char *value_scan_rare(enum syntax syntax, const char *at, uint64_t *number)
{
    const char *end = scan_hex(at, number);
    if (end || syntax != SYNTAX_POINTER)
        return end;
    static const char *const stand_ins[] = {"(null)", "(nil)", "(____ptrval____)", "(ptrval)"};
    *number = 0;
    at = skip_spaces(at);
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
        if (strncmp(at, stand_ins[i], strlen(stand_ins[i])) == 0)
            return at + strlen(stand_ins[i]);
    }
    return scan_hex(at, number);
}

static int64_t value_of_word(const struct field_word *words, struct str text)
{
    struct str rest = text, first = str_split(&rest, ' ');
    int64_t value = 0;
    for (; words->name; words++) {
        if (str_equal(text, str_from(words->name)))
            return words->value;
        if (str_equal(first, str_from(words->name)))
            value = words->value;
    }
    uint64_t number;
    return first.size && scan_integer(first.data, &number) == text_end(first) ? (int64_t)number : value;
}

int64_t value_of_words(const struct value *value)
{
    int64_t bits = 0;
    for (struct str rest = value->text; rest.size;)
        bits |= value_of_word(value->slot->words, trim_end(trim_start(str_split(&rest, '|'))));
    return bits;
}

/*
 * Most numbers belong to one numbering only, whatever the head of the file suggested: Linux 4.14 and later log a
 * single bit up to 256, and earlier kernels never log 128 or 256 alone. That leaves 64, once "dead" and now "parked".
 */
static unsigned state_of_number(uint64_t number, struct state_dialect dialect)
{
    bool is_old = number == 64 ? !dialect.from_4_14 : number > 256 || (number & (number - 1));
    return task_state_from_number(number, is_old);
}

unsigned value_task_state(const struct value *value, struct state_dialect dialect)
{
    struct str text = value->text;
    uint64_t number = 0;
    if (is_digit(text.data[0]))
        return scan_integer(text.data, &number) ? state_of_number(number, dialect) : TASK_RUNNABLE;
    if (value->slot->syntax != SYNTAX_PLUGIN_STATE || dialect.plugin_is_fixed)
        return task_state_from_letters(text);

    static const char plugin_letters[] = "SDTtZXxW";
    for (size_t i = 0; i < text.size; i++) {
        const char *letter = strchr(plugin_letters, text.data[i]);
        if (letter)
            number |= 1U << (letter - plugin_letters);
    }
    return number ? state_of_number(number, dialect) : task_state_from_letters(text);
}

struct str value_symbol(struct str text)
{
    struct str word = str_split(&text, ' '), name = str_split(&word, '+');
    uint64_t address;
    if (name.size && (is_digit(name.data[0]) || (name.size >= 8 && scan_hex(name.data, &address) == text_end(name))))
        name.size = 0;
    return name;
}

struct str value_string(struct str text, char buffer[ARRAY_MAX_BYTES])
{
    struct str rest = text;
    if (!take_prefix(&rest, STR("ARRAY[")) || !ends_with(rest, STR("]")))
        return text;
    for (size_t size = 0; size < ARRAY_MAX_BYTES && rest.size >= 3; rest = str_skip(rest, 4)) {
        int high = hex_digit(rest.data[0]), low = hex_digit(rest.data[1]);
        if (high < 0 || low < 0)
            break;
        if (high || low)
            buffer[size++] = (char)(high << 4 | low);
        if ((!high && !low) || rest.size == 3)
            return (struct str){buffer, size};
    }
    return text;
}
