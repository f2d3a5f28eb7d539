#include "export/value.h"

#include <math.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/escape.h"

static struct str format_with_printf(char *text, size_t size, double real)
{
    int digits = isnormal(real) ? 15 : 1;
    do
        snprintf(text, size, "%.*g", digits, real);
    while (digits++ < 17 && strtod(text, NULL) != real);
    char *point = text + strspn(text, "-0123456789");
    if (*point == '\0')
        memcpy(point, ".0", sizeof(".0"));
    else if (*point != 'e')
        *point = '.'; /* whatever the locale */
    return str_from(text);
}

struct str value_of_real(double real, struct value_buffer *buffer)
{
    char *text = buffer->number;
    /* No format here has a word for infinity, but every reader rounds this to it. */
    if (isinf(real))
        return real > 0 ? STR("9e999") : STR("-9e999");
    /* Most reals have few decimals. Dividing two exact numbers rounds just as reading the text would. */
    double scale = 10;
    for (int decimals = 1; decimals <= 9 && fabs(real) >= 1e-4 && fabs(real) * scale < 1e15; decimals++) {
        double scaled = rint(real * scale);
        if (scaled / scale == real)
            return str_between(text, digits_put_fixed(text, (int64_t)scaled, decimals));
        scale *= 10;
    }
    return real == 0 && !signbit(real) ? STR("0.0") : format_with_printf(text, sizeof(buffer->number), real);
}

static struct str format_blob(struct value_buffer *buffer, const unsigned char *bytes, size_t size)
{
    vector_reserve(&buffer->hex, size * 2 + 1);
    for (size_t i = 0; i < size * 2; i++)
        buffer->hex.items[i] = "0123456789ABCDEF"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    return (struct str){buffer->hex.items, size * 2};
}

struct str value_bytes(sqlite3_value *value)
{
    /* Asking for text would copy it, to end it with a NUL. */
    size_t size = (size_t)sqlite3_value_bytes(value);
    const char *bytes = size ? sqlite3_value_blob(value) : "";
    if (!bytes)
        error_raise("out of memory");
    return (struct str){bytes, size};
}

struct str value_take_utf8(struct str *text)
{
    const struct str replacement = STR("\xef\xbf\xbd");
    const char *start = text->data;
    while (text->size) {
        struct str rest = str_skip(*text, 1);
        if ((unsigned char)text->data[0] >= 0x80) {
            rest = *text;
            if (utf8_take(&rest) == 0xfffd && !str_starts_with(*text, replacement)) {
                if (text->data > start)
                    break;
                *text = rest;
                return replacement;
            }
        }
        *text = rest;
    }
    return str_between(start, text->data);
}

struct value value_read(sqlite3_stmt *statement, int column, struct value_buffer *buffer)
{
    /* The connection has no mutex, so its values need no protection. */
    sqlite3_value *value = sqlite3_column_value(statement, column);
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return (struct value){type, STR("")};
    if (type == SQLITE_INTEGER)
        return (struct value){
            type, str_between(buffer->number, digits_put_integer(buffer->number, sqlite3_value_int64(value)))};
    if (type == SQLITE_FLOAT)
        return (struct value){type, value_of_real(sqlite3_value_double(value), buffer)};

    struct str bytes = value_bytes(value);
    return (struct value){
        type, type == SQLITE_TEXT ? bytes : format_blob(buffer, (const unsigned char *)bytes.data, bytes.size)};
}

struct value value_of_name(sqlite3_stmt *statement, int column)
{
    const char *name = sqlite3_column_name(statement, column);
    if (!name)
        error_raise("out of memory");
    return (struct value){SQLITE_TEXT, str_from(name)};
}

bool value_is_plain(struct value value, char special, char other_special)
{
    for (size_t i = 0; value.type == SQLITE_TEXT && i < value.text.size; i++) {
        char character = value.text.data[i];
        if (character < ' ' || character > '~' || character == special || character == other_special)
            return false;
    }
    return true;
}
