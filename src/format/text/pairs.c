#include "format/text/pairs.h"

#include "format/text/columns.h"

enum { KEY_MAX_BYTES = 64 };

static bool is_separator(char c)
{
    return c == ' ' || c == ',' || c == ';' || c == '\t';
}

/* The key that starts at `at`, or an empty text. */
static struct str key_at(const char *at, const char *end, char sign)
{
    struct str key = {at, 0};
    if (!is_letter(*at) && *at != '_')
        return key;
    while (at < end && at - key.data < KEY_MAX_BYTES && (is_name_byte(*at) || *at == '.'))
        at++;
    if (at < end && *at == sign && !(sign == ':' && at[1] == ':'))
        key.size = (size_t)(at - key.data);
    return key;
}

/* The first key after `at` that follows a separator, or a bracket as in "vec=9 [action=RCU]". Else empty, at `end`. */
static struct str next_key(const char *at, const char *end, char sign)
{
    for (; at + 1 < end; at++) {
        if (!is_separator(*at))
            continue;
        struct str key = key_at(at + 1 + (at[1] == '['), end, sign);
        if (key.size)
            return key;
    }
    return (struct str){end, 0};
}

static struct str first_key(struct str text, char sign)
{
    struct str key = key_at(text.data + (text.size && text.data[0] == '['), text_end(text), sign);
    return key.size ? key : next_key(text.data, text_end(text), sign);
}

static struct str value_before(const char *begin, struct str next)
{
    struct str value = str_between(begin, next.data);
    if (next.size && value.size)
        value.size -= value.data[value.size - 1] == '[';
    while (value.size && is_separator(value.data[value.size - 1]))
        value.size--;
    if (ends_with(value, STR(" ==>")))
        value.size -= 4;
    return trim_start(value);
}

struct pairs pairs_of(struct str text, const struct event_type *type)
{
    char sign = '=';
    struct str key = first_key(text, sign);
    if (key.size == 0)
        key = first_key(text, sign = ':');
    return (struct pairs){value_before(text.data, key), str_between(key.data, text_end(text)), sign, type};
}

/*
 * A thread may be named "a pid=1 b". A key within reach of the name is part of it if it comes again at once, or is not
 * one of the event's fields.
 */
static struct str key_after_comm(const struct pairs *pairs, const char *comm)
{
    const char *end = text_end(pairs->rest);
    struct str chosen = next_key(comm, end, pairs->sign);
    for (struct str key = chosen; key.size;) {
        key = next_key(key.data, end, pairs->sign);
        if (key.size == 0 || key.data - comm > COMM_MAX_BYTES + 1)
            break;
        if (str_equal(key, chosen) || (pairs->type && event_type_find_field(pairs->type, chosen) < 0))
            chosen = key;
    }
    return chosen;
}

/*
 * The kernel's `fields` option prints a number twice, as in "0x1f (31)", and a byte as "(0)" or "'A'(65)". It takes
 * all four-byte numbers for signed, so only a small negative one is believed.
 */
static void choose_spelling(struct pair *pair)
{
    enum { LEAST_NEGATIVE = -4096 };
    struct str value = pair->value;
    const char *open = ends_with(value, STR(")")) ? memrchr(value.data, '(', value.size) : NULL;
    uint64_t hex, decimal;
    if (!open || scan_integer(open + 1, &decimal) != text_end(value) - 1)
        return;
    bool is_byte = decimal <= UINT8_MAX && (open == value.data || (open == value.data + 3 && *value.data == '\''));
    bool is_repeated =
        has_hex_prefix(value.data) && scan_hex(value.data, &hex) == open - 1 && (uint32_t)hex == (uint32_t)decimal;
    pair->is_decimal = is_byte || (is_repeated && decimal >= (uint64_t)LEAST_NEGATIVE);
    if (pair->is_decimal)
        pair->value = str_between(open + 1, text_end(value) - 1);
    else if (is_repeated)
        pair->value = str_between(value.data, open - 1);
}

bool pairs_next(struct pairs *pairs, struct pair *pair)
{
    const char *end = text_end(pairs->rest);
    if (pairs->rest.size == 0)
        return false;
    pair->key = key_at(pairs->rest.data, end, pairs->sign);
    const char *value = text_end(pair->key) + 1;
    bool is_comm = ends_with(pair->key, STR("comm"));
    struct str next = is_comm ? key_after_comm(pairs, value) : next_key(value, end, pairs->sign);
    pair->value = value_before(value, next);
    /* Every text is part of a line, so there is a byte before it. */
    if (pair->key.data[-1] == '[' && ends_with(pair->value, STR("]")))
        pair->value.size--;
    pair->is_decimal = false;
    if (!is_comm)
        choose_spelling(pair);
    pairs->rest = str_between(next.data, end);
    return true;
}
