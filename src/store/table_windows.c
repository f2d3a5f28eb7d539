#include "store/table_windows.h"

#include "base/cleanup.h"
#include "base/pipeline.h"
#include "base/sort.h"
#include "store/table_blocks.h"

/* A window is about this many samples, of one row in so many. */
enum { WINDOW_SAMPLES = 16, SAMPLE_STEP = 251 };
enum { STRETCH_ROWS = 64 * BLOCK_ROWS };

/* Consecutive rows of one block and one window. Traces come in long runs. */
struct row_run {
    uint32_t first, count, window;
};

struct row_runs {
    VECTOR(struct row_run) all;
};

static void choose_starts(struct table_windows *windows)
{
    size_t count = windows->table->row_count / SAMPLE_STEP;
    vector_reserve(&windows->starts, count / WINDOW_SAMPLES);
    int64_t *samples = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        samples[i] = table_get(windows->table, windows->column, (uint32_t)(i * SAMPLE_STEP));
    uint32_t *order = sort_indexes(samples, count);
    for (size_t i = WINDOW_SAMPLES; i < count; i += WINDOW_SAMPLES) {
        if (samples[order[i]] > samples[order[i - WINDOW_SAMPLES]])
            vector_push(&windows->starts, samples[order[i]]);
    }
    free(order);
    free(samples);
    windows->count = windows->starts.count + 1;
}

static uint32_t window_of(const struct table_windows *windows, int64_t cell)
{
    size_t low = 0;
    for (size_t left = windows->count; left > 1; left -= left / 2)
        low += windows->starts.items[low + left / 2 - 1] <= cell ? left / 2 : 0;
    return (uint32_t)low;
}

static void find_runs(void *context, size_t stretch, unsigned worker)
{
    (void)worker;
    const struct table_windows *windows = context;
    uint64_t end = min_u64((stretch + 1) * STRETCH_ROWS, windows->table->row_count);
    for (uint32_t first = (uint32_t)(stretch * STRETCH_ROWS); first < end; first += BLOCK_ROWS) {
        int64_t cells[BLOCK_ROWS];
        uint32_t count = (uint32_t)table_read(windows->table, windows->column, first, BLOCK_ROWS, cells);
        for (uint32_t from = 0, to = 0; from < count; from = to) {
            uint32_t window = window_of(windows, cells[from]);
            uint64_t least = (uint64_t)(window ? windows->starts.items[window - 1] : INT64_MIN);
            uint64_t most = (uint64_t)(window < windows->starts.count ? windows->starts.items[window] - 1 : INT64_MAX);
            while (to < count && (uint64_t)cells[to] - least <= most - least)
                to++;
            vector_push(&windows->found.items[stretch].all, {first + from, to - from, window});
        }
    }
}

static void group_runs(struct table_windows *windows)
{
    (void)vector_at(&windows->run_ends, windows->count - 1);
    uint32_t *ends = windows->run_ends.items, total = 0;
    vector_each(stretch, &windows->found) {
        vector_each(run, &stretch->all)
            ends[run->window]++;
    }
    for (size_t window = 0; window < windows->count; window++) {
        total += ends[window];
        ends[window] = total - ends[window];
    }
    vector_reserve(&windows->runs, total);
    windows->runs.count = total;
    vector_each(stretch, &windows->found) {
        vector_each(run, &stretch->all)
            windows->runs.items[ends[run->window]++] = *run;
        vector_free(&stretch->all);
    }
}

void table_windows_plan(struct table_windows *windows, struct table *table, unsigned column, struct workers *workers)
{
    *windows = (struct table_windows){table, column};
    if (table->row_count == 0)
        return;
    choose_starts(windows);
    (void)vector_at(&windows->released_by_block, (table->row_count - 1) / BLOCK_ROWS);
    (void)vector_at(&windows->found, (table->row_count - 1) / STRETCH_ROWS);
    workers_for_each(workers, windows->found.count, find_runs, windows);
    group_runs(windows);
}

void table_windows_free(struct table_windows *windows)
{
    vector_each(stretch, &windows->found)
        vector_free(&stretch->all);
    vector_free(&windows->found);
    vector_free(&windows->starts);
    vector_free(&windows->runs);
    vector_free(&windows->run_ends);
    vector_free(&windows->released_by_block);
}

static const struct row_run *first_run(const struct table_windows *windows, size_t window)
{
    return windows->runs.items + (window ? windows->run_ends.items[window - 1] : 0);
}

