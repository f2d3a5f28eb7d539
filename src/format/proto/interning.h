/*
 * What packet sequences have interned, kept for the whole file so that any packet can be read again later. The
 * importer fills it in the file's order; after that any thread may read it.
 */
#pragma once

#include "base/map.h"
#include "base/string_pool.h"
#include "base/vector.h"

/* A sequence's state from one clearing to the next. Never 0, and unique in the file. */
typedef uint32_t generation_id;

struct interned {
    struct str message; /* padded for wire.h, and valid as long as the file is open */
    string_id text;     /* of its field 2, once the importer has asked for that */
};

/* All zeros is empty. */
struct interning {
    struct arena bytes;
    VECTOR(struct interned) entries;
    VECTOR(struct generation_start) starts;
    struct map entry_by_id;
};

/* Call in the order of `position`. */
generation_id interning_begin(struct interning *interning, uint32_t sequence_id, uint64_t position);

/* Adds the entries of an InternedData. Within a generation, an id keeps its first meaning. */
void interning_add(struct interning *interning, generation_id generation, struct str interned_data);
void interning_put(struct interning *interning, generation_id generation, uint32_t field, uint64_t iid,
                   struct interned entry);

/* A padded copy that lives as long as the entries. */
struct str interning_keep(struct interning *interning, struct str bytes);

/*
 * After interning_finish(): the generation of the packet at this position, or 0. `hint` starts as any number, and
 * speeds up the next call if that has the same answer.
 */
void interning_finish(struct interning *interning);
generation_id interning_generation_at(const struct interning *interning, uint32_t sequence_id, uint64_t position,
                                      size_t *hint);

void interning_free(struct interning *interning);

/* `field` is a number in InternedData. NULL if there is none. The entry moves when others are added. */
static inline struct interned *interning_find(const struct interning *interning, generation_id generation,
                                              uint32_t field, uint64_t iid)
{
    uint32_t at = map_get(&interning->entry_by_id, (uint64_t)generation << 32 | field, iid);
    return at == MAP_MISSING ? NULL : &interning->entries.items[at];
}
