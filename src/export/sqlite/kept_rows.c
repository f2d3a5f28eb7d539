#include "export/sqlite/kept_rows.h"

#include "analysis/scan.h"

#define SAME_TABLE ((enum table_id)(TABLE_COUNT + 1))

/* A row goes when its owner does. Its other references just become NULL. */
static const struct reference {
    const char *column;
    enum table_id table;
    bool is_owner;
} references[] = {
    {"upid", TABLE_PROCESS, true},    {"utid", TABLE_THREAD, true},     {"track_id", TABLE_TRACK, true},
    {"slice_id", TABLE_SLICE, true},  {"slice_out", TABLE_SLICE, true}, {"slice_in", TABLE_SLICE, true},
    {"job_id", TABLE_GPU_JOB, true},  {"sched_id", TABLE_SCHED, true},  {"needs_job_id", TABLE_GPU_JOB, true},
    {"parent_upid", TABLE_PROCESS},   {"waker_utid", TABLE_THREAD},     {"launch_slice_id", TABLE_SLICE},
    {"waker_id", TABLE_THREAD_STATE}, {"parent_id", SAME_TABLE},        {"frame_id", TABLE_FRAME, true},
    {"render_utid", TABLE_THREAD},
};

enum table_id table_named_by(enum table_id table, const char *column)
{
    for (size_t i = 0; i < COUNT_OF(references); i++) {
        if (strcmp(column, references[i].column) == 0)
            return references[i].table == SAME_TABLE ? table : references[i].table;
    }
    return TABLE_COUNT;
}

/* The stored column with this name, or -1. */
static int find_column(enum table_id table, const char *name)
{
    const struct table_schema *schema = &table_schemas[table];
    for (size_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].type != COLUMN_ROW_ID && strcmp(schema->columns[i].name, name) == 0)
            return (int)schema_resolve(schema, &schema->columns[i])->stored;
    }
    return -1;
}

static bool *rows_of(struct kept_rows *kept, const struct cut *cut, enum table_id table)
{
    if (!kept->of[table]) {
        uint32_t count = store_table(cut->store, table)->row_count;
        kept->of[table] = memset(NEW_ARRAY(bool, count), true, count);
    }
    return kept->of[table];
}

static void drop_by_time(struct kept_rows *kept, const struct cut *cut, enum table_id id)
{
    int ts = find_column(id, id == TABLE_VULKAN_MEMORY ? "timestamp" : "ts"), dur = find_column(id, "dur");
    if (ts < 0 || !cut_has_range(cut))
        return;
    bool *rows = rows_of(kept, cut, id);
    struct scan scan = {store_table(cut->store, id), dur < 0 ? 1 : 2, {(unsigned)ts, (unsigned)dur}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++)
            rows[scan.first + i] &= cut_keeps_span(cut, scan.cells[0][i], dur < 0 ? 0 : scan.cells[1][i]);
    }
}

static void drop_by_owner(struct kept_rows *kept, const struct cut *cut, enum table_id id, const struct reference *to)
{
    int column = find_column(id, to->column);
    if (column < 0 || !kept->of[to->table])
        return;
    bool *rows = rows_of(kept, cut, id);
    const struct table *owners = store_table(cut->store, to->table);
    struct scan scan = {store_table(cut->store, id), 1, {(unsigned)column}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++)
            rows[scan.first + i] &= !is_row_of(owners, scan.cells[0][i]) || kept->of[to->table][scan.cells[0][i]];
    }
}

static void cut_table(struct kept_rows *kept, const struct cut *cut, enum table_id id)
{
    bool is_part_of_job = id == TABLE_GPU_JOB_RUN || id == TABLE_GPU_JOB_HOLD;
    if (!is_part_of_job && id != TABLE_CLOCK_SNAPSHOT)
        drop_by_time(kept, cut, id);
    for (size_t i = 0; i < COUNT_OF(references); i++) {
        bool only_mentions = references[i].table == TABLE_GPU_JOB && (id == TABLE_GPU_WAIT || id == TABLE_GPU_INCIDENT);
        only_mentions |= references[i].table == TABLE_SLICE && id == TABLE_FRAME;
        if (references[i].is_owner && !only_mentions)
            drop_by_owner(kept, cut, id, &references[i]);
    }
}

static bool is_kept_owner(const struct cut *cut, enum table_id table, uint32_t row)
{
    switch (table) {
    case TABLE_PROCESS:
        return cut_keeps_process(cut, row);
    case TABLE_THREAD:
        return cut_keeps_thread(cut, row);
    case TABLE_TRACK:
        return cut_keeps_track(cut, row);
    case TABLE_SLICE:
        return cut_keeps_slice(cut, row);
    default:
        return cut_keeps_job(cut, row);
    }
}

void kept_rows_find(struct kept_rows *kept, const struct cut *cut)
{
    if (!cut_has_range(cut) && !cut_has_process(cut))
        return;
    static const enum table_id owners[] = {TABLE_PROCESS, TABLE_THREAD, TABLE_TRACK, TABLE_SLICE, TABLE_GPU_JOB};
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        bool *rows = rows_of(kept, cut, owners[i]);
        for (uint32_t row = 0; row < store_table(cut->store, owners[i])->row_count; row++)
            rows[row] = is_kept_owner(cut, owners[i], row);
    }
    /* `sched` and `frame` are declared before the tables that their rows own. */
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        if (!kept->of[id] && table_schemas[id].name[0] != '_')
            cut_table(kept, cut, id);
    }
    bool *counters = rows_of(kept, cut, TABLE_COUNTER);
    size_t count;
    uint32_t *carried = cut_carried_counters(cut, &count);
    for (size_t i = 0; i < count; i++)
        counters[carried[i]] = true;
    free(carried);
}

void kept_rows_free(struct kept_rows *kept)
{
    for (size_t id = 0; id < TABLE_COUNT; id++)
        free(kept->of[id]);
}
