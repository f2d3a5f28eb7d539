/* Text that is borrowed, and need not end in NUL or be valid UTF-8. */
#pragma once

#include "base/compiler.h"

struct str {
    const char *data;
    size_t size;
};

#define STR(literal) ((struct str){"" literal, sizeof(literal) - 1})

/* For "%.*s". */
#define STR_ARG(text) (int)(text).size, (text).data

static inline struct str str_from(const char *terminated)
{
    return (struct str){terminated, strlen(terminated)};
}

static inline struct str str_between(const char *begin, const char *end)
{
    return (struct str){begin, (size_t)(end - begin)};
}

static inline bool str_starts_with(struct str text, struct str prefix)
{
    return text.size >= prefix.size && (prefix.size == 0 || memcmp(text.data, prefix.data, prefix.size) == 0);
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.size == b.size && str_starts_with(a, b);
}

/* Byte by byte, as SQLite orders text. */
static inline int str_compare(struct str a, struct str b)
{
    int order = memcmp(a.data, b.data, min_u64(a.size, b.size));
    return order ? order : COMPARE(a.size, b.size);
}

static inline struct str str_skip(struct str text, size_t count)
{
    count = min_u64(count, text.size);
    return count ? (struct str){text.data + count, text.size - count} : text;
}

/* Returns what stands before the first separator, or all of it, and leaves what follows in `rest`. */
static inline struct str str_split(struct str *rest, char separator)
{
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct str head = found ? str_between(rest->data, found) : *rest;
    *rest = str_skip(*rest, head.size + 1);
    return head;
}

/* Both succeed only if the whole text is the number. Integers are decimal, and wrap past 64 bits. */
bool str_to_int(struct str text, int64_t *value);
bool str_to_real(struct str text, double *value);
