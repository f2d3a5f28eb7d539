/* What the report needs besides events: when each file was recording, its facts, and what it lost. */
#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"
#include "export/cut.h"
#include "export/perfetto/frame.h"
#include "format/proto/exported_machine.h"

static void write_row(struct perfetto_export *export, int64_t machine, const struct exported_table *table, uint32_t id)
{
    struct own_row row = perfetto_begin_row(export, machine == CELL_NULL ? 0 : (uint32_t)machine, table);
    perfetto_put_cells(export, table, id);
    perfetto_end_row(export, row);
}

/* The cut keeps the instant `to`, and so the time up to the next. */
static int64_t time_in_cut(const struct cut *cut, int64_t ts)
{
    return ts == CELL_NULL ? ts : min_i64(max_i64(ts, cut->from), time_after(cut->to, 1));
}

/* A folder's name may be private, and means nothing to whoever gets the export. */
static struct str base_name(struct str path)
{
    const char *slash = memrchr(path.data, '/', path.size);
    return slash ? str_between(slash + 1, path.data + path.size) : path;
}

static void write_file(struct perfetto_export *export, uint32_t file)
{
    const struct table *files = store_table(export->store, TABLE_TRACE_FILE);
    int64_t start = table_get(files, FILE_START_TS, file), end = table_get(files, FILE_END_TS, file);
    if (start == CELL_NULL || start > export->cut->to || end < export->cut->from)
        return;
    struct own_row row = perfetto_begin_row(export, (uint32_t)table_get(files, FILE_MACHINE_ID, file), &exported_files);
    for (size_t i = 0; i < exported_files.column_count; i++) {
        const struct exported_column *column = &exported_files.columns[i];
        int64_t cell = table_get(files, column->column, file);
        if (column->column == FILE_NAME)
            proto_put_bytes(&export->writer, WIRE_LEN((uint32_t)i + 1), base_name(store_text(export->store, cell)));
        else
            perfetto_put_cell(export, &exported_files, i,
                              column->kind == EXPORTED_TIME ? time_in_cut(export->cut, cell) : cell);
    }
    proto_put_uint(&export->writer, WIRE_INT(ROW_ID), file);
    perfetto_end_row(export, row);
}

static void write_losses(struct perfetto_export *export)
{
    const struct table *lost = store_table(export->store, TABLE_LOST_SPAN);
    const struct table *cpus = store_table(export->store, TABLE_CPU), *stats = store_table(export->store, TABLE_STATS);
    for (uint32_t row = 0; row < lost->row_count; row++) {
        if (cut_keeps_span(export->cut, table_get(lost, LOST_TS, row), table_get(lost, LOST_DUR, row)))
            write_row(export, table_get(cpus, CPU_MACHINE_ID, (uint32_t)table_get(lost, LOST_UCPU, row)),
                      &exported_lost_spans, row);
    }
    for (uint32_t row = 0; row < stats->row_count; row++) {
        if (table_get(stats, STATS_VALUE, row) > 0)
            write_row(export, table_get(stats, STATS_MACHINE_ID, row), &exported_stats, row);
    }
}

/* Loading gives a machine's first file to whatever names none, so that must be the one that ended last. */
static void write_files(struct perfetto_export *export, void *state)
{
    const struct table *files = store_table(export->store, TABLE_TRACE_FILE);
    uint32_t **order = state;
    *order = table_order(files, FILE_END_TS);
    for (uint32_t i = files->row_count; i-- > 0;)
        write_file(export, (*order)[i]);
}

static void release_order(void *state)
{
    free(*(uint32_t **)state);
}

/* Whoever gets the file must learn of this too. */
static void write_early_events(struct perfetto_export *export)
{
    uint32_t count = cut_count_early_events(export->cut);
    if (count == 0)
        return;
    char message[128];
    snprintf(message, sizeof(message), "%s: %" PRIu32, EARLY_EVENTS_DESCRIPTION, count);
    const char *const texts[] = {"export_events_before_zero", "data_loss", "trace", NULL,
                                 EARLY_EVENTS_DESCRIPTION,    message};
    struct own_row row = perfetto_begin_row(export, 0, &exported_stats);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        perfetto_put_cell(export, &exported_stats, i, texts[i] ? store_intern(export->store, texts[i]) : count);
    perfetto_end_row(export, row);
}

/* A context names only a pid. The state is the set of those that are kept. */
static void write_gpu_contexts(struct perfetto_export *export, void *state)
{
    const struct table *contexts = store_table(export->store, TABLE_GPU_CONTEXT);
    const struct table *processes = store_table(export->store, TABLE_PROCESS);
    for (uint32_t upid = 0; cut_has_process(export->cut) && upid < processes->row_count; upid++) {
        if (cut_keeps_process(export->cut, upid))
            map_put(state, (uint64_t)table_get(processes, PROCESS_PID, upid), 0, upid);
    }
    for (uint32_t row = 0; row < contexts->row_count; row++) {
        if (!cut_has_process(export->cut) ||
            map_get(state, (uint64_t)table_get(contexts, CONTEXT_PID, row), 0) != MAP_MISSING)
            write_row(export, 0, &exported_gpu_contexts, row);
    }
}

static void release_pids(void *state)
{
    map_free(state);
}

void perfetto_write_recording(struct perfetto_export *export)
{
    perfetto_run_part(export, sizeof(uint32_t *), write_files, release_order);
    const struct table *facts = store_table(export->store, TABLE_METADATA);
    string_id base_name = store_intern(export->store, BASE_TIME_FACT);
    for (uint32_t row = 0; row < facts->row_count; row++) {
        if (table_get(facts, METADATA_NAME, row) != base_name)
            write_row(export, table_get(facts, METADATA_MACHINE_ID, row), &exported_facts, row);
    }
    write_losses(export);
    write_early_events(export);
    perfetto_run_part(export, sizeof(struct map), write_gpu_contexts, release_pids);
}
