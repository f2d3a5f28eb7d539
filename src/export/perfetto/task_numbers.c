/*
 * The pids and tids that tasks are written under. To Perfetto a number is one task until a kernel event ends it, and
 * a process's pid is its main thread's tid. So the first to have a number keeps it, and the others get spare ones.
 */
#include "base/map.h"
#include "export/perfetto/frame.h"

/* The kernel's PID_MAX_LIMIT. */
enum { FIRST_SPARE_NUMBER = 1 << 22 };

struct numbering {
    const struct table *processes, *threads;
    struct map taken;       /* by machine and number */
    uint32_t *main_threads; /* by upid */
    int32_t next_spare;
};

/* Leaves the task without a number if it cannot have this one. */
static void claim(struct numbering *self, struct written_task *task, int64_t machine, int64_t number)
{
    if (task->number || number <= 0 || number > INT32_MAX ||
        map_get(&self->taken, (uint64_t)machine, (uint64_t)number) != MAP_MISSING)
        return;
    map_put(&self->taken, (uint64_t)machine, (uint64_t)number, 0);
    task->number = (int32_t)number;
}

static void claim_spare(struct numbering *self, struct written_task *task, int64_t machine)
{
    while (!task->number)
        claim(self, task, machine, self->next_spare++);
}

static void find_main_threads(struct numbering *self)
{
    self->main_threads = NEW_ARRAY(uint32_t, self->processes->row_count);
    for (uint32_t upid = 0; upid < self->processes->row_count; upid++)
        self->main_threads[upid] = NO_THREAD;
    for (uint32_t utid = self->threads->row_count; utid-- > 0;) {
        if (table_get(self->threads, THREAD_IS_MAIN_THREAD, utid) == 1)
            self->main_threads[table_get(self->threads, THREAD_UPID, utid)] = utid;
    }
}

static bool is_main_thread(const struct numbering *self, uint32_t utid)
{
    int64_t upid = table_get(self->threads, THREAD_UPID, utid);
    return upid != CELL_NULL && self->main_threads[upid] == utid;
}

/* The idle threads and their processes, which come first, keep their 0. */
static void number_tasks(struct perfetto_export *export, void *state)
{
    struct numbering *self = state;
    const struct table *processes = self->processes = store_table(export->store, TABLE_PROCESS);
    const struct table *threads = self->threads = store_table(export->store, TABLE_THREAD);
    uint32_t first = store_table(export->store, TABLE_MACHINE)->row_count;
    export->processes = NEW_ARRAY(struct written_task, processes->row_count);
    export->threads = NEW_ARRAY(struct written_task, threads->row_count);
    self->next_spare = FIRST_SPARE_NUMBER;
    find_main_threads(self);

    for (uint32_t upid = first; upid < processes->row_count; upid++)
        claim(self, &export->processes[upid], table_get(processes, PROCESS_MACHINE_ID, upid),
              table_get(processes, PROCESS_PID, upid));
    for (uint32_t utid = first; utid < threads->row_count; utid++) {
        if (!is_main_thread(self, utid))
            claim(self, &export->threads[utid], table_get(threads, THREAD_MACHINE_ID, utid),
                  table_get(threads, THREAD_TID, utid));
    }
    for (uint32_t upid = first; upid < processes->row_count; upid++) {
        claim_spare(self, &export->processes[upid], table_get(processes, PROCESS_MACHINE_ID, upid));
        if (self->main_threads[upid] != NO_THREAD)
            export->threads[self->main_threads[upid]].number = export->processes[upid].number;
    }
    for (uint32_t utid = first; utid < threads->row_count; utid++)
        claim_spare(self, &export->threads[utid], table_get(threads, THREAD_MACHINE_ID, utid));
}

static void release(void *state)
{
    struct numbering *self = state;
    map_free(&self->taken);
    free(self->main_threads);
}

void perfetto_number_tasks(struct perfetto_export *export)
{
    perfetto_run_part(export, sizeof(struct numbering), number_tasks, release);
}
