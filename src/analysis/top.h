/* Picks the largest few of a list, for a text that has no room for all. Ties keep their order. */
#pragma once

#include "base/compiler.h"

enum { MAX_TOP = 8 };

/* Start with {limit}, which is at most MAX_TOP. `indexes` are largest first. */
struct top {
    size_t limit, count, offered;
    size_t indexes[MAX_TOP + 1];
    int64_t sizes[MAX_TOP + 1];
};

static inline void top_offer(struct top *top, size_t index, int64_t size)
{
    size_t at = top->count;
    for (; at > 0 && top->sizes[at - 1] < size; at--) {
        top->indexes[at] = top->indexes[at - 1];
        top->sizes[at] = top->sizes[at - 1];
    }
    top->indexes[at] = index;
    top->sizes[at] = size;
    top->count = min_u64(++top->offered, top->limit);
}
