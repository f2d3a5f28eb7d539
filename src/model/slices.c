#include "model/slices.h"

#include "base/cleanup.h"
#include "model/slice_marks.h"
#include "store/table_blocks.h"

struct nested_slice {
    int64_t dur;
    slice_handle mark, parent; /* NO_SLICE for no parent */
    uint32_t depth;
};

void slices_init(struct slices *slices, struct store *store)
{
    *slices = (struct slices){.store = store, .marks = {.column_count = MARK_THREAD_TS}};
    slices_take_bounds(slices, &(int64_t){0}, &(int64_t){0});
}

void slices_free(struct slices *slices)
{
    table_clear(&slices->marks);
    vector_free(&slices->references);
    vector_free(&slices->nested);
}

static slice_handle add_mark(struct slices *slices, const struct slice_mark *mark, int64_t dur)
{
    slices->start_ts = min_i64(slices->start_ts, mark->ts);
    slices->end_ts = max_i64(slices->end_ts, mark->ts + max_i64(dur, 0));
    if (unlikely(mark->thread && !slices->has_thread_clocks)) {
        table_add_columns(&slices->marks, MARK_COLUMN_COUNT);
        slices->has_thread_clocks = true;
    }
    struct row row = table_append(&slices->marks);
    row_set(row, MARK_TS, mark->ts);
    row_set(row, MARK_DUR, dur);
    row_set(row, MARK_TRACK, mark->track);
    row_set(row, MARK_NAME, mark->name);
    row_set(row, MARK_CATEGORY, mark->category);
    row_set(row, MARK_ARG_SET, mark->arg_set ? mark->arg_set : CELL_NULL);
    if (mark->thread) {
        row_set(row, MARK_THREAD_TS, mark->thread->ts);
        row_set(row, MARK_THREAD_DUR, mark->thread->dur);
        row_set(row, MARK_INSTRUCTIONS, mark->thread->instructions);
        row_set(row, MARK_INSTRUCTION_DELTA, mark->thread->instruction_delta);
    }
    return row.id;
}

slice_handle slices_begin(struct slices *slices, const struct slice_mark *mark)
{
    return add_mark(slices, mark, DUR_BEGIN);
}

slice_handle slices_end(struct slices *slices, const struct slice_mark *mark)
{
    return add_mark(slices, mark, DUR_END);
}

void slices_abandon(struct slices *slices, slice_handle beginning)
{
    table_set(&slices->marks, MARK_DUR, beginning, DUR_ABANDONED);
}

slice_handle slices_cut(struct slices *slices, uint32_t track, int64_t ts)
{
    return add_mark(slices, &(struct slice_mark){ts, track}, DUR_CUT);
}

void slices_withdraw_cut(struct slices *slices, slice_handle cut)
{
    table_set(&slices->marks, MARK_DUR, cut, DUR_WITHDRAWN);
}

void slices_set_args(struct slices *slices, slice_handle slice, int64_t arg_set)
{
    table_set(&slices->marks, MARK_ARG_SET, slice, arg_set);
}

slice_handle slices_add(struct slices *slices, const struct slice_mark *mark, int64_t dur)
{
    return add_mark(slices, mark, max_i64(dur, DUR_BEGIN));
}

/* An abandoned mark makes a row and leaves its track as it was, so the rest can be filled in afterwards. */
slice_handle slices_add_nested(struct slices *slices, const struct slice_mark *mark, int64_t dur, uint32_t depth,
                               const slice_handle *parent)
{
    slice_handle handle = add_mark(slices, mark, DUR_ABANDONED);
    slices_widen_bounds(slices, mark->ts + max_i64(dur, 0));
    vector_push(&slices->nested, {dur, handle, parent ? *parent : NO_SLICE, depth});
    return handle;
}

slice_handle slices_enclosing(struct slices *slices, uint32_t track, int64_t ts)
{
    return add_mark(slices, &(struct slice_mark){ts, track}, DUR_FIND_ENCLOSING);
}

slice_handle slices_next(struct slices *slices, uint32_t track, int64_t ts)
{
    return add_mark(slices, &(struct slice_mark){ts, track}, DUR_FIND_NEXT);
}

void slices_move(struct slices *slices, slice_handle mark, uint32_t track)
{
    table_set(&slices->marks, MARK_TRACK, mark, track);
}

