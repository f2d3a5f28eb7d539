/* The stretches of time in which some CPU's events are missing. */
#pragma once

#include "base/vector.h"

struct gap {
    int64_t from, to;
};

struct gaps {
    VECTOR(struct gap) list;
};

/* Gaps come late and in any order: the kernel reports one only when it is over. */
void gaps_add(struct gaps *gaps, int64_t from, int64_t to);

/* Call this between adding and asking. */
void gaps_settle(struct gaps *gaps);

/* The index of the first gap that ends after `from`. */
size_t gaps_first_after(const struct gaps *gaps, int64_t from);

/* Whether an event between these two times could be missing. */
bool gaps_between(const struct gaps *gaps, int64_t from, int64_t to);
