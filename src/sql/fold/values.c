#include "sql/fold/values.h"

#include "sql/pattern.h"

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

static bool match(struct values *values, const struct values *texts, const char *pattern, bool is_glob, size_t count)
{
    if (texts->type != SQLITE_TEXT)
        return false;
    values->type = SQLITE_INTEGER;
    memcpy(values->cells, texts->cells, count * sizeof(*values->cells));
    pattern_match(pattern, is_glob, texts->strings, values->cells, count);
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

WITH_AVX2_CLONE static void test_cells(int64_t *restrict holds, const int64_t *a, const int64_t *b, int64_t ways,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t way = a[i] < b[i] ? IS_LESS : a[i] == b[i] ? IS_EQUAL : IS_GREATER;
        int64_t with_null = a[i] == b[i] ? BOTH_ARE_NULL : ONE_IS_NULL;
        holds[i] = ((((a[i] == CELL_NULL) | (b[i] == CELL_NULL)) ? with_null : way) & ways) != 0;
    }
}

/* Fails on an integer that a real may not hold. */
static bool test_reals(int64_t *holds, const struct values *a, const struct values *b, int64_t ways, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double x = real_at(a, i), y = real_at(b, i);
        if (x == y && a->type != b->type && fabs(x) >= 0x1p53)
            return false;
        int64_t with_null = isnan(x) && isnan(y) ? BOTH_ARE_NULL : ONE_IS_NULL;
        holds[i] = ((x < y ? IS_LESS : x == y ? IS_EQUAL : x > y ? IS_GREATER : with_null) & ways) != 0;
    }
    return true;
}

static bool test(struct evaluation *evaluation, const struct term *term, struct values *values)
{
    const struct values *a = operand(evaluation, term->left, term->right);
    const struct values *b = operand(evaluation, term->right, term->left);
    if (!a || !b)
        return false;
    bool has_text = a->type == SQLITE_TEXT || b->type == SQLITE_TEXT;
    if (!(term->number & (has_text ? TAKES_TEXT : TAKES_NUMBERS)) ||
        (has_text && (a->type != b->type || a->strings != b->strings)))
        return false;
    values->type = SQLITE_INTEGER;
    if (a->type == SQLITE_FLOAT || b->type == SQLITE_FLOAT)
        return test_reals(values->cells, a, b, term->number, evaluation->batch.count);
    test_cells(values->cells, a->cells, b->cells, term->number, evaluation->batch.count);
    return true;
}

WITH_AVX2_CLONE static bool combine(struct values *restrict values, enum term_kind kind, const int64_t *a,
                                    const int64_t *b, size_t count)
{
    values->type = SQLITE_INTEGER;
    for (size_t i = 0; i < count; i++)
        values->cells[i] = kind == TERM_OR ? a[i] | b[i] : kind == TERM_AND ? a[i] & b[i] : a[i] & ~b[i];
    return true;
}

static bool is_null_literal(const struct loop *loop, uint8_t term)
{
    return loop->terms[term].kind == TERM_INTEGER && loop->terms[term].number == CELL_NULL;
}

static bool choose(struct evaluation *evaluation, const struct term *term, const struct values *a,
                   const struct values *b, struct values *restrict values)
{
    const struct values *condition = values_of(evaluation, term->condition);
    const struct values *typed = is_null_literal(evaluation->loop, term->left) ? b : a;
    bool is_one_type = a->type == b->type && (a->type != SQLITE_TEXT || a->strings == b->strings);
    if (!condition || !(is_one_type || typed == b || is_null_literal(evaluation->loop, term->right)))
        return false;
    values->type = typed->type;
    values->strings = typed->type == SQLITE_TEXT ? typed->strings : NULL;
    size_t count = evaluation->batch.count;
    for (size_t i = 0; i < count; i++) {
        int64_t mask = -condition->cells[i];
        values->cells[i] = (a->cells[i] & mask) | (b->cells[i] & ~mask);
    }
    for (size_t i = 0; !is_one_type && typed->type == SQLITE_FLOAT && i < count; i++) {
        if ((condition->cells[i] ? a : b) != typed)
            values->reals[i] = NAN;
    }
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
    case TERM_TEST:
        return test(evaluation, term, values);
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
    if (term->kind == TERM_LIKE || term->kind == TERM_GLOB)
        return match(values, left, evaluation->loop->text + term->number, term->kind == TERM_GLOB, count);
    const struct values *right = values_of(evaluation, term->right);
    if (!right)
        return false;
    if (term->kind == TERM_CHOICE)
        return choose(evaluation, term, left, right, values);
    return term->kind >= TERM_AND ? combine(values, term->kind, left->cells, right->cells, count)
                                  : compute(values, term->kind, left, right, count);
}

const struct values *values_of(struct evaluation *evaluation, uint8_t term)
{
    if (!(evaluation->known >> term & 1) &&
        !evaluate(evaluation, &evaluation->loop->terms[term], &evaluation->values[term]))
        return NULL;
    evaluation->known |= UINT64_C(1) << term;
    return &evaluation->values[term];
}

bool values_test(struct evaluation *evaluation, uint16_t *passed, uint32_t *count)
{
    uint32_t kept = 0, end = evaluation->batch.count;
    if (evaluation->loop->dropped == NEVER) {
        for (; kept < end; kept++)
            passed[kept] = (uint16_t)kept;
    } else {
        const struct values *dropped = values_of(evaluation, evaluation->loop->dropped);
        if (!dropped)
            return false;
        for (uint32_t i = 0; i < end; i++) {
            passed[kept] = (uint16_t)i;
            kept += !dropped->cells[i];
        }
    }
    *count = kept;
    return true;
}
