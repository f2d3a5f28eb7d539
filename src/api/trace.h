/* What the public handles hold. */
#pragma once

#include "base/error.h"
#include "fenceline.h"
#include "store/store.h"

struct fenceline_trace {
    struct store *store;
    struct loader *loader; /* owns the store, and the files that its arguments are read from */
    VECTOR(char *) warnings;
    VECTOR(char *) paths; /* of the inputs, which no output may replace */
};

/* Runs `action` under a guard, and hands any failure to the caller. `error` may be NULL. */
bool api_call(bool (*action)(void *context, struct error *error), void *context, struct fenceline_error *error);

/* Fills `ours` from a caller's option struct, which may be NULL, or shorter if it was built against an older header. */
void api_copy_options(void *ours, size_t size, const void *theirs);

/* For a limit among those options, where 0 means the default. */
static inline uint64_t api_bytes_or_default(uint64_t bytes, uint64_t default_mb)
{
    return bytes ? min_u64(bytes, INT64_MAX) : default_mb * 1000000;
}
