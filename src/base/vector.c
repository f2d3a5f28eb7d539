#include "base/vector.h"

#include "base/sort.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = max_u64(needed, max_u64(*capacity + *capacity / 2, 4));
    items = memory_resize(items, grown, item_size);
    *capacity = grown;
    return items;
}

void *vector_extend(void *items, size_t *count, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed > *capacity)
        items = vector_grow(items, capacity, needed, item_size);
    memset((char *)items + *count * item_size, 0, (needed - *count) * item_size);
    *count = needed;
    return items;
}

void vector_sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    const char *bytes = items;
    for (size_t i = 1; i < count; i++) {
        if (compare(bytes + (i - 1) * item_size, bytes + i * item_size) > 0) {
            qsort(items, count, item_size, compare);
            return;
        }
    }
}

static int compare_firsts(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void vector_sort_items_by_first(void *items, size_t count, size_t item_size)
{
    enum { TOO_FEW_FOR_RADIX = 200 };
    if (count < TOO_FEW_FOR_RADIX) {
        vector_sort_items(items, count, item_size, compare_firsts);
        return;
    }
    size_t words = item_size / sizeof(int64_t);
    int64_t *sorted = items, *copy = memory_resize(NULL, count, item_size);
    for (size_t i = 0; i < count; i++)
        copy[i] = sorted[i * words];
    uint32_t *order = sort_indexes(copy, count);
    memcpy(copy, items, count * item_size);
    for (size_t word = 0; word < words; word++) {
        for (size_t i = 0; i < count; i++)
            sorted[i * words + word] = copy[order[i] * words + word];
    }
    free(order);
    free(copy);
}
