/* Packed tables against plain arrays. */
#include "store/table.h"
#include "unit.h"

enum { ROWS = 3 * BLOCK_ROWS + 17 };

static int64_t random_cell(uint64_t *seed, uint64_t base, unsigned bits, bool with_nulls)
{
    return with_nulls && random_bits(seed, 3) == 0 ? CELL_NULL : (int64_t)(base + random_bits(seed, bits));
}

static void assert_holds(const struct table *table, unsigned column, const int64_t *expected)
{
    int64_t cells[ROWS];
    assert_int_equal(table_read(table, column, 5, ROWS, cells), ROWS - 5);
    assert_memory_equal(cells, expected + 5, (ROWS - 5) * sizeof(int64_t));
    for (uint32_t row = 0; row < ROWS; row++)
        assert_int_equal(table_get(table, column, row), expected[row]);
}

TEST(cells_of_every_width_read_back_after_any_changes)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < 2 * 65; round++) {
        struct table table = {.column_count = 1};
        int64_t expected[ROWS];
        uint64_t base = random_next(&seed);
        for (uint32_t row = 0; row < ROWS; row++) {
            expected[row] = random_cell(&seed, base, round / 2, round % 2);
            row_set(table_append(&table), 0, expected[row]);
        }
        assert_holds(&table, 0, expected);
        for (unsigned change = 0; change < 40; change++) {
            uint32_t row = (uint32_t)(random_next(&seed) % ROWS);
            expected[row] =
                random_cell(&seed, base - change / 30, (unsigned)min_u64(round / 2 + change / 20, 64), true);
            table_set(&table, 0, row, expected[row]);
        }
        assert_holds(&table, 0, expected);
        table_clear(&table);
    }
}

static void assert_within_reach(const struct table *table, const int64_t *cells)
{
    for (uint32_t row = 0; row < table->packed_rows; row++) {
        const struct block *block = table_block(table, 0, row);
        if (cells[row] != CELL_NULL && block->bits < 64)
            assert_true(cells[row] >= block->base &&
                        (uint64_t)cells[row] - (uint64_t)block->base <= block_reach(block));
    }
}

TEST(final_columns_read_back_whether_they_rise_or_take_few_values)
{
    uint64_t seed = 5;
    unsigned sloped = 0, with_palette = 0;
    for (unsigned round = 0; round < 600; round++) {
        struct table table = {.column_count = 1, .final_columns = 1};
        int64_t expected[ROWS], few[40];
        uint64_t rising = round % 5 ? random_bits(&seed, 62) : random_next(&seed);
        for (size_t i = 0; i < COUNT_OF(few); i++)
            few[i] = (int64_t)(rising + random_bits(&seed, round / 2 % 14));
        for (uint32_t row = 0; row < ROWS; row++) {
            rising += random_bits(&seed, round / 2 % 37);
            expected[row] = round % 2 ? (int64_t)rising : few[random_next(&seed) % (round / 2 % COUNT_OF(few) + 1)];
            if (round % 7 == 0 && random_bits(&seed, 9) == 0)
                expected[row] = CELL_NULL;
            row_set(table_append(&table), 0, expected[row]);
        }
        sloped += table_block(&table, 0, 0)->slope != 0;
        with_palette += table_block(&table, 0, 0)->has_palette;
        assert_holds(&table, 0, expected);
        assert_within_reach(&table, expected);

        uint32_t row = (uint32_t)(random_next(&seed) % ROWS);
        table_set(&table, 0, row, expected[row] = few[0]);
        assert_holds(&table, 0, expected);
        table_clear(&table);
    }
    assert_true(sloped > 100 && with_palette > 50);
}

TEST(the_extreme_integers_and_null_share_a_block)
{
    const int64_t extremes[] = {INT64_MAX, INT64_MIN + 1, CELL_NULL};
    struct table table = {.column_count = 2};
    int64_t expected[ROWS], nulls[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        row_set(table_append(&table), 0, expected[row] = extremes[row % 3]);
        nulls[row] = CELL_NULL;
    }
    assert_holds(&table, 0, expected);
    assert_holds(&table, 1, nulls);
    table_clear(&table);
}

TEST(sorting_keeps_rows_whole_and_ties_in_order)
{
    uint64_t seed = 2;
    for (unsigned bits = 4; bits <= 64; bits += 12) {
        struct table table = {.column_count = 2};
        int64_t keys[ROWS];
        for (uint32_t id = 0; id < ROWS; id++) {
            struct row row = table_append(&table);
            row_set(row, 0, keys[id] = (int64_t)(random_bits(&seed, bits) - 3));
            row_set(row, 1, id);
        }
        table_sort(&table, 0);
        for (uint32_t row = 1; row < ROWS; row++) {
            int64_t key = table_get(&table, 0, row), key_before = table_get(&table, 0, row - 1);
            assert_int_equal(key, keys[table_get(&table, 1, row)]);
            assert_true(key_before < key ||
                        (key_before == key && table_get(&table, 1, row - 1) < table_get(&table, 1, row)));
            if (key_before < key)
                assert_int_equal(table_lower_bound(&table, 0, key), row);
        }
        table_clear(&table);
    }
}

TEST(a_long_column_is_ordered_across_its_segments)
{
    enum { LONG_ROWS = 200000 };
    uint64_t seed = 5;
    struct table table = {.column_count = 1};
    for (uint32_t row = 0; row < LONG_ROWS; row++)
        row_set(table_append(&table), 0, (int64_t)random_bits(&seed, row % 2 ? 12 : 20));
    uint32_t *order = table_order(&table, 0);
    for (uint32_t at = 1; at < LONG_ROWS; at++) {
        int64_t key = table_get(&table, 0, order[at]), key_before = table_get(&table, 0, order[at - 1]);
        assert_true(key_before < key || (key_before == key && order[at - 1] < order[at]));
    }
    free(order);
    table_clear(&table);
}

TEST(reals_survive_as_cells_and_whole_ones_are_small)
{
    const double reals[] = {0,     1,        -1,       0.5, -1e-300, 4503599627370496.0, -4503599627370496.0,
                            1e300, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        assert_true(cell_real(cell_from_real(reals[i])) == reals[i]);
    assert_int_equal(cell_from_real(1800000.0), 1800000);
    assert_int_equal(cell_from_real(-0.0), 0);
    assert_int_equal(cell_from_real(NAN), CELL_NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_of_every_width_read_back_after_any_changes),
        cmocka_unit_test(final_columns_read_back_whether_they_rise_or_take_few_values),
        cmocka_unit_test(the_extreme_integers_and_null_share_a_block),
        cmocka_unit_test(sorting_keeps_rows_whole_and_ties_in_order),
        cmocka_unit_test(a_long_column_is_ordered_across_its_segments),
        cmocka_unit_test(reals_survive_as_cells_and_whole_ones_are_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
