#include "export/json/tokens.h"

#include "base/escape.h"
#include "export/value.h"

enum { MAX_DIGITS = 24 };

static void put_digits(struct output *output, uint64_t number, size_t least_count)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    char digits[2 * MAX_DIGITS], *end = digits + MAX_DIGITS, *at = end;
    memset(digits, '0', sizeof(digits));
    for (; number; number /= 100) {
        at -= 2;
        memcpy(at, pairs + number % 100 * 2, 2);
    }
    size_t count = max_u64((size_t)(end - at) - (at < end && *at == '0'), least_count);
    memcpy(output_reserve(output, MAX_DIGITS), end - count, MAX_DIGITS);
    output->next += count;
}

static uint64_t put_sign(struct output *output, int64_t number)
{
    if (number >= 0)
        return (uint64_t)number;
    PUT(output, "-");
    return 0 - (uint64_t)number;
}

void put_unsigned(struct output *output, uint64_t number)
{
    put_digits(output, number, 1);
}

void put_integer(struct output *output, int64_t number)
{
    put_digits(output, put_sign(output, number), 1);
}

void put_fixed(struct output *output, int64_t number, int decimals)
{
    uint64_t magnitude = put_sign(output, number), unit = 1;
    for (int i = 0; i < decimals; i++)
        unit *= 10;
    put_digits(output, magnitude / unit, 1);
    PUT(output, ".");
    put_digits(output, magnitude % unit, (size_t)decimals);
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
