#include "store/table.h"

#include "base/error.h"
#include "store/table_blocks.h"

static int64_t *tail_of(const struct table *table, unsigned column)
{
    return table->tail + (size_t)column * TAIL_STRIDE;
}

WITH_AVX2_CLONE static void fill_with_nulls(int64_t *cells)
{
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        cells[i] = CELL_NULL;
}

void table_make_room(struct table *table)
{
    if (table->row_count > INT32_MAX - BLOCK_ROWS)
        error_raise("the trace is too large: a table would have more than %d rows", INT32_MAX);
    if (!table->tail)
        table->tail = memory_resize(NULL, (size_t)table->column_count * TAIL_STRIDE, sizeof(int64_t));
    vector_reserve(&table->blocks, table->row_count ? table->column_count : 0);
    for (unsigned column = 0; column < table->column_count; column++) {
        if (table->row_count) {
            struct block *block = &table->blocks.items[table->blocks.count];
            if (column < 32 && table->final_columns >> column & 1)
                block_pack_final(block, tail_of(table, column), &table->arena);
            else
                block_pack(block, tail_of(table, column));
            table->blocks.count++;
            if (block->bits == 0 && block->base == CELL_NULL)
                continue;
        }
        fill_with_nulls(tail_of(table, column));
    }
    table->packed_rows = table->row_count;
    table->tail_end = table->row_count + BLOCK_ROWS;
}

size_t table_read(const struct table *table, unsigned column, uint32_t first, size_t count, int64_t *cells)
{
    count = first < table->row_count ? min_u64(count, table->row_count - first) : 0;
    for (size_t done = 0; done < count;) {
        uint32_t row = first + (uint32_t)done;
        size_t part = min_u64(count - done, BLOCK_ROWS - row % BLOCK_ROWS);
        if (row < table->packed_rows)
            block_unpack(table_block(table, column, row), row % BLOCK_ROWS, part, cells + done);
        else
            memcpy(cells + done, tail_of(table, column) + row % BLOCK_ROWS, part * sizeof(*cells));
        done += part;
    }
    return count;
}

