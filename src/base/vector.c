#include "base/vector.h"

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
