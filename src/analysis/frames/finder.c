#include "analysis/frames/finder.h"

#include "analysis/scan.h"

struct frame_owner owner_of_thread(struct frame_finder *finder, int64_t utid)
{
    const struct table *threads = store_table(finder->store, TABLE_THREAD);
    if (!is_row_of(threads, utid))
        return (struct frame_owner){0, CELL_NULL, CELL_NULL};
    int64_t machine = table_get(threads, THREAD_MACHINE_ID, (uint32_t)utid);
    if (store_is_idle(finder->store, utid))
        return (struct frame_owner){machine, CELL_NULL, CELL_NULL};
    return (struct frame_owner){machine, table_get(threads, THREAD_UPID, (uint32_t)utid), utid};
}

int64_t owner_key(struct frame_owner owner)
{
    if (owner.upid != CELL_NULL)
        return owner.upid;
    return owner.utid != CELL_NULL ? owner.utid | INT64_C(1) << 32 : owner.machine | INT64_C(1) << 33;
}

struct found_frame *frame_add(struct frame_finder *finder, enum frame_rank rank, struct frame_owner owner, int64_t ts,
                              int64_t end_ts)
{
    vector_push(&finder->frames, {.owner = owner,
                                  .ts = ts,
                                  .end_ts = end_ts,
                                  .expected_ts = CELL_NULL,
                                  .deadline_ts = CELL_NULL,
                                  .missed = CELL_NULL,
                                  .render_utid = CELL_NULL,
                                  .slice = CELL_NULL,
                                  .jobs_from = ts,
                                  .jobs_to = end_ts == CELL_NULL ? ts : end_ts,
                                  .rank = rank});
    return vector_last(&finder->frames);
}

struct cell_reading {
    struct store *store;
    const char *const *keys;
    size_t count;
    int64_t *cells;
};

static bool read_cell(void *context, const struct arg *arg)
{
    const struct cell_reading *reading = context;
    for (size_t i = 0; i < reading->count; i++) {
        if (arg->type == ARG_NULL || arg->type == ARG_REAL || !str_equal(arg->key, str_from(reading->keys[i])))
            continue;
        reading->cells[i] =
            arg->type == ARG_STRING ? string_pool_intern(reading->store->strings, arg->text) : arg->integer;
    }
    return true;
}

void read_cells(struct frame_finder *finder, int64_t set, const char *const *keys, size_t count, int64_t *cells)
{
    for (size_t i = 0; i < count; i++)
        cells[i] = CELL_NULL;
    struct cell_reading reading = {finder->store, keys, count, cells};
    if (set != CELL_NULL)
        args_visit(&finder->args, set, (struct arg_visitor){read_cell, &reading});
}

string_id cell_text(struct frame_finder *finder, int64_t cell)
{
    return (uint64_t)cell < string_pool_count(finder->store->strings) ? (string_id)cell : STRING_NONE;
}

int64_t thread_key(struct frame_owner owner)
{
    if (owner.utid != CELL_NULL)
        owner.upid = CELL_NULL;
    return owner_key(owner);
}

bool breaks_between(struct frame_finder *finder, int64_t machine, int64_t ts, int64_t end_ts)
{
    return blind_between(&finder->breaks, finder->store, machine, ts, end_ts);
}
