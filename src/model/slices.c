#include "model/slices.h"

#include "store/args.h"

enum { MARK_TS, MARK_DUR, MARK_TRACK, MARK_NAME, MARK_CATEGORY, MARK_ARG_SET, MARK_COLUMN_COUNT };
enum { DUR_BEGIN = -1, DUR_END = -2 };

/* How far out an end looks for its beginning, so that ends that have none cannot take quadratic time. */
enum { MAX_SEARCH = 256 };

#define STILL_OPEN INT64_MAX

struct enclosing {
    uint32_t id;
    string_id name;
    int64_t ts, end;
};

typedef VECTOR(struct enclosing) slice_stack;

struct nesting {
    struct store *store;
    struct table *slices;
    struct problems *problems;
    slice_stack *stacks; /* by track */
    int64_t *durations;  /* by slice; ends come too late to go into packed rows one by one */
};

void slices_init(struct slices *slices, struct store *store)
{
    *slices = (struct slices){.store = store, .marks = {.column_count = MARK_COLUMN_COUNT}};
}

void slices_free(struct slices *slices)
{
    table_clear(&slices->marks);
    vector_free(&slices->references);
}

static slice_handle add_mark(struct slices *slices, const struct slice_mark *mark, int64_t dur)
{
    struct row row = table_append(&slices->marks);
    row_set(row, MARK_TS, mark->ts);
    row_set(row, MARK_DUR, dur);
    row_set(row, MARK_TRACK, mark->track);
    row_set(row, MARK_NAME, mark->name);
    row_set(row, MARK_CATEGORY, mark->category);
    row_set(row, MARK_ARG_SET, mark->arg_set ? mark->arg_set : CELL_NULL);
    return row.id;
}

slice_handle slices_begin(struct slices *slices, const struct slice_mark *mark)
{
    return add_mark(slices, mark, DUR_BEGIN);
}

void slices_end(struct slices *slices, const struct slice_mark *mark)
{
    add_mark(slices, mark, DUR_END);
}

slice_handle slices_add(struct slices *slices, const struct slice_mark *mark, int64_t dur)
{
    return add_mark(slices, mark, max_i64(dur, DUR_BEGIN));
}

void slices_referenced_by(struct slices *slices, enum table_id table, unsigned column)
{
    vector_push(&slices->references, {table, column});
}

static bool encloses(const struct enclosing *outer, int64_t ts, int64_t end)
{
    return outer->end == STILL_OPEN || (ts < outer->end && (end <= outer->end || end == STILL_OPEN));
}

static uint32_t open_slice(struct nesting *nesting, const int64_t *mark)
{
    int64_t ts = mark[MARK_TS], dur = mark[MARK_DUR], end = dur < 0 ? STILL_OPEN : ts + dur;
    slice_stack *stack = &nesting->stacks[mark[MARK_TRACK]];
    while (stack->count && !encloses(vector_last(stack), ts, end))
        stack->count--;

    struct row row = table_append(nesting->slices);
    row_set(row, SLICE_TS, ts);
    row_set(row, SLICE_TRACK_ID, mark[MARK_TRACK]);
    row_set(row, SLICE_CATEGORY, mark[MARK_CATEGORY]);
    row_set(row, SLICE_NAME, mark[MARK_NAME]);
    row_set(row, SLICE_ARG_SET_ID, mark[MARK_ARG_SET]);
    row_set(row, SLICE_DEPTH, (int64_t)stack->count);
    if (stack->count)
        row_set(row, SLICE_PARENT_ID, vector_last(stack)->id);
    nesting->durations[row.id] = dur;
    if (dur != 0)
        vector_push(stack, {row.id, (string_id)mark[MARK_NAME], ts, end});
    return row.id;
}

static void merge_args(struct nesting *nesting, uint32_t slice, int64_t more)
{
    int64_t first = table_get(nesting->slices, SLICE_ARG_SET_ID, slice), both = CELL_NULL;
    if (first != CELL_NULL) {
        args_include(nesting->store, &both, first);
        args_include(nesting->store, &both, more);
    }
    table_set(nesting->slices, SLICE_ARG_SET_ID, slice, first == CELL_NULL ? more : both);
}

static void close_slice(struct nesting *nesting, const int64_t *mark)
{
    slice_stack *stack = &nesting->stacks[mark[MARK_TRACK]];
    while (stack->count && vector_last(stack)->end <= mark[MARK_TS])
        stack->count--;
    for (size_t above = 0; above < min_u64(stack->count, MAX_SEARCH); above++) {
        struct enclosing *open = vector_last(stack) - above;
        if (open->end != STILL_OPEN || (mark[MARK_NAME] != STRING_NONE && mark[MARK_NAME] != open->name))
            continue;
        nesting->durations[open->id] = mark[MARK_TS] - open->ts;
        if (mark[MARK_ARG_SET] != CELL_NULL)
            merge_args(nesting, open->id, mark[MARK_ARG_SET]);
        memmove(open, open + 1, above * sizeof(*open));
        stack->count--;
        return;
    }
    problems_add(nesting->problems, PROBLEM_END_WITHOUT_BEGIN, 1, mark[MARK_TS]);
}

static void resolve_references(struct slices *slices, const uint32_t *ids)
{
    vector_each(reference, &slices->references) {
        struct table *table = &slices->store->tables[reference->table];
        int64_t *cells = NEW_ARRAY(int64_t, table->row_count);
        table_read(table, reference->column, 0, table->row_count, cells);
        for (uint32_t row = 0; row < table->row_count; row++)
            cells[row] = cells[row] == CELL_NULL ? CELL_NULL : ids[cells[row]];
        table_write(table, reference->column, cells);
        free(cells);
    }
}

void slices_finish(struct slices *slices, struct problems *problems)
{
    struct store *store = slices->store;
    const struct table *marks = &slices->marks;
    uint32_t track_count = store->tables[TABLE_TRACK].row_count;
    uint32_t *order = table_is_sorted(marks, MARK_TS) ? NULL : table_order(marks, MARK_TS);
    uint32_t *ids = NEW_ARRAY(uint32_t, marks->row_count);
    struct nesting nesting = {store, &store->tables[TABLE_SLICE], problems, NEW_ARRAY(slice_stack, track_count),
                              NEW_ARRAY(int64_t, marks->row_count)};

    for (uint32_t at = 0; at < marks->row_count; at++) {
        slice_handle handle = order ? order[at] : at;
        int64_t mark[MARK_COLUMN_COUNT];
        for (unsigned column = 0; column < MARK_COLUMN_COUNT; column++)
            mark[column] = table_get(marks, column, handle);
        if (mark[MARK_DUR] == DUR_END)
            close_slice(&nesting, mark);
        else
            ids[handle] = open_slice(&nesting, mark);
    }
    table_clear(&slices->marks);
    table_write(nesting.slices, SLICE_DUR, nesting.durations);
    resolve_references(slices, ids);

    for (uint32_t track = 0; track < track_count; track++)
        vector_free(&nesting.stacks[track]);
    free(nesting.stacks);
    free(nesting.durations);
    free(ids);
    free(order);
}
