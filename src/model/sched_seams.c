#include "model/sched_seams.h"

#include "model/thread_state.h"
#include "model/threads.h"

void sched_seams_change_file(struct sched_seams *seams, struct machine *machine, int64_t ts)
{
    seams->file_plus_1 = machine->file + 1;
    if (*vector_at(&seams->is_listed, machine->file))
        return;
    seams->is_listed.items[machine->file] = true;
    vector_push(&seams->files, machine->file);
    if (seams->files.count == 1)
        return;
    vector_push(&seams->first_changes, machine->store->tables[TABLE_STATE_CHANGE].row_count);
    thread_state_note(machine->store, ts, CHANGE_NONE, threads_idle(machine->threads), CELL_NULL, CELL_NULL);
}

void sched_seams_note_handover(struct sched_seams *seams, struct store *store, uint32_t row, bool names_thread)
{
    const struct table *sched = &store->tables[TABLE_SCHED];
    vector_push(&seams->handovers, {row, names_thread ? store->tables[TABLE_STATE_CHANGE].row_count : NO_ID});
    if (names_thread)
        thread_state_note(store, table_get(sched, SCHED_TS, row) + table_get(sched, SCHED_DUR, row), CHANGE_NONE,
                          (uint32_t)table_get(sched, SCHED_UTID, row), table_get(sched, SCHED_END_STATE, row),
                          CELL_NULL);
}

static void break_rows(const struct sched_seams *seams, struct store *store)
{
    struct table *sched = &store->tables[TABLE_SCHED], *changes = &store->tables[TABLE_STATE_CHANGE];
    vector_each(handover, &seams->handovers) {
        int64_t ts = table_get(sched, SCHED_TS, handover->row), dur = table_get(sched, SCHED_DUR, handover->row);
        if (seams_before(&seams->seams, ts) == seams_before(&seams->seams, ts + dur))
            continue;
        table_set(sched, SCHED_DUR, handover->row, -1);
        table_set(sched, SCHED_END_STATE, handover->row, CELL_NULL);
        if (handover->change != NO_ID)
            table_set(changes, CHANGE_KIND, handover->change, CHANGE_LEFT_CPU);
    }
    vector_each(change, &seams->first_changes) {
        size_t before = seams_before(&seams->seams, table_get(changes, CHANGE_TS, *change));
        if (before) {
            table_set(changes, CHANGE_KIND, *change, CHANGE_RECORD_RESUMED);
            table_set(changes, CHANGE_VALUE, *change, seams->seams.items[before - 1].to);
        }
    }
}

void sched_seams_finish(struct sched_seams *seams, struct store *store)
{
    seams_find(&seams->seams, store, seams->files.items, seams->files.count);
    break_rows(seams, store);

    struct table *files = &store->tables[TABLE_TRACE_FILE];
    int64_t last_ts = INT64_MIN;
    vector_each(file, &seams->files)
        last_ts = max_i64(last_ts, table_get(files, FILE_KERNEL_END_TS, *file));
    vector_each(file, &seams->files) {
        if (seams->files.count == 1 && table_get(files, FILE_SCHED_END_TS, *file) != CELL_NULL)
            continue; /* An export has brought it along. */
        size_t next = seams_before(&seams->seams, table_get(files, FILE_KERNEL_START_TS, *file));
        table_set(files, FILE_SCHED_END_TS, *file, next < seams->seams.count ? seams->seams.items[next].from : last_ts);
    }
}

void sched_seams_free(struct sched_seams *seams)
{
    vector_free(&seams->is_listed);
    vector_free(&seams->files);
    vector_free(&seams->first_changes);
    vector_free(&seams->handovers);
    vector_free(&seams->seams);
}
