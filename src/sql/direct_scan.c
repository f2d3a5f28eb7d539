#include "sql/direct_scan.h"

#include "sql/store_tables.h"

/* Reading a program costs about as much as taking this many rows from SQLite. */
enum { ROWS_BEFORE_READING = 256 };

struct direct_work {
    struct program program;
    struct loop loop;
    struct evaluation evaluation;
    uint16_t passed[BLOCK_ROWS];
};

/* The address of the program's only ResultRow, or 0. */
static int find_result(const struct program *program)
{
    int found = 0;
    for (int address = 0; address < program->size; address++) {
        if (!instruction_is(program_at(program, address), "ResultRow"))
            continue;
        if (found)
            return 0;
        found = address;
    }
    return found;
}

/* A constant LIMIT is the first integer that its register gets. Any other is checked by a MustBeInt. */
static bool read_limit(const struct program *program, int number, uint64_t *limit)
{
    *limit = UINT64_MAX;
    for (int address = program->size; number && address-- > 0;) {
        const struct instruction *op = program_at(program, address);
        if (instruction_is(op, "MustBeInt"))
            return false;
        if (instruction_is(op, "Integer") && op->p2 == number)
            *limit = op->p1 > 0 ? (uint64_t)op->p1 : UINT64_MAX;
    }
    return !number || *limit < UINT64_MAX;
}

/* No scan starts inside such a loop, so whenever it gives a row, its own was the last to start. */
static bool read_program(struct direct_scan *scan)
{
    struct direct_work *work = scan->work = NEW(struct direct_work);
    const struct program *program = &work->program;
    if (!program_list(&work->program, scan->statement) || !scan->session->last_scan)
        return false;
    const sqlite3_vtab_cursor *cursor = scan->session->last_scan;
    int address = find_result(program);
    while (address > 0 && !(strcmp(program_at(program, address)->p4, store_cursor_plan_name(cursor)) == 0 &&
                            program_searches(program, address, cursor->pVtab)))
        address--;
    if (!address || !loop_read(&work->loop, scan->session, program, address) || !work->loop.result_count ||
        !read_limit(program, work->loop.limit_register, &scan->limit))
        return false;
    work->evaluation = (struct evaluation){&work->loop, .values = NEW_ARRAY(struct values, work->loop.term_count)};
    return true;
}

static bool evaluate(struct direct_work *work, struct batch batch, uint32_t *passed_count)
{
    work->evaluation.batch = batch;
    work->evaluation.known = 0;
    for (size_t i = 0; i < work->loop.result_count; i++) {
        uint8_t term = work->loop.results[i];
        if (!loop_is_constant(&work->loop, term) && !values_of(&work->evaluation, term))
            return false;
    }
    return values_test(&work->evaluation, work->passed, passed_count);
}

static void take_rest_of_batch(struct direct_scan *scan)
{
    uint32_t at, first = 0, end;
    struct batch batch = store_cursor_batch(scan->session->last_scan, &at);
    if (at + 1 >= batch.count)
        return;
    if (evaluate(scan->work, batch, &end)) {
        while (first < end && scan->work->passed[first] <= at)
            first++;
        scan->rows = scan->work->passed + first;
        scan->count = (uint32_t)min_u64(end - first, scan->limit - scan->rows_given);
        if (!scan->accepts || scan->accepts(scan->context)) {
            store_cursor_skip_batch(batch.cursor);
            return;
        }
    }
    scan->count = 0;
    scan->next_try = scan->rows_given + batch.count - at;
}

uint32_t direct_scan_take(struct direct_scan *scan)
{
    scan->count = 0;
    if (++scan->rows_given >= max_u64(scan->next_try, ROWS_BEFORE_READING) && scan->session->last_scan) {
        if (scan->work || read_program(scan))
            take_rest_of_batch(scan);
        else
            scan->next_try = UINT64_MAX;
    }
    scan->rows_given += scan->count;
    scan->has_ended = scan->rows_given == scan->limit;
    return scan->count;
}

const struct values *direct_scan_column(const struct direct_scan *scan, size_t column)
{
    uint8_t term = scan->work->loop.results[column];
    return loop_is_constant(&scan->work->loop, term) ? NULL : &scan->work->evaluation.values[term];
}

void direct_scan_free(struct direct_scan *scan)
{
    if (!scan->work)
        return;
    program_free(&scan->work->program);
    free(scan->work->evaluation.values);
    free(scan->work);
    scan->work = NULL;
}
