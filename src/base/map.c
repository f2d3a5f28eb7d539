#include "base/map.h"

#include "base/memory.h"

static void grow(struct map *map)
{
    size_t old_size = map->entries ? map->mask + 1 : 0;
    size_t size = max_u64(old_size * 2, 16);
    struct map grown = {NEW_ARRAY(struct map_entry, size), size - 1, map->count};
    for (size_t i = 0; i < old_size; i++) {
        if (map->entries[i].used)
            *map_probe(&grown, map->entries[i].a, map->entries[i].b) = map->entries[i];
    }
    free(map->entries);
    *map = grown;
}

void map_put(struct map *map, uint64_t a, uint64_t b, uint32_t value)
{
    if (map->count * 2 >= map->mask)
        grow(map);
    struct map_entry *entry = map_probe(map, a, b);
    map->count += !entry->used;
    *entry = (struct map_entry){a, b, value, true};
}

uint32_t map_remove(struct map *map, uint64_t a, uint64_t b)
{
    if (map->count == 0)
        return MAP_MISSING;
    struct map_entry *entry = map_probe(map, a, b);
    if (!entry->used)
        return MAP_MISSING;
    uint32_t value = entry->value;

    /* Later entries move back into the hole, so that a probe never has to step over one. */
    size_t hole = (size_t)(entry - map->entries);
    for (size_t at = (hole + 1) & map->mask; map->entries[at].used; at = (at + 1) & map->mask) {
        size_t home = hash_pair(map->entries[at].a, map->entries[at].b);
        if (((at - home) & map->mask) >= ((at - hole) & map->mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].used = false;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
