#include "analysis/window.h"

#include "analysis/scan.h"
#include "analysis/units.h"

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct window_part *)a)->start, ((const struct window_part *)b)->start);
}

static bool has_kernel_events(const struct table *files, uint32_t file)
{
    return table_get(files, FILE_KERNEL_START_TS, file) < table_get(files, FILE_KERNEL_END_TS, file);
}

/* Makes the window the union of the files, each from its `start_column` on, within [from, to]. */
static void cover_files(struct window *window, const struct table *files, unsigned start_column, int64_t from,
                        int64_t to)
{
    window->parts.count = 0;
    for (uint32_t file = 0; file < files->row_count; file++) {
        int64_t machine = table_get(files, FILE_MACHINE_ID, file), first = table_get(files, FILE_START_TS, file);
        if ((window->machine != ALL_MACHINES && machine != window->machine) || window->bystanders[file])
            continue;
        int64_t start = max_i64(max_i64(first, table_get(files, start_column, file)), from);
        int64_t end = min_i64(table_get(files, FILE_END_TS, file), to);
        if (table_get(files, FILE_PROFILED_START_TS, file) != CELL_NULL) {
            start = max_i64(start, table_get(files, FILE_PROFILED_START_TS, file));
            end = min_i64(end, table_get(files, FILE_PROFILED_END_TS, file));
        }
        if (window->follows_kernel[machine] && has_kernel_events(files, file)) {
            start = max_i64(start, table_get(files, FILE_KERNEL_START_TS, file));
            end = min_i64(end, table_get(files, FILE_KERNEL_END_TS, file));
        }
        if (first != CELL_NULL && start <= end)
            vector_push(&window->parts, (struct window_part){start, end});
    }
    vector_sort(&window->parts, compare_starts);

    size_t count = 0;
    window->start = window->end = window->parts.count ? window->parts.items[0].start : from;
    window->ns = 0;
    vector_each(part, &window->parts) {
        if (count == 0 || part->start > window->end) {
            window->end = part->start;
            window->parts.items[count++] = (struct window_part){part->start, part->end, window->ns};
        }
        int64_t end = max_i64(window->end, part->end);
        window->ns += end - window->end;
        window->end = window->parts.items[count - 1].end = end;
    }
    window->parts.count = count;
}

static void cover_range(struct window *window, const struct table *files)
{
    cover_files(window, files, FILE_START_TS, window->from, window->to);
    int64_t recorded_ns = window->ns;
    cover_files(window, files, FILE_COMPLETE_TS, window->from, window->to);
    window->incomplete_ns = recorded_ns - window->ns;
    window->last_instant = window->end - (window->end == window->to && window->to < window->trace_end);
}

static bool parse_time(const char *text, int64_t trace_start, int64_t *ts)
{
    if (*text == '@')
        return parse_duration(text + 1, ts);
    int64_t offset;
    if (*text == '-' || !parse_duration(text, &offset))
        return false;
    *ts = time_after(trace_start, offset);
    return true;
}

bool window_parse_range(const char *from, const char *to, int64_t trace_start, int64_t times[2], struct error *error)
{
    const char *texts[] = {from, to};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i] && !parse_time(texts[i], trace_start, &times[i]))
            return error_set(error, "'%.100s' is not an offset like 1.5s or 200ms, or a timestamp like @4394.25s",
                             texts[i]);
    }
    return true;
}

bool window_add_trace_range(struct error *error, int64_t start, int64_t end)
{
    struct error cause = *error;
    return error_set(error, "%s; the trace lasts %s, from %s to %s", cause.message,
                     show_duration(time_between(start, end)).text, show_timestamp(start).text,
                     show_timestamp(end).text);
}

