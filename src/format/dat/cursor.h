/* Reads numbers in the file's byte order, and strings, from bytes in memory. */
#pragma once

#include "base/str.h"

/* `size` is 1, 2, 4 or 8. Reads 8 bytes whatever the size, so the buffer must be padded. */
static ALWAYS_INLINE uint64_t dat_number(const char *from, unsigned size, bool big_endian)
{
    uint64_t word = load_u64(from);
    unsigned unused_bits = 64 - 8 * size;
    return (big_endian ? __builtin_bswap64(word) : word << unused_bits) >> unused_bits;
}

static inline int64_t dat_extend_sign(uint64_t number, unsigned size)
{
    unsigned unused_bits = 64 - 8 * size;
    return (int64_t)(number << unused_bits) >> unused_bits;
}

/* The text before the first NUL. */
static inline struct str dat_terminated(struct str bytes)
{
    return str_split(&bytes, '\0');
}

static inline struct str dat_without_newline(struct str text)
{
    return (struct str){text.data, text.size - (text.size && text.data[text.size - 1] == '\n')};
}

/* What follows the first `mark`. Its data is NULL if there is no such mark. */
static inline struct str dat_after(struct str text, struct str mark)
{
    const char *found = text.size ? memmem(text.data, text.size, mark.data, mark.size) : NULL;
    return found ? str_between(found + mark.size, text.data + text.size) : (struct str){0};
}

/* Takes the digits at the start of `text`, in base 10 or 16. With none the number is 0. */
static inline uint64_t dat_take_digits(struct str *text, unsigned base)
{
    uint64_t number = 0;
    size_t size = 0;
    for (; size < text->size; size++) {
        unsigned byte = (unsigned char)text->data[size], letter = (byte | 0x20) - 'a';
        unsigned digit = byte - '0' < 10 ? byte - '0' : letter < 6 ? letter + 10 : base;
        if (digit >= base)
            break;
        number = number * base + digit;
    }
    *text = str_skip(*text, size);
    return number;
}

/* The decimal number after `label`, or 0. */
static inline uint64_t dat_number_after(struct str text, struct str label)
{
    text = dat_after(text, label);
    return dat_take_digits(&text, 10);
}

/* Reading past the end sets `failed`, and yields zeros and empty strings from then on. */
struct dat_cursor {
    struct str rest; /* padded */
    bool big_endian, failed;
};

static inline struct str cursor_bytes(struct dat_cursor *cursor, uint64_t size)
{
    cursor->failed |= size > cursor->rest.size;
    if (cursor->failed)
        return STR("");
    struct str bytes = {cursor->rest.data, size};
    cursor->rest = str_skip(cursor->rest, size);
    return bytes;
}

static inline uint64_t cursor_number(struct dat_cursor *cursor, unsigned size)
{
    struct str bytes = cursor_bytes(cursor, size);
    return cursor->failed ? 0 : dat_number(bytes.data, size, cursor->big_endian);
}

/* Bytes that follow their own count. */
static inline struct str cursor_counted(struct dat_cursor *cursor, unsigned count_size)
{
    return cursor_bytes(cursor, cursor_number(cursor, count_size));
}

static inline struct str cursor_string(struct dat_cursor *cursor)
{
    return dat_terminated(cursor_bytes(cursor, dat_terminated(cursor->rest).size + 1));
}
