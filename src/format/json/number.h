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

/* The value of eight digits, less their '0', whose last is in the highest byte. */
static ALWAYS_INLINE uint64_t json_join_digits(uint64_t word)
{
    word = (word * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
    return (word * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* Reads a run of digits, which may be empty. The sum wraps. */
static ALWAYS_INLINE const char *json_read_digits(const char *at, uint64_t *value)
{
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (uint64_t sum = 0;; at += 8) {
        uint64_t word = load_u64(at) ^ (ones * '0'), others = ((word + ones * 0x76) | word) & (ones * 0x80);
        if (others) {
            unsigned count = (unsigned)__builtin_ctzll(others) / 8;
            *value = sum * powers[count] + json_join_digits(word << (56 - 8 * count) << 8);
            return at + count;
        }
        sum = sum * 100000000 + json_join_digits(word);
    }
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
    uint32_t fraction = load_u32(at) ^ load_u32(".000");
    if (!(((fraction + 0x7676767f) | fraction) & 0x80808080)) {
        sum += (fraction >> 8 & 0xff) * 100 + (fraction >> 16 & 0xff) * 10 + (fraction >> 24);
        at += 4;
    } else if (*at == '.') {
        at++;
        for (uint64_t unit = 100; unit && json_is_digit(*at); unit /= 10)
            sum += unit * (uint64_t)(*at++ - '0');
    }
    if (unlikely(!plain || sum >> 62 || !json_ends_word(*at)))
        return json_read_scaled(start, 3, ns);
    *ns = (int64_t)sum;
    return at;
}
