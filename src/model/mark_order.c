#include "model/mark_order.h"

#include "base/cleanup.h"
#include "base/pipeline.h"
#include "base/prefetch.h"
#include "model/slice_marks.h"
#include "model/ties.h"

/* One thread's. */
struct sorter {
    struct window_rows marks;
    struct ties ties;
};

struct task {
    size_t window;
    const int64_t *paired_ranks;
    bool is_done; /* or else it needs the ranks */
    VECTOR(struct ordered_mark) marks;
    VECTOR(struct thread_clocks) clocks;
};

struct ordering {
    struct slices *slices;
    const struct slice_ids *ids;
    struct workers *workers;
    marks_taker *take;
    void *context;

    struct table_windows windows;
    size_t windows_given;
    VECTOR(struct sorter) sorters; /* by worker */
    struct pair_ranking ranking;
};

static bool next_window(void *context, void *slot)
{
    struct ordering *self = context;
    struct task *task = slot;
    task->window = self->windows_given++;
    task->paired_ranks = self->ranking.ranks;
    return task->window < self->windows.count;
}

WITH_AVX2_CLONE static void copy_marks(const struct window_rows *rows, const struct slice_ids *ids,
                                       struct ordered_mark *restrict marks)
{
    for (size_t i = 0; i < rows->ids.count; i++) {
        uint32_t at = rows->order[i];
        prefetch_ahead_of_writes(&marks[i]);
        marks[i] = (struct ordered_mark){
            .ts = window_column(rows, MARK_TS)[at],
            .dur = window_column(rows, MARK_DUR)[at],
            .arg_set = window_column(rows, MARK_ARG_SET)[at],
            .track = (uint32_t)window_column(rows, MARK_TRACK)[at],
            .name = (string_id)window_column(rows, MARK_NAME)[at],
            .category = (string_id)window_column(rows, MARK_CATEGORY)[at],
            .id_slot = slice_ids_slot(ids, rows->ids.items[at]),
        };
    }
}

static void copy_clocks(const struct window_rows *rows, struct thread_clocks *restrict clocks)
{
    for (size_t i = 0; i < rows->ids.count; i++) {
        uint32_t at = rows->order[i];
        clocks[i] = (struct thread_clocks){
            window_column(rows, MARK_THREAD_TS)[at], window_column(rows, MARK_THREAD_DUR)[at],
            window_column(rows, MARK_INSTRUCTIONS)[at], window_column(rows, MARK_INSTRUCTION_DELTA)[at]};
    }
}

static void sort_window(void *context, void *slot, unsigned worker)
{
    const struct ordering *self = context;
    struct task *task = slot;
    struct sorter *sorter = &self->sorters.items[worker];
    bool has_clocks = self->slices->has_thread_clocks;
    table_window_load(&self->windows, task->window, self->slices->marks.column_count, &sorter->marks);
    task->is_done = ties_settle(&sorter->ties, &sorter->marks, task->paired_ranks);
    if (!task->is_done)
        return;
    size_t count = sorter->marks.ids.count;
    task->marks.count = 0;
    vector_reserve(&task->marks, count);
    task->marks.count = count;
    copy_marks(&sorter->marks, self->ids, task->marks.items);
    if (has_clocks) {
        vector_reserve(&task->clocks, count);
        copy_clocks(&sorter->marks, task->clocks.items);
    }
}

static bool take_window(void *context, void *slot)
{
    struct ordering *self = context;
    struct task *task = slot;
    if (!task->is_done) {
        if (!self->ranking.ranks)
            pair_ranking_make(&self->ranking, &self->windows, task->window);
        task->paired_ranks = self->ranking.ranks;
        sort_window(self, task, 0); /* The pool's owner is its worker 0. */
    }
    table_window_release(&self->windows, task->window);
    self->take(self->context, task->marks.items, task->clocks.items, task->marks.count);
    return true;
}

static void release_task(void *slot)
{
    struct task *task = slot;
    vector_free(&task->marks);
    vector_free(&task->clocks);
}

static void run(void *context)
{
    static const struct pipeline pipeline = {sizeof(struct task), next_window, sort_window, take_window, release_task};
    struct ordering *self = context;
    (void)vector_at(&self->sorters, workers_count(self->workers) - 1);
    table_windows_plan(&self->windows, &self->slices->marks, MARK_TS, self->workers);
    pipeline_run(&pipeline, self, self->workers);
}

static void free_ordering(void *context)
{
    struct ordering *self = context;
    workers_free(self->workers);
    vector_each(sorter, &self->sorters) {
        window_rows_free(&sorter->marks);
        ties_free(&sorter->ties);
    }
    vector_free(&self->sorters);
    pair_ranking_free(&self->ranking);
    table_windows_free(&self->windows);
    table_clear(&self->slices->marks);
}

void take_marks_in_order(struct slices *slices, const struct slice_ids *ids, marks_taker *take, void *context)
{
    struct ordering self = {slices, ids, table_windows_workers(&slices->marks, slices->store->threads), take, context};
    with_cleanup(run, free_ordering, &self);
}
