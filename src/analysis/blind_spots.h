/* The stretches in which a machine's events may be missing: lost ones, and time that no file holds in full. */
#pragma once

#include "store/store.h"

struct blind_spot {
    int64_t machine, start, end;
    const char *detail; /* what would explain it */
};

/* Machine by machine and in time order, without overlap. All zeros is not found yet. Use it with only one of these. */
typedef VECTOR(struct blind_spot) blind_spots;

/* The first that ends after `ts`, for the kernel's events. Each machine's last never ends, so there always is one. */
const struct blind_spot *blind_spot_after(blind_spots *spots, struct store *store, int64_t machine, int64_t ts);

/* Whether any one file may lack events between the times of two events. */
bool blind_between(blind_spots *spots, struct store *store, int64_t machine, int64_t start, int64_t end);
