/*
 * Finds where JSON values end. Text must be followed by INPUT_PADDING readable bytes, and by a NUL unless it is known
 * to be whole. Trailing commas and raw control bytes in strings are accepted, since producers write both.
 */
#pragma once

#include "base/str.h"

enum { JSON_MAX_DEPTH = 256, JSON_MAX_VALUE_BYTES = 64 << 20, JSON_MAX_SOUGHT = 32 };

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

    /* Optional, at most JSON_MAX_SOUGHT bytes. Skipping an object sets `may_have_sought` if a key may begin so. */
    struct str sought;
    bool may_have_sought;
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

/* `at` is the opening quote. Sets `*escaped` if the string has a backslash, and leaves it alone otherwise. */
const char *json_skip_string(struct json_scan *scan, const char *at, bool *escaped);

/*
 * `at` is the opening brace or bracket. Only quotes and nesting are checked. `wanted` is NULL, or has a place for each
 * enum json_wanted_arg, which is set if the object has that member.
 */
const char *json_skip_container(struct json_scan *scan, const char *at, int64_t *wanted);

/* A bare word, such as NaN, counts as a value. */
const char *json_skip_value(struct json_scan *scan, const char *at);
