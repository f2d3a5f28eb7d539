#include "export/value.h"

#include <math.h>

#include "base/error.h"

/* Writes backwards from `end`, with a point before the last `decimals` digits. */
static struct str format_decimal(char *end, int64_t scaled, int decimals)
{
    char *at = end;
    uint64_t left = scaled < 0 ? 0 - (uint64_t)scaled : (uint64_t)scaled;
    for (int place = 0; left || place <= decimals; place++, left /= 10) {
        if (place == decimals && decimals)
            *--at = '.';
        *--at = (char)('0' + left % 10);
    }
    if (scaled < 0)
        *--at = '-';
    return str_between(at, end);
}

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

static struct str format_real(char *text, size_t size, double real)
{
    /* No format here has a word for infinity, but every reader rounds this to it. */
    if (isinf(real))
        return real > 0 ? STR("9e999") : STR("-9e999");
    /* Most reals have few decimals. Dividing two exact numbers rounds just as reading the text would. */
    double scale = 10;
    for (int decimals = 1; decimals <= 9 && fabs(real) >= 1e-4 && fabs(real) * scale < 1e15; decimals++) {
        double scaled = rint(real * scale);
        if (scaled / scale == real)
            return format_decimal(text + size, (int64_t)scaled, decimals);
        scale *= 10;
    }
    return real == 0 && !signbit(real) ? STR("0.0") : format_with_printf(text, size, real);
}

static struct str format_blob(struct value_buffer *buffer, const unsigned char *bytes, size_t size)
{
    vector_reserve(&buffer->hex, size * 2 + 1);
    for (size_t i = 0; i < size * 2; i++)
        buffer->hex.items[i] = "0123456789ABCDEF"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    return (struct str){buffer->hex.items, size * 2};
}

struct str value_of_real(double real, struct value_buffer *buffer)
{
    return format_real(buffer->number, sizeof(buffer->number), real);
}

struct value value_read(sqlite3_stmt *statement, int column, struct value_buffer *buffer)
{
    /* The connection has no mutex, so its values need no protection. */
    sqlite3_value *value = sqlite3_column_value(statement, column);
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return (struct value){type, STR("")};
    if (type == SQLITE_INTEGER)
        return (struct value){type,
                              format_decimal(buffer->number + sizeof(buffer->number), sqlite3_value_int64(value), 0)};
    if (type == SQLITE_FLOAT)
        return (struct value){type, format_real(buffer->number, sizeof(buffer->number), sqlite3_value_double(value))};

    /* Asking for text would copy it, to end it with a NUL. */
    size_t size = (size_t)sqlite3_value_bytes(value);
    const void *bytes = size ? sqlite3_value_blob(value) : "";
    if (!bytes)
        error_raise("out of memory");
    return (struct value){type, type == SQLITE_TEXT ? (struct str){bytes, size} : format_blob(buffer, bytes, size)};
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
