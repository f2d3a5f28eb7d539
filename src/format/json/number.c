#include "format/json/number.h"

#define LIMIT (UINT64_C(1) << 62)

static const char *skip_digits(const char *at)
{
    while (json_is_digit(*at))
        at++;
    return at;
}

static const char *read_exponent(const char *at, int64_t *exponent)
{
    *exponent = 0;
    if (*at != 'e' && *at != 'E')
        return at;
    bool negative = *++at == '-';
    at += negative || *at == '+';
    if (!json_is_digit(*at))
        return NULL;
    for (; json_is_digit(*at); at++)
        *exponent = min_i64(*exponent * 10 + (*at - '0'), INT32_MAX);
    *exponent = negative ? -*exponent : *exponent;
    return at;
}

static uint64_t append_digit(uint64_t sum, unsigned digit)
{
    return sum > LIMIT / 10 ? LIMIT : sum * 10 + digit;
}

const char *json_read_scaled(const char *at, int shift, int64_t *value)
{
    bool negative = *at == '-';
    at += negative;
    const char *point = skip_digits(at), *last = *point == '.' ? skip_digits(point + 1) : point;
    int64_t exponent;
    const char *after = point > at ? read_exponent(last, &exponent) : NULL;
    if (!after)
        return NULL;

    int64_t whole_digits = point - at + exponent + shift;
    uint64_t sum = 0;
    for (; at < last && whole_digits >= 0; at++) {
        if (at != point)
            sum = whole_digits-- ? append_digit(sum, (unsigned)(*at - '0')) : sum + (*at >= '5');
    }
    for (; whole_digits > 0 && sum && sum < LIMIT; whole_digits--)
        sum = append_digit(sum, 0);
    *value = (int64_t)(negative ? -sum : sum);
    return sum < LIMIT ? after : NULL;
}
