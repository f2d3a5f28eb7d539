#include "export/json/tokens.h"

#include "base/digits.h"
#include "base/escape.h"
#include "export/value.h"

void put_unsigned(struct output *output, uint64_t number)
{
    output->next = digits_put_unsigned(output_reserve(output, DIGITS_ROOM), number);
}

void put_integer(struct output *output, int64_t number)
{
    output->next = digits_put_integer(output_reserve(output, DIGITS_ROOM), number);
}

void put_fixed(struct output *output, int64_t number, int decimals)
{
    output->next = digits_put_fixed(output_reserve(output, DIGITS_ROOM), number, decimals);
}

void put_real(struct output *output, double real)
{
    struct value_buffer buffer;
    output_text(output, __builtin_isnan(real) ? STR("\"NaN\"") : value_of_real(real, &buffer));
}

static bool is_plain(char byte)
{
    return (signed char)byte >= ' ' && byte != '"' && byte != '\\';
}

static void put_special(struct output *output, struct str *text)
{
    char spelled[16];
    const char *start = text->data;
    uint32_t character = utf8_take(text);
    if (character == '"' || character == '\\')
        output_write(output, (char[]){'\\', (char)character}, 2);
    else if (character < ' ' || (character >= 0x80 && character < 0xa0) || character == 0xfffd)
        output_write(output, spelled, (size_t)snprintf(spelled, sizeof(spelled), "\\u%04x", character));
    else
        output_text(output, str_between(start, text->data));
}

void put_escaped(struct output *output, struct str text)
{
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && is_plain(text.data[plain]))
            plain++;
        output_write(output, text.data, plain);
        text = str_skip(text, plain);
        if (text.size)
            put_special(output, &text);
    }
}
