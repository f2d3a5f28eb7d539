/* A stable sort of indexes by integer keys, in linear time. */
#pragma once

#include "base/compiler.h"

/* Returns the indexes below `count` in the order of their keys, to be freed. */
uint32_t *sort_indexes(const int64_t *keys, size_t count);

/* For qsort(), on rows and other ids. */
static inline int compare_u32(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static inline int compare_reals(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}