static bool narrow(struct window *window, const struct table *files, const char *from_text, const char *to_text,
                   int64_t start, int64_t end, struct error *error)
{
    int64_t times[] = {start, end};
    if (!window_parse_range(from_text, to_text, start, times, error))
        return false;
    /* The last bound keeps every length within 64 bits. */
    int64_t from = max_i64(times[0], start), to = min_i64(min_i64(times[1], end), time_after(from, INT64_MAX));

    window->from = from;
    window->to = to;
    cover_range(window, files);
    int64_t recorded_ns = window->ns + window->incomplete_ns;
    if (window->ns > 0 || (!from_text && !to_text))
        return true;
    if (recorded_ns == 0) {
        cover_files(window, files, FILE_START_TS, start, min_i64(end, time_after(start, INT64_MAX)));
        if (window->start == start && window->end == end)
            return error_set(error, "the range holds no recorded time");
        return error_set(error, "the range holds none of the %s, from %s to %s",
                         window->follows_kernel[0] ? "kernel's record" : "profiled time",
                         show_timestamp(window->start).text, show_timestamp(window->end).text);
    }
    cover_files(window, files, FILE_COMPLETE_TS, from, end);
    return error_set(error, "the range ends before %s, where every CPU's record has begun",
                     show_timestamp(window->start).text);
}

/* A few kernel events, such as changes of frequency, do not show when the kernel was being recorded. */
static bool *find_kernel_work(struct store *store)
{
    const struct table *files = store_table(store, TABLE_TRACE_FILE), *gpus = store_table(store, TABLE_GPU);
    uint32_t missing = store_table(store, TABLE_MACHINE)->row_count;
    bool *has_work = NEW_ARRAY(bool, missing + 1);
    for (uint32_t file = 0; store_table(store, TABLE_SCHED)->row_count && file < files->row_count; file++) {
        bool *has = &has_work[table_get(files, FILE_MACHINE_ID, file)];
        if (table_get(files, FILE_SCHED_END_TS, file) != CELL_NULL) {
            missing -= !*has;
            *has = true;
        }
    }
    struct scan scan = {store_table(store, TABLE_GPU_JOB), 3, {JOB_SUBMIT_TS, JOB_SIGNAL_TS, JOB_UGPU}};
    while (missing && scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (scan.cells[0][i] == CELL_NULL && scan.cells[1][i] == CELL_NULL)
                continue;
            bool *has = &has_work[table_get(gpus, GPU_MACHINE_ID, (uint32_t)scan.cells[2][i])];
            missing -= !*has;
            *has = true;
        }
    }
    return has_work;
}

/* A program's own trace may last longer than the kernel's jobs were recorded, and the GPU was not idle meanwhile. */
static bool *find_bystanders(struct store *store)
{
    const struct table *files = store_table(store, TABLE_TRACE_FILE);
    bool *bystanders = NEW_ARRAY(bool, files->row_count + 1);
    if (files->row_count < 2)
        return bystanders;
    bool *has_jobs = NEW_ARRAY(bool, store_table(store, TABLE_MACHINE)->row_count);
    for (uint32_t file = 0; file < files->row_count; file++)
        bystanders[file] = table_get(files, FILE_KERNEL_START_TS, file) == CELL_NULL &&
                           table_get(files, FILE_PROFILED_START_TS, file) == CELL_NULL;
    string_id job_type = store_intern(store, "gpu_job");
    struct scan scan = {store_table(store, TABLE_TRACK), 3, {TRACK_UGPU, TRACK_TRACE_FILE_ID, TRACK_TYPE}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (scan.cells[0][i] == CELL_NULL || scan.cells[1][i] == CELL_NULL)
                continue;
            uint32_t file = (uint32_t)scan.cells[1][i];
            bystanders[file] = false;
            has_jobs[table_get(files, FILE_MACHINE_ID, file)] |=
                scan.cells[2][i] == job_type && has_kernel_events(files, file);
        }
    }
    for (uint32_t file = 0; file < files->row_count; file++)
        bystanders[file] &= has_jobs[table_get(files, FILE_MACHINE_ID, file)];
    free(has_jobs);
    return bystanders;
}

