/*
 * Integers in decimal, for results, exports and tiles, whose millions of numbers are too many for printf. Each function
 * returns the end of its text, which has no NUL. It may write past that end, but not past DIGITS_ROOM bytes.
 */
#pragma once

#include "base/compiler.h"

enum { DIGITS_ROOM = 32 };

/* The eight digits of a number below 10^8, one to a byte, with the first in the lowest. */
static ALWAYS_INLINE uint64_t digits_spread(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t high_pairs = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = high_pairs | (fours - high_pairs * 100) << 16;
    uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (pairs - tens * 10) << 8;
}

#define EIGHT_DIGITS UINT64_C(100000000)
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

static ALWAYS_INLINE char *digits_put_short(char *at, uint64_t number)
{
    uint64_t digits = digits_spread(number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    store_u64(at, (digits | EIGHT_ZEROS) >> zeros * 8);
    return at + 8 - zeros;
}

static ALWAYS_INLINE char *digits_put_eight(char *at, uint64_t number)
{
    store_u64(at, digits_spread(number) | EIGHT_ZEROS);
    return at + 8;
}

static ALWAYS_INLINE char *digits_put_unsigned(char *at, uint64_t number)
{
    if (number < 100) {
        uint64_t tens = number * 103 >> 10;
        *at = (char)('0' + tens);
        at += tens > 0;
        *at = (char)('0' + number - tens * 10);
        return at + 1;
    }
    if (number < EIGHT_DIGITS)
        return digits_put_short(at, number);
    uint64_t high = number / EIGHT_DIGITS;
    at = high < EIGHT_DIGITS ? digits_put_short(at, high)
                             : digits_put_eight(digits_put_short(at, high / EIGHT_DIGITS), high % EIGHT_DIGITS);
    return digits_put_eight(at, number % EIGHT_DIGITS);
}

static ALWAYS_INLINE char *digits_put_integer(char *at, int64_t number)
{
    *at = '-';
    return digits_put_unsigned(at + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* `number` divided by 10 to the `decimals`, which is from 1 to 9, with all those decimals. */
static inline char *digits_put_fixed(char *at, int64_t number, int decimals)
{
    uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number, unit = 1;
    for (int i = 0; i < decimals; i++)
        unit *= 10;
    *at = '-';
    char *point = digits_put_unsigned(at + (number < 0), size / unit);
    /* A leading 1 keeps the fraction's zeros, and then makes way for the point. */
    char *end = digits_put_unsigned(point, unit + size % unit);
    *point = '.';
    return end;
}
