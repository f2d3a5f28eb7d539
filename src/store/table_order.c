/* Orders a table's rows in segments that fit a core's cache, and merges those, in six bytes a row. */
#include "base/sort.h"
#include "store/table.h"

enum { SEGMENT_ROWS = 1 << 15 };

struct segment {
    int64_t key;
    uint32_t row, at, end;
};

/* Each row's place holds the row of that rank in its segment, counted from the segment's start. */
static uint16_t *order_segments(const struct table *table, unsigned column)
{
    uint16_t *ranked = NEW_ARRAY(uint16_t, table->row_count);
    int64_t *keys = NEW_ARRAY(int64_t, min_u64(table->row_count, SEGMENT_ROWS));
    for (uint32_t first = 0; first < table->row_count; first += SEGMENT_ROWS) {
        size_t count = table_read(table, column, first, SEGMENT_ROWS, keys);
        uint32_t *order = sort_indexes(keys, count);
        for (size_t i = 0; i < count; i++)
            ranked[first + i] = (uint16_t)order[i];
        free(order);
    }
    free(keys);
    return ranked;
}

static ALWAYS_INLINE struct segment segment_at(const struct table *table, unsigned column, const uint16_t *ranked,
                                               uint32_t at, uint32_t end)
{
    uint32_t row = at - at % SEGMENT_ROWS + ranked[at];
    return (struct segment){table_get(table, column, row), row, at, end};
}

static ALWAYS_INLINE bool comes_before(const struct segment *a, const struct segment *b)
{
    return a->key < b->key || (a->key == b->key && a->row < b->row);
}

static ALWAYS_INLINE void sift_down(struct segment *heap, size_t count, size_t at, struct segment segment)
{
    for (size_t child = at * 2 + 1; child < count; at = child, child = child * 2 + 1) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &segment))
            break;
        heap[at] = heap[child];
    }
    heap[at] = segment;
}

uint32_t *table_order(const struct table *table, unsigned column)
{
    uint16_t *ranked = order_segments(table, column);
    size_t count = ((size_t)table->row_count + SEGMENT_ROWS - 1) / SEGMENT_ROWS;
    struct segment *heap = NEW_ARRAY(struct segment, count);
    for (size_t i = count; i-- > 0;) {
        uint32_t first = (uint32_t)i * SEGMENT_ROWS, end = (uint32_t)min_u64(first + SEGMENT_ROWS, table->row_count);
        sift_down(heap, count, i, segment_at(table, column, ranked, first, end));
    }

    uint32_t *order = NEW_ARRAY(uint32_t, table->row_count);
    for (uint32_t *next = order; count; next++) {
        struct segment top = heap[0];
        *next = top.row;
        top = top.at + 1 < top.end ? segment_at(table, column, ranked, top.at + 1, top.end) : heap[--count];
        sift_down(heap, count, 0, top);
    }
    free(heap);
    free(ranked);
    return order;
}
