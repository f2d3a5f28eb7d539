/* Numbers in padded text, read exactly. Each reader returns the place after the number, or NULL if there is none. */
#pragma once

#include "base/compiler.h"

static ALWAYS_INLINE bool json_is_digit(char byte)
{
    return (unsigned char)(byte - '0') <= 9;
}

/* -1 if it is none. */
static inline int json_hex_digit(char byte)
{
    unsigned letter = (unsigned)(byte | 0x20) - 'a';
    return json_is_digit(byte) ? byte - '0' : letter < 6 ? (int)letter + 10 : -1;
}

/* Whether the byte cannot be part of a number or a bare word. */
static ALWAYS_INLINE bool json_ends_word(char byte)
{
    static const bool ends[256] = {[0 ... ' '] = true, [','] = true, [':'] = true, ['"'] = true,
                                   ['{'] = true,       ['}'] = true, ['['] = true, [']'] = true};
    return ends[(unsigned char)byte];
}

/* Reads a run of digits, which may be empty. The sum wraps. */
static ALWAYS_INLINE const char *json_read_digits(const char *at, uint64_t *value)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t sum = 0;
    for (;; at += 4) {
        uint32_t word = load_u32(at) ^ (uint32_t)(ones * '0');
        if (((word + (uint32_t)(ones * 0x76)) | word) & (uint32_t)(ones * 0x80))
            break;
        word = (word * 10 + (word >> 8)) & 0x00ff00ff;
        sum = sum * 10000 + ((word * (100 << 16 | 1)) >> 16);
    }
    for (; json_is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    return at;
}

/* Stops before a fraction or exponent. Values from 2^63 to 2^64 - 1 wrap, and larger ones are refused. */
static ALWAYS_INLINE const char *json_read_integer(const char *at, int64_t *value)
{
    enum { MAX_DIGITS = 20 };
    bool negative = *at == '-';
    const char *digits = unlikely(negative) ? at + 1 : at;
    uint64_t sum;
    at = json_read_digits(digits, &sum);
    if (unlikely(at == digits || at - digits >= MAX_DIGITS) &&
        (at - digits != MAX_DIGITS || memcmp(digits, "18446744073709551615", MAX_DIGITS) > 0))
        return NULL;
    *value = (int64_t)(negative ? -sum : sum);
    return at;
}

/* The number times 10^`shift`, rounded half away from zero. NULL too if that passes 2^62. */
const char *json_read_scaled(const char *at, int shift, int64_t *value);

/* Microseconds, as nanoseconds. */
static ALWAYS_INLINE const char *json_read_micros(const char *start, int64_t *ns)
{
    enum { SAFE_DIGITS = 16 };
    uint64_t sum;
    const char *at = json_read_digits(start, &sum);
    bool plain = at > start && at - start <= SAFE_DIGITS;
    sum *= 1000;
    if (*at == '.') {
        at++;
        for (uint64_t unit = 100; unit && json_is_digit(*at); unit /= 10)
            sum += unit * (uint64_t)(*at++ - '0');
    }
    if (unlikely(!plain || sum >> 62 || !json_ends_word(*at)))
        return json_read_scaled(start, 3, ns);
    *ns = (int64_t)sum;
    return at;
}
