/*
 * A summary of how the strings in some events' "args" begin. A query for a key need not read the parts of a file whose
 * summaries lack it.
 */
#pragma once

#include "base/str.h"

enum { JSON_FILTER_REGION_BYTES = 256 << 10, JSON_FILTER_KEY_BYTES = 4, JSON_FILTER_HASH_BITS = 9 };

/* A summary in the form that is fastest to add to. All zeros has no key. */
struct json_seen_keys {
    bool has_hash[1 << JSON_FILTER_HASH_BITS];
    bool has_escapes; /* so early in a string that it could begin with anything */
};

/* The form that is kept. */
struct json_key_filter {
    uint8_t bits[(1 << JSON_FILTER_HASH_BITS) / 8];
};

static ALWAYS_INLINE uint32_t json_key_hash(const char *key)
{
    return load_u32(key) * UINT32_C(0x9e3779b1) >> (32 - JSON_FILTER_HASH_BITS);
}

static inline struct json_key_filter json_key_filter_of(const struct json_seen_keys *seen)
{
    struct json_key_filter filter;
    for (size_t i = 0; i < sizeof(filter.bits); i++) {
        uint64_t gathered = load_u64(&seen->has_hash[8 * i]) * UINT64_C(0x0102040810204080) >> 56;
        filter.bits[i] = seen->has_escapes ? UINT8_MAX : (uint8_t)gathered;
    }
    return filter;
}

static inline void json_key_filter_merge(struct json_key_filter *into, const struct json_key_filter *from)
{
    for (size_t i = 0; i < sizeof(into->bits); i++)
        into->bits[i] |= from->bits[i];
}

/* False only if no string begins so. */
static inline bool json_key_filter_may_have(const struct json_key_filter *filter, struct str start)
{
    if (start.size < JSON_FILTER_KEY_BYTES)
        return true;
    uint32_t hash = json_key_hash(start.data);
    return filter->bits[hash / 8] >> hash % 8 & 1;
}