void slices_widen_bounds(struct slices *slices, int64_t ts)
{
    slices->start_ts = min_i64(slices->start_ts, ts);
    slices->end_ts = max_i64(slices->end_ts, ts);
}

void slices_take_bounds(struct slices *slices, int64_t *start_ts, int64_t *end_ts)
{
    *start_ts = slices->start_ts;
    *end_ts = slices->end_ts;
    slices->start_ts = INT64_MAX;
    slices->end_ts = INT64_MIN;
}

void slices_referenced_by(struct slices *slices, enum table_id table, unsigned column)
{
    vector_each(reference, &slices->references) {
        if (reference->table == table && reference->column == column)
            return;
    }
    vector_push(&slices->references, {table, column});
}

static int64_t nested_cell(const struct nested_slice *slice, unsigned column, const struct slice_ids *ids)
{
    if (column != SLICE_PARENT_ID)
        return column == SLICE_DUR ? slice->dur : slice->depth;
    /* Whatever a damaged file says, a parent comes before its child. */
    uint32_t parent = slice->parent == NO_SLICE ? NO_SLICE : slice_ids_get(ids, slice->parent);
    return parent < slice_ids_get(ids, slice->mark) ? parent : CELL_NULL;
}

static void place_nested(struct slices *slices, const struct slice_ids *ids)
{
    static const unsigned columns[] = {SLICE_DUR, SLICE_DEPTH, SLICE_PARENT_ID};
    struct table *table = &slices->store->tables[TABLE_SLICE];
    int64_t *cells = NEW_ARRAY(int64_t, table->row_count);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        table_read(table, columns[i], 0, table->row_count, cells);
        vector_each(slice, &slices->nested)
            cells[slice_ids_get(ids, slice->mark)] = nested_cell(slice, columns[i], ids);
        table_write(table, columns[i], cells);
    }
    free(cells);
    vector_free(&slices->nested);
}

static void want_ids(const struct slices *slices, struct slice_ids *ids)
{
    vector_each(slice, &slices->nested) {
        slice_ids_want(ids, slice->mark);
        if (slice->parent != NO_SLICE)
            slice_ids_want(ids, slice->parent);
    }
    vector_each(reference, &slices->references) {
        const struct table *table = &slices->store->tables[reference->table];
        for (uint32_t first = 0; first < table->row_count; first += BLOCK_ROWS) {
            int64_t cells[BLOCK_ROWS];
            for (size_t i = table_read(table, reference->column, first, BLOCK_ROWS, cells); i-- > 0;) {
                if (cells[i] != CELL_NULL)
                    slice_ids_want(ids, (slice_handle)cells[i]);
            }
        }
    }
    slice_ids_make_slots(ids);
}

WITH_AVX2_CLONE static void replace_handles(const struct slices *slices, const struct slice_ids *ids,
                                            const struct slice_reference *reference)
{
    struct table *table = &slices->store->tables[reference->table];
    for (uint32_t first = 0; first < table->row_count; first += BLOCK_ROWS) {
        int64_t cells[BLOCK_ROWS];
        for (size_t i = table_read(table, reference->column, first, BLOCK_ROWS, cells); i-- > 0;) {
            uint32_t id = cells[i] == CELL_NULL ? NO_SLICE : slice_ids_get(ids, (slice_handle)cells[i]);
            cells[i] = id == NO_SLICE ? CELL_NULL : id;
        }
        table_write_block(table, reference->column, first, cells);
    }
}

struct finishing {
    struct slices *slices;
    struct problems *problems;
    struct slice_ids ids;
};

static void finish(void *context)
{
    struct finishing *self = context;
    want_ids(self->slices, &self->ids);
    nest_marks(self->slices, &self->ids, self->problems);
    if (self->slices->nested.count)
        place_nested(self->slices, &self->ids);
    vector_each(reference, &self->slices->references)
        replace_handles(self->slices, &self->ids, reference);
}

static void free_finishing(void *context)
{
    slice_ids_free(&((struct finishing *)context)->ids);
}

void slices_finish(struct slices *slices, struct problems *problems)
{
    with_cleanup(finish, free_finishing, &(struct finishing){slices, problems});
}
