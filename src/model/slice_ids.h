/* The slices that marks turn out to be. Few marks are ever asked about, so only those take room. */
#pragma once

#include "model/slices.h"

#define NO_SLICE UINT32_MAX

/* All zeros is empty. */
struct slice_ids {
    VECTOR(struct wanted_marks) words;
    VECTOR(uint32_t) ids; /* by slot; NO_SLICE for a mark that has no slice */
};

struct wanted_marks {
    uint32_t bits, first_slot;
};

static inline void slice_ids_want(struct slice_ids *ids, slice_handle mark)
{
    vector_at(&ids->words, mark / 32)->bits |= UINT32_C(1) << mark % 32;
}

/* After the last slice_ids_want(). */
static inline void slice_ids_make_slots(struct slice_ids *ids)
{
    uint32_t count = 0;
    vector_each(word, &ids->words) {
        word->first_slot = count;
        count += word->bits ? (uint32_t)__builtin_popcount(word->bits) : 0;
    }
    (void)vector_at(&ids->ids, count);
}

/* Slot 0 is shared by all marks that are not wanted, and never read. */
static inline uint32_t slice_ids_slot(const struct slice_ids *ids, slice_handle mark)
{
    if (mark / 32 >= ids->words.count || !(ids->words.items[mark / 32].bits >> mark % 32 & 1))
        return 0;
    const struct wanted_marks *word = &ids->words.items[mark / 32];
    return word->first_slot + (uint32_t)__builtin_popcount(word->bits << (31 - mark % 32));
}

static inline uint32_t slice_ids_get(const struct slice_ids *ids, slice_handle mark)
{
    return ids->ids.items[slice_ids_slot(ids, mark)];
}

static inline void slice_ids_free(struct slice_ids *ids)
{
    vector_free(&ids->words);
    vector_free(&ids->ids);
}
