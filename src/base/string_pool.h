/*
 * Each distinct string, once, under a small number. Workers add strings as they decode, so the numbers depend on
 * thread timing: compare them for equality, but never sort by them or show them.
 */
#pragma once

#include "base/hash.h"

typedef uint32_t string_id;
#define STRING_NONE ((string_id)0)

struct string_pool;

struct string_pool *string_pool_new(void);
void string_pool_free(struct string_pool *pool);

/* All of these may be called from any thread. */
string_id string_pool_intern(struct string_pool *pool, struct str text);

/* STRING_NONE if the pool lacks it. */
string_id string_pool_find(struct string_pool *pool, struct str text);

/* The text ends in NUL and lives as long as the pool. That of STRING_NONE is empty. */
struct str string_pool_get(const struct string_pool *pool, string_id id);

/* Every id is below this. */
size_t string_pool_count(struct string_pool *pool);

/* One thread's recent strings, which spare it the pool's lock. Start with {.pool = pool}. */
enum { STRING_CACHE_SLOTS = 2048, STRING_SHORT = 16 };

struct string_cache {
    struct string_pool *pool;
    struct short_string {
        uint64_t low, high;
        uint32_t size;
        string_id id;
    } shorts[STRING_CACHE_SLOTS];
    struct long_string {
        const char *data;
        uint32_t size;
        string_id id;
    } longs[STRING_CACHE_SLOTS];
};

string_id string_cache_intern(struct string_cache *cache, struct str text);

/* The same, but faster for names, if the STRING_SHORT bytes at text.data are readable however short the text is. */
static ALWAYS_INLINE string_id string_cache_intern_padded(struct string_cache *cache, struct str text)
{
    static const unsigned char keep[2 * STRING_SHORT] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                         255, 255, 255, 255, 255, 255, 255, 255};
    if (text.size > STRING_SHORT)
        return string_cache_intern(cache, text);
    uint64_t low = load_u64(text.data) & load_u64(keep + STRING_SHORT - text.size);
    uint64_t high = load_u64(text.data + 8) & load_u64(keep + STRING_SHORT - text.size + 8);
    struct short_string *slot = &cache->shorts[hash_pair(low, high) % STRING_CACHE_SLOTS];
    if (unlikely(slot->low != low || slot->high != high || slot->size != text.size || slot->id == STRING_NONE))
        *slot = (struct short_string){low, high, (uint32_t)text.size, string_cache_intern(cache, text)};
    return slot->id;
}
