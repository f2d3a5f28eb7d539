/*
 * Finding bytes and reading numbers, many bytes at a time. All of these read past the end of their text, which
 * INPUT_PADDING allows, and rely on a line being followed by a byte that is neither a digit nor a space.
 */
#pragma once

#include "base/str.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

static inline bool is_name_byte(char c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

/* A bit for each of the 16 bytes that equals `byte`. */
static ALWAYS_INLINE unsigned match_16_portable(const char *at, char byte)
{
    unsigned mask = 0;
    for (unsigned half = 0; half < 16; half += 8) {
        uint64_t word = load_u64(at + half) ^ EACH_BYTE((unsigned char)byte);
        uint64_t zeros = ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) & EACH_BYTE(0x80);
        mask |= (unsigned)(zeros * UINT64_C(0x0002040810204081) >> 56) << half;
    }
    return mask;
}

static ALWAYS_INLINE unsigned match_16(const char *at, char byte)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8(byte)));
#else
    return match_16_portable(at, byte);
#endif
}

static ALWAYS_INLINE uint32_t match_32(const char *at, char byte)
{
    return match_16(at, byte) | match_16(at + 16, byte) << 16;
}

/* Returns `end` if there is none. */
static ALWAYS_INLINE const char *find_byte(const char *at, const char *end, char byte)
{
    for (; at < end; at += 32) {
        uint32_t mask = match_32(at, byte);
        if (mask) {
            at += __builtin_ctz(mask);
            break;
        }
    }
    return at < end ? at : end;
}

static ALWAYS_INLINE const char *skip_spaces(const char *at)
{
    unsigned others;
    while (unlikely(!(others = match_16(at, ' ') ^ 0xffff)))
        at += 16;
    return at + __builtin_ctz(others);
}

/* Word `index` of a text of up to 48 bytes, with zeros past the text's end. */
static ALWAYS_INLINE uint64_t load_text_word(struct str text, size_t index)
{
    static const uint64_t keep[12] = {~UINT64_C(0), ~UINT64_C(0), ~UINT64_C(0),
                                      ~UINT64_C(0), ~UINT64_C(0), ~UINT64_C(0)};
    return load_u64(text.data + index * 8) & load_u64((const char *)keep + 48 - text.size + index * 8);
}

/* The top bit of each byte that is no digit. */
static ALWAYS_INLINE uint64_t non_digits(uint64_t word)
{
    word ^= EACH_BYTE('0');
    return (((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
}

/* The value of eight digits. Zero bytes count as '0'. */
static ALWAYS_INLINE uint64_t eight_digits(uint64_t word)
{
    word = (word & EACH_BYTE(0x0f)) * 2561 >> 8;
    word = (word & UINT64_C(0x00ff00ff00ff00ff)) * 6553601 >> 16;
    return (word & UINT64_C(0x0000ffff0000ffff)) * UINT64_C(42949672960001) >> 32;
}

/* These return the number's end, or NULL if there is no number or it needs more than 64 bits. */
static ALWAYS_INLINE const char *scan_decimal(const char *at, uint64_t *value)
{
    uint64_t word = load_u64(at), others = non_digits(word);
    if (likely(others)) {
        unsigned count = (unsigned)__builtin_ctzll(others) / 8;
        if (unlikely(count == 0))
            return NULL;
        *value = eight_digits(word << (64 - 8 * count));
        return at + count;
    }
    uint64_t sum = eight_digits(word);
    for (at += 8; is_digit(*at); at++) {
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
            return NULL;
    }
    *value = sum;
    return at;
}

static inline int hex_digit(char c)
{
    unsigned letter = (unsigned char)((c | 0x20) - 'a');
    return is_digit(c) ? c - '0' : letter < 6 ? (int)letter + 10 : -1;
}

static ALWAYS_INLINE bool has_hex_prefix(const char *at)
{
    return load_u16(at) == load_u16("0x") && hex_digit(at[2]) >= 0;
}

/* With or without "0x". */
static inline const char *scan_hex(const char *at, uint64_t *value)
{
    const char *begin = at += has_hex_prefix(at) ? 2 : 0;
    uint64_t sum = 0;
    for (int digit; (digit = hex_digit(*at)) >= 0; at++) {
        if (sum >> 60)
            return NULL;
        sum = sum << 4 | (unsigned)digit;
    }
    *value = sum;
    return at > begin ? at : NULL;
}

/* Decimal with or without a sign, or hexadecimal after "0x". */
static ALWAYS_INLINE const char *scan_integer(const char *at, uint64_t *value)
{
    if (unlikely(!is_digit(*at))) {
        const char *end = *at == '-' || *at == '+' ? scan_decimal(at + 1, value) : NULL;
        if (end && *at == '-')
            *value = -*value;
        return end;
    }
    return unlikely(has_hex_prefix(at)) ? scan_hex(at, value) : scan_decimal(at, value);
}

static inline const char *text_end(struct str text)
{
    return text.data + text.size;
}

static inline struct str trim_start(struct str text)
{
    while (text.size && text.data[0] == ' ')
        text = str_skip(text, 1);
    return text;
}

static inline struct str trim_end(struct str text)
{
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

static inline bool ends_with(struct str text, struct str suffix)
{
    return text.size >= suffix.size && str_equal(str_skip(text, text.size - suffix.size), suffix);
}

/* NULL if there is none. */
static inline const char *find_text(struct str text, struct str wanted)
{
    return memmem(text.data, text.size, wanted.data, wanted.size);
}

/* The take_ functions drop what they read from the front of `text`, and leave it alone if they fail. */
static inline bool take_prefix(struct str *text, struct str prefix)
{
    if (!str_starts_with(*text, prefix))
        return false;
    *text = str_skip(*text, prefix.size);
    return true;
}

static inline bool take_number(struct str *text, uint64_t *value)
{
    const char *end = scan_decimal(text->data, value);
    if (!end || end > text_end(*text))
        return false;
    *text = str_between(end, text_end(*text));
    return true;
}