void table_window_load(const struct table_windows *windows, size_t window, unsigned column_count,
                       struct window_rows *rows)
{
    const struct row_run *first = first_run(windows, window), *end = first_run(windows, window + 1);
    size_t count = 0;
    for (const struct row_run *run = first; run < end; run++)
        count += run->count;
    rows->ids.count = 0;
    vector_reserve(&rows->ids, count + 1);
    vector_reserve(&rows->cells, count * column_count + 1);
    for (const struct row_run *run = first; run < end; run++) {
        uint32_t *ids = rows->ids.items + rows->ids.count;
        for (uint32_t i = 0, row = run->first, size = run->count; i < size; i++)
            ids[i] = row + i;
        int64_t *cells = rows->cells.items + rows->ids.count;
        for (unsigned column = 0; column < column_count; column++, cells += count) {
            if (run->count == 1)
                *cells = table_get(windows->table, column, run->first);
            else
                table_read(windows->table, column, run->first, run->count, cells);
        }
        rows->ids.count += run->count;
    }
    free(rows->order);
    rows->order = NULL;
    rows->order = sort_indexes(window_column(rows, windows->column), count);
}

void window_rows_free(struct window_rows *rows)
{
    vector_free(&rows->ids);
    vector_free(&rows->cells);
    free(rows->order);
    rows->order = NULL;
}

void table_window_release(struct table_windows *windows, size_t window)
{
    for (const struct row_run *run = first_run(windows, window); run < first_run(windows, window + 1); run++) {
        uint16_t *released = &windows->released_by_block.items[run->first / BLOCK_ROWS];
        *released = (uint16_t)(*released + run->count);
        if (*released == BLOCK_ROWS)
            table_forget_block(windows->table, run->first);
    }
}

struct workers *table_windows_workers(const struct table *table, unsigned threads)
{
    return workers_new(
        (unsigned)min_u64(threads_wanted(threads), table->row_count / (WINDOW_SAMPLES * SAMPLE_STEP) + 1));
}

struct sorting {
    struct table_windows windows;
    struct table unsorted, *sorted;
    unsigned column;
    struct workers *workers;
    size_t windows_given;
};

struct sort_task {
    size_t window;
    struct window_rows rows;
    VECTOR(int64_t) cells; /* like those of `rows`, but in order */
};

static bool next_window(void *context, void *slot)
{
    struct sorting *sorting = context;
    ((struct sort_task *)slot)->window = sorting->windows_given;
    return sorting->windows_given++ < sorting->windows.count;
}

static void sort_window(void *context, void *slot, unsigned worker)
{
    (void)worker;
    const struct sorting *sorting = context;
    struct sort_task *task = slot;
    unsigned column_count = sorting->unsorted.column_count;
    table_window_load(&sorting->windows, task->window, column_count, &task->rows);
    size_t count = task->rows.ids.count;
    vector_reserve(&task->cells, count * column_count + 1);
    for (unsigned column = 0; column < column_count; column++) {
        const int64_t *cells = window_column(&task->rows, column);
        int64_t *sorted = task->cells.items + column * count;
        for (size_t i = 0; i < count; i++)
            sorted[i] = cells[task->rows.order[i]];
    }
}

static bool append_window(void *context, void *slot)
{
    struct sorting *sorting = context;
    const struct sort_task *task = slot;
    table_window_release(&sorting->windows, task->window);
    table_append_columns(sorting->sorted, task->cells.items, task->rows.ids.count);
    return true;
}

static void release_task(void *slot)
{
    struct sort_task *task = slot;
    window_rows_free(&task->rows);
    vector_free(&task->cells);
}

static void run_sorting(void *context)
{
    static const struct pipeline pipeline = {sizeof(struct sort_task), next_window, sort_window, append_window,
                                             release_task};
    struct sorting *sorting = context;
    table_windows_plan(&sorting->windows, &sorting->unsorted, sorting->column, sorting->workers);
    pipeline_run(&pipeline, sorting, sorting->workers);
}

static void free_sorting(void *context)
{
    struct sorting *sorting = context;
    workers_free(sorting->workers);
    table_windows_free(&sorting->windows);
    table_clear(&sorting->unsorted);
}

void table_sort_by_windows(struct table *table, unsigned column, unsigned threads)
{
    if (table_is_sorted(table, column))
        return;
    struct sorting sorting = {
        .unsorted = *table, .sorted = table, .column = column, .workers = table_windows_workers(table, threads)};
    *table = (struct table){.column_count = table->column_count};
    with_cleanup(run_sorting, free_sorting, &sorting);
}
