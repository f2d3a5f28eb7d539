/* Growing arrays. All zeros is an empty vector. The macros evaluate the vector more than once. */
#pragma once

#include "base/memory.h"

#define VECTOR(type)                                                                                                   \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

/* Makes room for `more` items after the last. */
#define vector_reserve(vector, more)                                                                                   \
    (unlikely((vector)->capacity - (vector)->count < (size_t)(more))                                                   \
         ? (void)((vector)->items = vector_grow((vector)->items, &(vector)->capacity, (vector)->count + (more),        \
                                                vector_item_size(vector)))                                             \
         : (void)0)

#define vector_push(vector, ...)                                                                                       \
    do {                                                                                                               \
        __typeof__(*(vector)->items) pushed_item = __VA_ARGS__;                                                        \
        vector_reserve(vector, 1);                                                                                     \
        (vector)->items[(vector)->count++] = pushed_item;                                                              \
    } while (0)

/* A pointer to the item at `index`, after adding zeroed items up to it if need be. */
#define vector_at(vector, index)                                                                                       \
    (unlikely((size_t)(index) >= (vector)->count)                                                                      \
         ? (void)((vector)->items = vector_extend((vector)->items, &(vector)->count, &(vector)->capacity,              \
                                                  (size_t)(index) + 1, vector_item_size(vector)))                      \
         : (void)0,                                                                                                    \
     &(vector)->items[index])

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_each(item, vector)                                                                                      \
    for (__typeof__ (&*(vector)->items)(item) = (vector)->items; (item) && (item) < (vector)->items + (vector)->count; \
         (item)++)

/* Not stable: `compare` must break every tie that could show in a result. */
/* Items that are in order already cost one comparison each. */
#define vector_sort(vector, compare)                                                                                   \
    vector_sort_items((vector)->items, (vector)->count, vector_item_size(vector), compare)

/* Faster, for items that begin with the int64_t to sort them by. */
#define vector_sort_by_first(vector)                                                                                   \
    vector_sort_items_by_first((vector)->items, (vector)->count, vector_item_size(vector))

/* For items that are sorted by the int64_t that they begin with: how many have at most `key` there. */
#define vector_count_up_to(vector, key) items_up_to((vector)->items, (vector)->count, vector_item_size(vector), key)

#define vector_free(vector) (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
__attribute__((returns_nonnull)) void *vector_extend(void *items, size_t *count, size_t *capacity, size_t needed,
                                                     size_t item_size);
void vector_sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));
void vector_sort_items_by_first(void *items, size_t count, size_t item_size);

static inline size_t items_up_to(const void *items, size_t count, size_t item_size, int64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (((const int64_t *)items)[middle * (item_size / sizeof(int64_t))] <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
