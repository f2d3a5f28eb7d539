/*
 * Finds where JSON values end. Text must be followed by INPUT_PADDING readable bytes, and by a NUL unless it is known
 * to be whole. Trailing commas and raw control bytes in strings are accepted, since producers write both.
 */
#pragma once

#include "base/str.h"
#include "format/json/key_filter.h"
#include "format/json/number.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { JSON_MAX_DEPTH = 256, JSON_MAX_VALUE_BYTES = 64 << 20, JSON_MAX_SOUGHT = 8 };

enum json_fault {
    JSON_FINE,
    JSON_CUT, /* the text ends inside the value */
    JSON_DAMAGED,
    JSON_TOO_DEEP,
};

/* Functions that take this return the place after what they read, or NULL with `fault` set. */
struct json_scan {
    const char *end;
    bool use_avx2;
    enum json_fault fault;

    /* Optional, at most JSON_MAX_SOUGHT bytes. Skipping an object moves `sought_until` past each key that may begin so.
     */
    struct str sought;
    const char *sought_until;

    struct json_seen_keys *keys; /* for json_skip_container() */
    bool passed_escape;          /* set by json_skip_container(), perhaps for one just past the container's end */
};

/* Integer members of "args" that are picked out while it is skipped. A name has three letters or more. */
#define JSON_WANTED_ARGS(X) X(CORRELATION, "correlation") X(STREAM, "stream") X(DEVICE, "device")

enum json_wanted_arg {
#define X(id, name) JSON_ARG_##id,
    JSON_WANTED_ARGS(X)
#undef X
        JSON_WANTED_COUNT
};

/* The same as CELL_NULL, so that it can go into a table as it is. */
#define JSON_ABSENT INT64_MIN

bool json_may_use_avx2(void);

static inline const char *json_fail(struct json_scan *scan, const char *at)
{
    scan->fault = at >= scan->end ? JSON_CUT : JSON_DAMAGED;
    return NULL;
}

static ALWAYS_INLINE bool json_is_space(char byte)
{
    return (unsigned char)(byte - 1) < ' ';
}

static ALWAYS_INLINE const char *json_skip_space(const char *at)
{
    while (json_is_space(*at))
        at++;
    return at;
}

/* For json_skip_string(). */
const char *json_skip_any_string(struct json_scan *scan, const char *at, bool *escaped);

/* `at` is the opening quote. Sets `*escaped` if the string has a backslash, and leaves it alone otherwise. */
static ALWAYS_INLINE const char *json_skip_string(struct json_scan *scan, const char *at, bool *escaped)
{
#ifdef __SSE2__
    for (const char *part = at + 1; part < at + 1 + 2 * sizeof(__m128i); part += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)part);
        unsigned quotes = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')));
        unsigned backslashes = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        if (unlikely(backslashes & (quotes - 1)))
            break;
        if (quotes)
            return part + __builtin_ctz(quotes) + 1;
    }
#endif
    return json_skip_any_string(scan, at, escaped);
}

/*
 * `at` is the opening brace or bracket. Only quotes and nesting are checked. `wanted` is NULL, or has a place for each
 * enum json_wanted_arg, which is set if the object has that member, spelt without escapes; then its strings also go
 * into `scan->keys`.
 */
const char *json_skip_container(struct json_scan *scan, const char *at, int64_t *wanted);

/* Sets `*wanted` if the value at `at` is an integer. A script that rewrote the trace may have made 7 into "7" or 7.0.
 */
void json_pick_integer(const char *at, int64_t *wanted);

/* A bare word, such as NaN, counts as a value. */
static inline const char *json_skip_value(struct json_scan *scan, const char *at)
{
    if (*at == '"')
        return json_skip_string(scan, at, &(bool){false});
    if (*at == '{' || *at == '[')
        return json_skip_container(scan, at, NULL);
    const char *after = at;
    while (!json_ends_word(*after))
        after++;
    return after == at || after >= scan->end ? json_fail(scan, after) : after;
}
