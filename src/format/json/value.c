#include "format/json/value.h"

#include "format/json/number.h"

enum {
    ESCAPE_BYTES = 6,
    REPLACEMENT = 0xfffd,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_MASK = 0x3ff
};

struct json_walk json_walk_using(struct str value, bool use_avx2)
{
    if (value.size < 2 || (value.data[0] != '{' && value.data[0] != '['))
        return (struct json_walk){0};
    return (struct json_walk){{value.data + value.size, use_avx2}, value.data + 1, value.data[0] == '{'};
}

struct json_walk json_walk(struct str value)
{
    return json_walk_using(value, json_may_use_avx2());
}

static const char *read_key(struct json_walk *walk, const char *at)
{
    const char *after = *at == '"' ? json_skip_string(&walk->scan, at, &(bool){false}) : NULL;
    if (!after || after >= walk->scan.end)
        return NULL;
    walk->key = str_between(at + 1, after - 1);
    after = json_skip_space(after);
    return *after == ':' ? json_skip_space(after + 1) : NULL;
}

bool json_next(struct json_walk *walk)
{
    const char *at = walk->at;
    if (!at)
        return false;
    /* Some versions of PyTorch write nothing at all for an empty value. Such a member is passed over. */
    do {
        while (json_is_space(*at) || *at == ',')
            at++;
        if (walk->is_object)
            at = read_key(walk, at);
    } while (at && *at == ',');
    walk->at = at ? json_skip_value(&walk->scan, at) : NULL;
    if (!walk->at || walk->at >= walk->scan.end) {
        walk->at = NULL;
        return false;
    }
    walk->value = str_between(at, walk->at);
    return true;
}

struct str json_member(struct str object, const char *key)
{
    for (struct json_walk walk = json_walk(object); json_next(&walk);) {
        if (json_key_is(walk.key, str_from(key)))
            return walk.value;
    }
    return STR("");
}

bool json_to_integer(struct str value, int64_t *number)
{
    int64_t read;
    if (value.size == 0 || json_read_integer(value.data, &read) != value.data + value.size)
        return false;
    *number = read;
    return true;
}

struct str json_to_text(struct str value, byte_buffer *buffer)
{
    if (value.size < 2 || value.data[0] != '"')
        return str_equal(value, STR("null")) ? STR("") : value;
    struct str content = {value.data + 1, value.size - 2};
    if (!memchr(content.data, '\\', content.size))
        return content;
    buffer->count = 0;
    json_unescape(content, buffer);
    return (struct str){buffer->items, buffer->count};
}

struct arg json_to_arg(struct str value, byte_buffer *buffer)
{
    struct arg arg = {.type = ARG_NULL};
    if (value.size == 0 || str_equal(value, STR("null")))
        return arg;
    bool negative = value.data[0] == '-';
    if (json_to_integer(value, &arg.integer) && (!negative || arg.integer <= 0)) {
        arg.type = !negative && arg.integer < 0 ? ARG_UINT : ARG_INT;
    } else if ((negative || json_is_digit(value.data[0])) && str_to_real(value, &arg.real)) {
        arg.type = ARG_REAL;
    } else if (str_equal(value, STR("true")) || str_equal(value, STR("false"))) {
        arg = (struct arg){.type = ARG_BOOL, .integer = value.data[0] == 't'};
    } else {
        arg = (struct arg){.type = ARG_STRING, .text = json_to_text(value, buffer)};
    }
    return arg;
}

/* The UTF-16 unit of a \uXXXX escape, or -1. */
static int32_t read_unit(const char *at, const char *end)
{
    if (end - at < ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < ESCAPE_BYTES; i++) {
        int digit = json_hex_digit(at[i]);
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

static char *put_utf8(char *out, int32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* An escape that JSON lacks, as in a Windows path, stays as it is written. */
static const char *undo_escape(const char *at, const char *end, char **out)
{
    static const char letters[] = "nt\"\\/rbf", meanings[] = "\n\t\"\\/\r\b\f";
    int32_t code = read_unit(at, end);
    if (code < 0) {
        const char *letter = at + 1 < end ? memchr(letters, at[1], sizeof(letters) - 1) : NULL;
        *(*out)++ = (char)(letter ? meanings[letter - letters] : '\\');
        return at + (letter ? 2 : 1);
    }
    at += ESCAPE_BYTES;
    int32_t low = read_unit(at, end);
    if ((code & ~SURROGATE_MASK) == HIGH_SURROGATE && (low & ~SURROGATE_MASK) == LOW_SURROGATE) {
        code = 0x10000 + ((code & SURROGATE_MASK) << 10 | (low & SURROGATE_MASK));
        at += ESCAPE_BYTES;
    } else if (code >= HIGH_SURROGATE && code <= LOW_SURROGATE + SURROGATE_MASK) {
        code = REPLACEMENT;
    }
    *out = put_utf8(*out, code);
    return at;
}

bool json_key_is(struct str key, struct str name)
{
    if (key.size <= name.size)
        return str_equal(key, name);
    const char *at = key.data, *end = at + key.size;
    for (size_t i = 0; i < name.size; i++) {
        int32_t unit = read_unit(at, end);
        if (at == end || (unit < 0 ? *at : unit) != name.data[i])
            return false;
        at += unit < 0 ? 1 : ESCAPE_BYTES;
    }
    return at == end;
}

bool json_may_escape_letters(struct str text)
{
    const char *at = text.data, *end = at + text.size;
    for (; (at = memchr(at, '\\', (size_t)(end - at))); at++) {
        int32_t unit = read_unit(at, end);
        if (unit >= 'a' && unit <= 'z')
            return true;
    }
    return false;
}

size_t json_unescape_part(struct str content, bool more_follows, byte_buffer *buffer)
{
    vector_reserve(buffer, content.size + 1);
    char *out = buffer->items + buffer->count;
    const char *at = content.data, *end = at + content.size;
    while (at < end && *at != '"') {
        if (*at != '\\')
            *out++ = *at++;
        else if (more_follows && end - at < ESCAPE_BYTES + ESCAPE_BYTES)
            break;
        else
            at = undo_escape(at, end, &out);
    }
    buffer->count = (size_t)(out - buffer->items);
    return (size_t)(at - content.data);
}

void json_unescape(struct str content, byte_buffer *buffer)
{
    json_unescape_part(content, false, buffer);
}
