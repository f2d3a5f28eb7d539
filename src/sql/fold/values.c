#include "sql/fold/values.h"

void values_from_cells(struct values *values, const struct column *column, size_t count)
{
    values->type = SQLITE_INTEGER;
    if (column->type == COLUMN_REAL) {
        values->type = SQLITE_FLOAT;
        for (size_t i = 0; i < count; i++)
            values->reals[i] = values->cells[i] == CELL_NULL ? NAN : cell_real(values->cells[i]);
    } else if (column->type == COLUMN_STRING) {
        values->type = SQLITE_TEXT;
        values->strings = column->store->strings;
        column_keys_from_strings(values->cells, count);
    }
}

static bool fill(struct values *values, int type, int64_t cell, size_t count)
{
    values->type = type;
    for (size_t i = 0; i < count; i++)
        values->cells[i] = cell;
    return true;
}

static bool find_rows(struct values *rows, const struct values *ids, uint32_t row_count, size_t count)
{
    rows->type = SQLITE_INTEGER;
    for (size_t i = 0; i < count; i++)
        rows->cells[i] = (uint64_t)ids->cells[i] < row_count ? ids->cells[i] : CELL_NULL;
    return ids->type == SQLITE_INTEGER;
}

static bool look_up(struct values *values, const struct values *rows, const struct column *column, uint32_t count)
{
    uint32_t found[BLOCK_ROWS], found_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        found[found_count] = (uint32_t)rows->cells[i];
        found_count += rows->cells[i] != CELL_NULL;
    }
    column_read_cells(column, (struct row_list){found, 0, found_count}, values->cells);
    for (uint32_t i = count; i > found_count;) {
        i--;
        values->cells[i] = rows->cells[i] == CELL_NULL ? CELL_NULL : values->cells[--found_count];
    }
    values_from_cells(values, column, count);
    return true;
}

/* Fails where SQLite would go on with a real, or the result would read as NULL. */
static ALWAYS_INLINE bool compute_integer(enum term_kind kind, int64_t a, int64_t b, int64_t *result)
{
    *result = CELL_NULL;
    if (a == CELL_NULL || b == CELL_NULL || (kind >= TERM_DIVIDE && b == 0))
        return true;
    if (kind >= TERM_DIVIDE) {
        *result = kind == TERM_DIVIDE ? a / b : a % b;
        return true;
    }
    bool overflows = kind == TERM_ADD        ? __builtin_add_overflow(a, b, result)
                     : kind == TERM_SUBTRACT ? __builtin_sub_overflow(a, b, result)
                                             : __builtin_mul_overflow(a, b, result);
    return !overflows && *result != CELL_NULL;
}

static ALWAYS_INLINE double real_at(const struct values *values, size_t index)
{
    if (values->type == SQLITE_FLOAT)
        return values->reals[index];
    return values->cells[index] == CELL_NULL ? NAN : (double)values->cells[index];
}

static ALWAYS_INLINE double compute_real(enum term_kind kind, double a, double b)
{
    if (kind == TERM_DIVIDE)
        return b == 0 ? NAN : a / b;
    return kind == TERM_ADD ? a + b : kind == TERM_SUBTRACT ? a - b : a * b;
}

static bool compute(struct values *restrict values, enum term_kind kind, const struct values *a, const struct values *b,
                    size_t count)
{
    if (a->type == SQLITE_INTEGER && b->type == SQLITE_INTEGER) {
        values->type = SQLITE_INTEGER;
        bool fits = true;
        for (size_t i = 0; i < count; i++)
            fits &= compute_integer(kind, a->cells[i], b->cells[i], &values->cells[i]);
        return fits;
    }
    if (a->type == SQLITE_TEXT || b->type == SQLITE_TEXT || kind == TERM_REMAINDER)
        return false;
    values->type = SQLITE_FLOAT;
    for (size_t i = 0; i < count; i++)
        values->reals[i] = compute_real(kind, real_at(a, i), real_at(b, i));
    return true;
}

