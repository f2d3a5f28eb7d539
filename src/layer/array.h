/* A growing array that reports a lack of memory. Those of src/base raise, which a guest in a program may not. */
#pragma once

#include <stdlib.h>

#include "base/compiler.h"

#define ARRAY(type)                                                                                                    \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    } /* NOLINT(bugprone-macro-parentheses) */

static inline bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    void *grown = reallocarray(*(void **)items, needed + needed / 2 + 8, item_size);
    if (!grown)
        return false;
    *(void **)items = grown;
    *capacity = needed + needed / 2 + 8;
    return true;
}

/* Whether there is now room for `more` items. */
#define array_reserve(array, more)                                                                                     \
    (likely((array)->count + (more) <= (array)->capacity) ||                                                           \
     array_grow(&(array)->items, &(array)->capacity, (array)->count + (more), sizeof(__typeof__(*(array)->items))))

/* The next item, for which room was reserved. */
#define array_next(array) ((array)->items[(array)->count++])
