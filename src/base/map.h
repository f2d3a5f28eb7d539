/* A hash map from a pair of integers to an index. All zeros is an empty map. */
#pragma once

#include "base/hash.h"

#define MAP_MISSING UINT32_MAX

struct map_entry {
    uint64_t a, b;
    uint32_t value;
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t mask, count;
};

/* The entry with this key, or the free one where it belongs. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t a, uint64_t b)
{
    for (size_t at = hash_pair(a, b);; at++) {
        struct map_entry *entry = &map->entries[at & map->mask];
        if (!entry->used || (entry->a == a && entry->b == b))
            return entry;
    }
}

static inline uint32_t map_get(const struct map *map, uint64_t a, uint64_t b)
{
    if (map->count == 0)
        return MAP_MISSING;
    const struct map_entry *entry = map_probe(map, a, b);
    return entry->used ? entry->value : MAP_MISSING;
}

void map_put(struct map *map, uint64_t a, uint64_t b, uint32_t value);

/* Returns the value that the key had, or MAP_MISSING. */
uint32_t map_remove(struct map *map, uint64_t a, uint64_t b);

/* Leaves an empty map, ready for use. */
void map_free(struct map *map);