/* By file: the bystanders, and kernel files without jobs on a machine where another file has them. */
static bool *find_blind_to_jobs(struct store *store, const bool *bystanders)
{
    const struct table *files = store_table(store, TABLE_TRACE_FILE);
    bool *blind = NEW_ARRAY(bool, files->row_count + 1);
    if (files->row_count < 2)
        return blind;
    for (uint32_t file = 0; file < files->row_count; file++)
        blind[file] = table_get(files, FILE_KERNEL_START_TS, file) != CELL_NULL &&
                      table_get(files, FILE_HAS_JOB_EVENTS, file) == CELL_NULL &&
                      table_get(files, FILE_PROFILED_START_TS, file) == CELL_NULL;
    bool *has_jobs = NEW_ARRAY(bool, store_table(store, TABLE_MACHINE)->row_count);
    string_id job_type = store_intern(store, "gpu_job"), stage_type = store_intern(store, "gpu_render_stage");
    struct scan scan = {store_table(store, TABLE_TRACK), 2, {TRACK_TRACE_FILE_ID, TRACK_TYPE}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (!is_row_of(files, scan.cells[0][i]) || (scan.cells[1][i] != job_type && scan.cells[1][i] != stage_type))
                continue;
            uint32_t file = (uint32_t)scan.cells[0][i];
            blind[file] = false;
            has_jobs[table_get(files, FILE_MACHINE_ID, file)] = true;
        }
    }
    for (uint32_t file = 0; file < files->row_count; file++)
        blind[file] = bystanders[file] || (blind[file] && has_jobs[table_get(files, FILE_MACHINE_ID, file)]);
    free(has_jobs);
    return blind;
}

bool window_init(struct window *window, struct store *store, const char *from, const char *to, struct error *error)
{
    const struct table *bounds = store_table(store, TABLE_TRACE_BOUNDS);
    bool has_events = bounds->row_count && table_get(bounds, BOUNDS_START_TS, 0) != CELL_NULL;
    int64_t start = has_events ? table_get(bounds, BOUNDS_START_TS, 0) : 0;
    int64_t end = has_events ? table_get(bounds, BOUNDS_END_TS, 0) : 0;
    *window = (struct window){.trace_end = end, .machine = ALL_MACHINES, .follows_kernel = find_kernel_work(store)};
    window->bystanders = find_bystanders(store);
    window->blind_to_jobs = find_blind_to_jobs(store, window->bystanders);
    return narrow(window, store_table(store, TABLE_TRACE_FILE), from, to, start, end, error) ||
           window_add_trace_range(error, start, end);
}

static void init_part(struct window *window, const struct window *all, struct store *store, uint32_t machine,
                      bool *left_out)
{
    *window = (struct window){.from = all->from,
                              .to = all->to,
                              .trace_end = all->trace_end,
                              .machine = machine,
                              .follows_kernel = all->follows_kernel,
                              .bystanders = left_out};
    cover_range(window, store_table(store, TABLE_TRACE_FILE));
}

void window_init_machine(struct window *window, const struct window *all, struct store *store, uint32_t machine)
{
    init_part(window, all, store, machine, all->bystanders);
}

void window_init_jobs(struct window *window, const struct window *all, struct store *store, uint32_t machine)
{
    init_part(window, all, store, machine, all->blind_to_jobs);
}

void window_free(struct window *window)
{
    if (window->machine == ALL_MACHINES) {
        free(window->follows_kernel);
        free(window->bystanders);
        free(window->blind_to_jobs);
    }
    window->follows_kernel = window->bystanders = window->blind_to_jobs = NULL;
    vector_free(&window->parts);
}

/* The last part that starts at or before `ts`, or NULL. */
static const struct window_part *part_at(const struct window *window, int64_t ts)
{
    size_t begun = vector_count_up_to(&window->parts, ts);
    return begun ? &window->parts.items[begun - 1] : NULL;
}

bool window_parts_contain(const struct window *window, int64_t ts)
{
    const struct window_part *part = part_at(window, ts);
    return part && ts <= min_i64(part->end, window->last_instant);
}

int64_t window_unbroken_until(const struct window *window, int64_t ts)
{
    const struct window_part *part = part_at(window, ts);
    return part && ts <= part->end ? part->end : INT64_MIN;
}

int64_t window_ns_before(const struct window *window, int64_t ts)
{
    const struct window_part *part = part_at(window, ts);
    return part ? part->ns_before + (min_i64(ts, part->end) - part->start) : 0;
}
