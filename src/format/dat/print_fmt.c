#include "format/dat/print_fmt.h"

#include <ctype.h>

#include "event/task_state.h"
#include "format/dat/cursor.h"

static bool take(struct str *text, struct str prefix)
{
    bool found = str_starts_with(*text, prefix);
    *text = str_skip(*text, found ? prefix.size : 0);
    return found;
}

static bool starts_with_any(struct str text, const char *bytes)
{
    return text.size && text.data[0] && strchr(bytes, text.data[0]);
}

static int take_width(struct str *format)
{
    if (take(format, STR("*")))
        return CONVERSION_FROM_ARGUMENT;
    return (int)min_u64(dat_take_digits(format, 10), CONVERSION_MAX_WIDTH);
}

static char take_length(struct str *format)
{
    if (take(format, STR("hh")))
        return 'H';
    if (take(format, STR("h")))
        return 'h';
    if (take(format, STR("ll")) || take(format, STR("L")))
        return 'L';
    if (!starts_with_any(*format, "lzZt"))
        return 0;
    *format = str_skip(*format, 1);
    return 'l';
}

struct conversion conversion_take(struct str *format)
{
    struct conversion conversion = {.before = str_split(format, '%')};
    conversion.flags.data = format->data;
    for (; starts_with_any(*format, "-+ #0"); conversion.flags.size++)
        *format = str_skip(*format, 1);
    conversion.width = take_width(format);
    conversion.precision = take(format, STR(".")) ? take_width(format) : CONVERSION_UNSET;
    conversion.length = take_length(format);
    if (format->size == 0)
        return conversion;
    conversion.letter = format->data[0];
    *format = str_skip(*format, 1);
    while (conversion.letter == 'p' && format->size && isalnum((unsigned char)format->data[0])) {
        if (!conversion.pointer_kind)
            conversion.pointer_kind = format->data[0];
        *format = str_skip(*format, 1);
    }
    return conversion;
}

/* Up to the next comma that is in no string or brackets. */
static struct str take_argument(struct str *text)
{
    size_t size = 0;
    int depth = 0;
    for (char quote = 0; size < text->size; size++) {
        char byte = text->data[size];
        if (quote && byte == '\\' && size + 1 < text->size)
            size++;
        else if (quote)
            quote = (char)(byte == quote ? 0 : quote);
        else if (byte == '"' || byte == '\'')
            quote = byte;
        else if (byte == ',' && depth == 0)
            break;
        else
            depth += (byte == '(' || byte == '{') - (byte == ')' || byte == '}');
    }
    struct str argument = {text->data, size};
    *text = str_skip(*text, size + 1);
    return argument;
}

/* From "(void *)REC->ip" or "__get_str(name)". Anything else gives what is no field's name. */
static struct str field_of(struct str argument)
{
    struct str name = dat_after(argument, STR("REC->"));
    if (!name.data)
        name = dat_after(argument, STR("_str("));
    while (name.size && (name.data[name.size - 1] == ')' || name.data[name.size - 1] == ' '))
        name.size--;
    return name;
}

void print_fmt_each_field(struct str print_fmt, void (*found)(void *context, struct str field, struct conversion),
                          void *context)
{
    struct str format = take_argument(&print_fmt);
    for (struct conversion conversion; (conversion = conversion_take(&format)).letter;) {
        if (conversion.width == CONVERSION_FROM_ARGUMENT)
            take_argument(&print_fmt);
        if (conversion.precision == CONVERSION_FROM_ARGUMENT)
            take_argument(&print_fmt);
        if (conversion.letter != '%')
            found(context, field_of(take_argument(&print_fmt)), conversion);
    }
}

/* The constants that the kernel's macros expand to, such as "(((0x01 | 0x02) + 1) << 1)". */
struct constant {
    struct str rest;
    int depth;
    bool failed;
};

enum { MAX_CONSTANT_DEPTH = 32 };

static bool take_token(struct constant *constant, struct str token)
{
    while (starts_with_any(constant->rest, " "))
        constant->rest = str_skip(constant->rest, 1);
    return take(&constant->rest, token);
}

static uint64_t take_bitwise_or(struct constant *constant);

static uint64_t take_operand(struct constant *constant)
{
    if (take_token(constant, STR("(")) && constant->depth < MAX_CONSTANT_DEPTH) {
        constant->depth++;
        uint64_t value = take_bitwise_or(constant);
        constant->depth--;
        constant->failed |= !take_token(constant, STR(")"));
        return value;
    }
    constant->failed |= !starts_with_any(constant->rest, "0123456789");
    return dat_take_digits(&constant->rest, take(&constant->rest, STR("0x")) ? 16 : 10);
}

static uint64_t take_sum(struct constant *constant)
{
    uint64_t value = take_operand(constant);
    for (bool minus; (minus = take_token(constant, STR("-"))) || take_token(constant, STR("+"));)
        value += minus ? -take_operand(constant) : take_operand(constant);
    return value;
}

static uint64_t take_shift(struct constant *constant)
{
    uint64_t value = take_sum(constant);
    while (take_token(constant, STR("<<")))
        value <<= take_sum(constant) & 63;
    return value;
}

static uint64_t take_bitwise_or(struct constant *constant)
{
    uint64_t value = take_shift(constant);
    while (take_token(constant, STR("|")))
        value |= take_shift(constant);
    return value;
}

static bool add_state(struct state_table *table, struct str expression, unsigned state)
{
    struct constant constant = {expression};
    uint64_t bit = take_bitwise_or(&constant);
    if (constant.failed || bit > UINT16_MAX)
        return false;
    for (unsigned byte = 0; byte < 256; byte++) {
        table->by_byte[0][byte] |= byte & bit ? state : 0;
        table->by_byte[1][byte] |= byte << 8 & bit ? state : 0;
    }
    return true;
}

bool print_fmt_task_states(struct str print_fmt, struct state_table *table)
{
    bool found = false;
    while (print_fmt.size) {
        struct str argument = take_argument(&print_fmt);
        if (dat_after(argument, STR("\"+\"")).data && !add_state(table, dat_after(argument, STR("&")), TASK_PREEMPTED))
            return false;
        /* Each is like { 0x0002, "D" }. */
        struct str entries = dat_after(argument, STR("__print_flags("));
        while ((entries = dat_after(entries, STR("{"))).data) {
            struct str entry = str_split(&entries, '}'), letters = dat_after(entry, STR("\""));
            if (!add_state(table, entry, task_state_from_letters(str_split(&letters, '"'))))
                return false;
            found = true;
        }
    }
    return found;
}