uint32_t table_lower_bound(const struct table *table, unsigned column, int64_t cell)
{
    uint32_t low = 0, high = table->row_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (table_get(table, column, middle) < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void table_widen_range(const struct table *table, unsigned column, uint32_t first, int64_t *least, int64_t *most)
{
    int64_t cells[BLOCK_ROWS], low = *least, high = *most;
    for (size_t count; (count = table_read(table, column, first, BLOCK_ROWS, cells)); first += (uint32_t)count) {
        for (size_t i = 0; i < count; i++) {
            low = min_i64(low, cells[i]);
            high = max_i64(high, cells[i]);
        }
    }
    *least = low;
    *most = high;
}

bool table_is_sorted(const struct table *table, unsigned column)
{
    int64_t cells[BLOCK_ROWS], previous = INT64_MIN;
    bool sorted = true;
    for (uint32_t first = 0; sorted && first < table->row_count; first += BLOCK_ROWS) {
        size_t count = table_read(table, column, first, BLOCK_ROWS, cells);
        for (size_t i = 0; i < count; previous = cells[i++])
            sorted &= previous <= cells[i];
    }
    return sorted;
}

/* Row i gets cells[order[i]], or cells[i] if there is no order. */
static void write_column(struct table *table, unsigned column, uint32_t start, uint32_t end, const int64_t *cells,
                         const uint32_t *order)
{
    for (uint32_t first = start - start % BLOCK_ROWS; first < end; first += BLOCK_ROWS) {
        int64_t gathered[BLOCK_ROWS];
        int64_t *into = first < table->packed_rows ? gathered : tail_of(table, column);
        for (size_t i = 0, count = min_u64(BLOCK_ROWS, table->row_count - first); i < count; i++)
            into[i] = cells[order ? order[first + i] : first + i];
        if (into == gathered) {
            struct block replaced = *table_block(table, column, first);
            block_pack(table_block(table, column, first), gathered);
            block_free(&replaced);
        }
    }
}

void table_write(struct table *table, unsigned column, const int64_t *cells)
{
    write_column(table, column, 0, table->row_count, cells, NULL);
}

void table_read_blocks(const struct table *table, unsigned column, uint32_t first, uint32_t end, int64_t *cells)
{
    for (first -= first % BLOCK_ROWS; first < end; first += BLOCK_ROWS)
        table_read(table, column, first, BLOCK_ROWS, cells + first);
}

void table_write_blocks(struct table *table, unsigned column, uint32_t first, uint32_t end, const int64_t *cells)
{
    write_column(table, column, first, end, cells, NULL);
}

void table_write_block(struct table *table, unsigned column, uint32_t first, const int64_t *cells)
{
    if (first >= table->packed_rows) {
        memcpy(tail_of(table, column), cells, (table->row_count - first) * sizeof(*cells));
        return;
    }
    struct block replaced = *table_block(table, column, first);
    block_pack(table_block(table, column, first), cells);
    block_free(&replaced);
}

void table_append_columns(struct table *table, const int64_t *cells, size_t count)
{
    for (size_t done = 0, part; done < count; done += part) {
        struct row row = table_append(table);
        part = min_u64(count - done, BLOCK_ROWS - row.id % BLOCK_ROWS);
        for (size_t column = 0; column < table->column_count; column++)
            memcpy(row.cells + column * TAIL_STRIDE, cells + column * count + done, part * sizeof(*cells));
        table->row_count = row.id + (uint32_t)part;
    }
}

void table_add_columns(struct table *table, unsigned column_count)
{
    size_t old_count = table->column_count, groups = table->packed_rows / BLOCK_ROWS;
    vector_reserve(&table->blocks, groups * (column_count - old_count));
    if (table->tail)
        table->tail = memory_resize(table->tail, (size_t)column_count * TAIL_STRIDE, sizeof(int64_t));
    for (unsigned column = table->column_count; table->tail && column < column_count; column++)
        fill_with_nulls(tail_of(table, column));
    for (size_t group = groups; group-- > 0;) {
        struct block *blocks = table->blocks.items + group * column_count;
        memmove(blocks, table->blocks.items + group * old_count, old_count * sizeof(*blocks));
        for (unsigned column = table->column_count; column < column_count; column++)
            block_pack(&blocks[column], tail_of(table, column));
    }
    table->blocks.count = groups * column_count;
    table->column_count = column_count;
}

void table_forget_block(struct table *table, uint32_t row)
{
    for (unsigned column = 0; row < table->packed_rows && column < table->column_count; column++) {
        block_free(table_block(table, column, row));
        *table_block(table, column, row) = (struct block){0};
    }
}

void table_share_column(struct table *table, unsigned from, unsigned to)
{
    for (uint32_t first = 0; first < table->packed_rows; first += BLOCK_ROWS) {
        struct block replaced = *table_block(table, to, first);
        *table_block(table, to, first) = block_share(table_block(table, from, first));
        block_free(&replaced);
    }
    if (table->tail)
        memcpy(tail_of(table, to), tail_of(table, from), BLOCK_ROWS * sizeof(int64_t));
}

void table_swap_columns(struct table *a, unsigned column_of_a, struct table *b, unsigned column_of_b)
{
    assert(a->row_count == b->row_count);
    for (uint32_t first = 0; first < a->packed_rows; first += BLOCK_ROWS) {
        struct block block = *table_block(a, column_of_a, first);
        *table_block(a, column_of_a, first) = *table_block(b, column_of_b, first);
        *table_block(b, column_of_b, first) = block;
    }
    for (uint32_t row = a->packed_rows; row < a->row_count; row++) {
        int64_t cell = table_get(a, column_of_a, row);
        table_set(a, column_of_a, row, table_get(b, column_of_b, row));
        table_set(b, column_of_b, row, cell);
    }
}

void table_reorder(struct table *table, const uint32_t *order)
{
    int64_t *old = NEW_ARRAY(int64_t, table->row_count);
    for (unsigned column = 0; column < table->column_count; column++) {
        table_read(table, column, 0, table->row_count, old);
        write_column(table, column, 0, table->row_count, old, order);
    }
    free(old);
}

void table_sort(struct table *table, unsigned column)
{
    if (table_is_sorted(table, column))
        return;
    uint32_t *order = table_order(table, column);
    table_reorder(table, order);
    free(order);
}

void table_clear(struct table *table)
{
    vector_each(block, &table->blocks)
        block_free(block);
    vector_free(&table->blocks);
    arena_free(&table->arena);
    free(table->tail);
    *table = (struct table){.column_count = table->column_count};
}
