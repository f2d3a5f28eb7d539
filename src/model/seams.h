/* The stretches between files in which none of them was recording. */
#pragma once

#include "store/store.h"

struct seam {
    int64_t from, to; /* the last kernel event before it, and the first after it */
};

typedef VECTOR(struct seam) seam_list;

/* Adds the seams between these files, in order. For a model's finish(). */
void seams_find(seam_list *seams, const struct store *store, const uint32_t *files, size_t count);

/* How many seams end at or before `ts`. */
size_t seams_before(const seam_list *seams, int64_t ts);
