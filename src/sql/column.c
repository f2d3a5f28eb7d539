#include "sql/column.h"

static void gather(const struct table *shared, unsigned column, const uint32_t *rows, size_t count, int64_t *cells)
{
    enum { AHEAD = 16 };
    struct table table = *shared; /* Stores to `cells` cannot change a copy, so it stays in registers. */
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count && rows[i + AHEAD] < table.packed_rows) {
            const struct block *block = table_block(&table, column, rows[i + AHEAD]);
            __builtin_prefetch(block->codes + rows[i + AHEAD] % BLOCK_ROWS * block->bits / 8);
        }
        cells[i] = table_get(&table, column, rows[i]);
    }
}

void column_read_cells(const struct column *column, struct row_list rows, int64_t *cells)
{
    if (column->type == COLUMN_ROW_ID) {
        for (uint32_t i = 0; i < rows.count; i++)
            cells[i] = row_list_get(rows, i);
    } else if (rows.rows) {
        gather(column->table, column->stored, rows.rows + rows.first, rows.count, cells);
    } else {
        table_read(column->table, column->stored, rows.first, rows.count, cells);
    }
}

static bool ends_agree(const struct column *const *columns, size_t count, struct row_list rows)
{
    uint32_t first = row_list_get(rows, 0), last = row_list_get(rows, rows.count - 1);
    for (size_t i = 0; i < count; i++) {
        const struct column *column = columns[i];
        if (table_get(column->table, column->stored, first) != table_get(column->table, column->stored, last))
            return false;
    }
    return true;
}

void column_read_grouped_cells(const struct column *const *columns, size_t count, struct row_list rows, int64_t *cells)
{
    enum { FEW_ROWS = 32 };
    const struct column *column = columns[count - 1];
    if (rows.count <= FEW_ROWS) {
        column_read_cells(column, rows, cells);
    } else if (ends_agree(columns, count, rows)) {
        int64_t cell = table_get(column->table, column->stored, row_list_get(rows, 0));
        for (size_t i = 0; i < rows.count; i++)
            cells[i] = cell;
    } else {
        uint32_t half = rows.count / 2;
        column_read_grouped_cells(columns, count, row_list_part(rows, 0, half), cells);
        column_read_grouped_cells(columns, count, row_list_part(rows, half, rows.count - half), cells + half);
    }
}

WITH_AVX2_CLONE void column_keys_from_strings(int64_t *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cells[i] = cells[i] == STRING_NONE ? CELL_NULL : cells[i];
}

void column_read_keys(const struct column *column, struct row_list rows, int64_t *keys)
{
    column_read_cells(column, rows, keys);
    if (column->type == COLUMN_STRING) {
        column_keys_from_strings(keys, rows.count);
    } else if (column->type == COLUMN_REAL) {
        for (size_t i = 0; i < rows.count; i++)
            keys[i] = keys[i] == CELL_NULL ? CELL_NULL : key_from_real(cell_real(keys[i]));
    }
}

size_t column_sample(const struct column *column, int64_t keys[SAMPLE_ROWS])
{
    uint32_t rows[SAMPLE_ROWS], count = (uint32_t)min_u64(column->table->row_count, SAMPLE_ROWS);
    for (uint64_t i = 0; i < count; i++) {
        /* Traces are periodic, so even steps could meet one kind of row only. */
        uint64_t first = i * column->table->row_count / count, end = (i + 1) * column->table->row_count / count;
        rows[i] = (uint32_t)(first + hash_pair(i, count) % (end - first));
    }
    column_read_keys(column, (struct row_list){rows, 0, count}, keys);
    return count;
}

double column_distinct(struct column *column)
{
    if (column->distinct > 0)
        return column->distinct;
    int64_t keys[SAMPLE_ROWS];
    size_t count = column_sample(column, keys);
    double seen = 0, once = 0, twice = 0;
    for (size_t i = 0; i < count; i++) {
        size_t before = 0, total = 0;
        for (size_t other = 0; other < count; other++) {
            total += keys[other] == keys[i];
            before += keys[other] == keys[i] && other < i;
        }
        seen += before == 0;
        once += total == 1;
        twice += total == 2 && before == 0;
    }
    /* Chao's estimator: the more values were met only once, the more were not met at all. */
    double rows = column->table->row_count, unseen = once * (once - 1) / (2 * (twice + 1));
    column->distinct = fmax(1, once == seen ? rows : seen + fmin(unseen, rows - (double)count));
    return column->distinct;
}

double column_id_count(struct column *column)
{
    if (column->id_count > 0)
        return column->id_count;
    /* Ids count from 0, and a block knows how large its cells can be. */
    const struct table *table = column->table;
    double count = 0;
    for (uint32_t row = 0; column->type == COLUMN_INT && row < table->packed_rows; row += BLOCK_ROWS) {
        const struct block *block = table_block(table, column->stored, row);
        count = fmax(count, (double)block->base + (double)block_reach(block) + 1);
    }
    column->id_count = fmax(column_distinct(column), count <= 2.0 * table->row_count ? count : 0);
    return column->id_count;
}

static uint32_t lower_bound(const struct column *column, int64_t key)
{
    if (column->type == COLUMN_ROW_ID)
        return (uint32_t)min_i64(max_i64(key, 0), column->table->row_count);
    return table_lower_bound(column->table, column->stored, key);
}

struct row_list column_range(const struct column *column, int64_t low, int64_t high)
{
    uint32_t first = lower_bound(column, low);
    uint32_t end = high == INT64_MAX ? column->table->row_count : lower_bound(column, high + 1);
    return (struct row_list){NULL, first, end > first ? end - first : 0};
}
