#include "base/str.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

bool str_to_int(struct str text, int64_t *value)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    text = str_skip(text, negative);
    if (text.size == 0 || text.size > 20)
        return false;
    uint64_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = (int64_t)(negative ? -sum : sum);
    return true;
}

bool str_to_real(struct str text, double *value)
{
    int64_t whole;
    if (text.size < 19 && str_to_int(text, &whole)) {
        *value = (double)whole;
        return true;
    }
    char copy[512];
    if (text.size == 0 || text.size >= sizeof(copy))
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';

    /* The program that embeds us may have chosen a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;
    *value = strtod_l(copy, &end, plain);
    freelocale(plain);
    return end == copy + text.size && isfinite(*value);
}