static bool evaluate(struct evaluation *evaluation, const struct term *term, struct values *values)
{
    uint32_t count = evaluation->batch.count;
    double real = (double)term->number;
    switch (term->kind) {
    case TERM_OUTER:
    case TERM_TEXT: /* It has an id only beside a column. */
        return false;
    case TERM_INTEGER:
        return fill(values, SQLITE_INTEGER, term->number, count);
    case TERM_REAL:
        return fill(values, SQLITE_FLOAT, (int64_t)load_u64(&real), count);
    case TERM_SCANNED:
        return evaluation->batch.read(evaluation->batch.cursor, (int)term->number, values);
    default:
        break;
    }
    const struct values *left = values_of(evaluation, term->left);
    if (!left)
        return false;
    if (term->kind == TERM_ROW)
        return find_rows(values, left, term->column->table->row_count, count);
    if (term->kind == TERM_LOOKED_UP)
        return look_up(values, left, term->column, count);
    const struct values *right = values_of(evaluation, term->right);
    return right && compute(values, term->kind, left, right, count);
}

const struct values *values_of(struct evaluation *evaluation, uint8_t term)
{
    if (!(evaluation->known >> term & 1) &&
        !evaluate(evaluation, &evaluation->loop->terms[term], &evaluation->values[term]))
        return NULL;
    evaluation->known |= UINT64_C(1) << term;
    return &evaluation->values[term];
}

/* One side of a test. Text that the other side's pool lacks is STRING_NONE, which equals no value. */
static const struct values *operand(struct evaluation *evaluation, uint8_t index, uint8_t other_index)
{
    const struct term *term = &evaluation->loop->terms[index];
    if (term->kind != TERM_TEXT)
        return values_of(evaluation, index);
    const struct values *other = values_of(evaluation, other_index);
    if (!other || other->type != SQLITE_TEXT)
        return NULL;
    struct values *values = &evaluation->values[index];
    values->strings = other->strings;
    string_id id = string_pool_find(other->strings, str_from(evaluation->loop->text + term->number));
    fill(values, SQLITE_TEXT, id, evaluation->batch.count);
    return values;
}

WITH_AVX2_CLONE static void test_cells(const int64_t *a, const int64_t *b, size_t count, uint64_t drops,
                                       uint64_t *restrict dropped)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t outcome = a[i] < b[i] ? IS_LESS : a[i] == b[i] ? IS_EQUAL : IS_GREATER;
        uint64_t with_null = a[i] == b[i] ? BOTH_ARE_NULL : ONE_IS_NULL;
        dropped[i] |= ((a[i] == CELL_NULL) | (b[i] == CELL_NULL) ? with_null : outcome) & drops;
    }
}

/* Fails on an integer that a real may not hold. */
static bool test_reals(const struct values *a, const struct values *b, size_t count, uint64_t drops, uint64_t *dropped)
{
    for (size_t i = 0; i < count; i++) {
        double x = real_at(a, i), y = real_at(b, i);
        if (x == y && a->type != b->type && fabs(x) >= 0x1p53)
            return false;
        uint64_t with_null = isnan(x) && isnan(y) ? BOTH_ARE_NULL : ONE_IS_NULL;
        dropped[i] |= (x < y ? IS_LESS : x == y ? IS_EQUAL : x > y ? IS_GREATER : with_null) & drops;
    }
    return true;
}

static bool apply_test(struct evaluation *evaluation, const struct test *test, uint64_t *dropped)
{
    const struct values *a = operand(evaluation, test->left, test->right);
    const struct values *b = operand(evaluation, test->right, test->left);
    if (!a || !b)
        return false;
    bool has_text = a->type == SQLITE_TEXT || b->type == SQLITE_TEXT;
    if (has_text ? !test->takes_text || a->type != b->type || a->strings != b->strings : !test->takes_numbers)
        return false;
    if (a->type == SQLITE_FLOAT || b->type == SQLITE_FLOAT)
        return test_reals(a, b, evaluation->batch.count, test->drops, dropped);
    test_cells(a->cells, b->cells, evaluation->batch.count, test->drops, dropped);
    return true;
}

bool values_test(struct evaluation *evaluation, uint16_t *passed, uint32_t *count)
{
    uint64_t dropped[BLOCK_ROWS];
    memset(dropped, 0, evaluation->batch.count * sizeof(*dropped));
    for (size_t i = 0; i < evaluation->loop->test_count; i++) {
        if (!apply_test(evaluation, &evaluation->loop->tests[i], dropped))
            return false;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0, end = evaluation->batch.count; i < end; i++) {
        passed[kept] = (uint16_t)i;
        kept += !dropped[i];
    }
    *count = kept;
    return true;
}
