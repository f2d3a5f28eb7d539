#include "format/proto/interning.h"

#include "format/proto/tags.h"

struct generation_start {
    uint64_t position;
    uint32_t sequence_id;
    generation_id generation;
};

generation_id interning_begin(struct interning *interning, uint32_t sequence_id, uint64_t position)
{
    generation_id generation = (generation_id)interning->starts.count + 1;
    vector_push(&interning->starts, {position, sequence_id, generation});
    return generation;
}

struct str interning_keep(struct interning *interning, struct str bytes)
{
    return wire_copy(&interning->bytes, bytes);
}

void interning_put(struct interning *interning, generation_id generation, uint32_t field, uint64_t iid,
                   struct interned entry)
{
    uint64_t kind = (uint64_t)generation << 32 | field;
    if (map_get(&interning->entry_by_id, kind, iid) != MAP_MISSING)
        return;
    vector_push(&interning->entries, entry);
    map_put(&interning->entry_by_id, kind, iid, (uint32_t)interning->entries.count - 1);
}

void interning_add(struct interning *interning, generation_id generation, struct str interned_data)
{
    struct wire wire = wire_of(interning_keep(interning, interned_data));
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (wire_type(&field) == WIRE_BYTES)
            interning_put(interning, generation, wire_number(&field),
                          wire_get_int(wire_bytes(&field), INTERNED_STRING_ID), (struct interned){wire_bytes(&field)});
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct generation_start *a = left, *b = right;
    return a->sequence_id != b->sequence_id ? COMPARE(a->sequence_id, b->sequence_id)
                                            : COMPARE(a->generation, b->generation);
}

void interning_finish(struct interning *interning)
{
    vector_sort(&interning->starts, compare_starts);
}

static bool starts_by(const struct generation_start *start, uint32_t sequence_id, uint64_t position)
{
    return start->sequence_id != sequence_id ? start->sequence_id < sequence_id : start->position <= position;
}

generation_id interning_generation_at(const struct interning *interning, uint32_t sequence_id, uint64_t position,
                                      size_t *hint)
{
    const struct generation_start *starts = interning->starts.items;
    size_t low = 0, high = interning->starts.count;
    if (*hint - 1 < high && starts_by(&starts[*hint - 1], sequence_id, position) &&
        (*hint == high || !starts_by(&starts[*hint], sequence_id, position)))
        low = high = *hint;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (starts_by(&starts[middle], sequence_id, position))
            low = middle + 1;
        else
            high = middle;
    }
    *hint = low;
    return low && starts[low - 1].sequence_id == sequence_id ? starts[low - 1].generation : 0;
}

void interning_free(struct interning *interning)
{
    arena_free(&interning->bytes);
    vector_free(&interning->entries);
    vector_free(&interning->starts);
    map_free(&interning->entry_by_id);
    *interning = (struct interning){0};
}
