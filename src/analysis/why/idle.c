/* Walks each GPU's gaps. Every moment of one goes to the cause that is nearest to the hardware. */
#include "analysis/why/idle.h"

#include "analysis/why/backlog.h"

struct walk {
    struct idle *idle;
    struct backlogs *backlogs;
    struct job_index *index;
    const struct table *jobs;
    const struct backlog *backlog;
    struct idle_gpu *gpu;
    struct map operator_of_name;
    struct idle_gap gap;
    int64_t utid;  /* the thread that the gap waits for */
    bool is_shown; /* when the next job was submitted */
    const struct host_thread *thread;
};

static int64_t cell_of(const struct walk *walk, unsigned column, int64_t job)
{
    return job == UNKNOWN ? UNKNOWN : table_get(walk->jobs, column, (uint32_t)job);
}

static const char *events_that_show_waits(const struct walk *walk, int64_t job)
{
    struct str driver = store_text(walk->idle->store, cell_of(walk, JOB_DRIVER, job));
    if (walk->backlog->has_streams)
        return "all work on the GPU: launched jobs waited with none in sight, as when a profiler drops kernels";
    if (str_equal(driver, STR("kgsl")))
        return "kgsl:syncpoint_*";
    if (str_equal(driver, STR("i915")))
        return "i915:i915_request_submit";
    if (cell_of(walk, JOB_SUBMIT_TS, job) == CELL_NULL && cell_of(walk, JOB_TS, job) != CELL_NULL)
        return "the kernel driver's job events";
    return "the scheduler's dependency events, such as gpu_scheduler:*";
}

static void name_blocker(const struct walk *walk, struct part *part, int64_t job)
{
    uint32_t blocker = map_get(&walk->backlogs->blocker_of_job, (uint64_t)job, 0);
    uint32_t hold = map_get(&walk->backlogs->hold_of_job, (uint64_t)job, 0);
    struct store *store = walk->idle->store;
    if (blocker != MAP_MISSING)
        part->other_job = blocker;
    if (hold != MAP_MISSING)
        part->detail = text_or_null(store, table_get(store_table(store, TABLE_GPU_JOB_HOLD), HOLD_KIND, hold));
}

/* Each find_ function shortens the part to where its answer holds, and returns whether it found the cause. */

static bool find_in(const span_list *spans, enum cause cause, struct part *part)
{
    const struct span *span = spans_at(spans, part->start, &part->end);
    if (span) {
        part->cause = cause;
        part->job = span->id;
    }
    return span != NULL;
}

static bool find_sync(const struct walk *walk, struct part *part)
{
    const struct span *call = spans_at(&walk->thread->syncs, part->start, &part->end);
    const struct span *wait = spans_at(&walk->thread->waits, part->start, &part->end);
    if (!call && !wait)
        return false;
    part->cause = CAUSE_SYNCHRONISING;
    part->slice = call ? call->id : UNKNOWN;
    part->other_job = wait ? wait->id : UNKNOWN;
    return true;
}

/* A blocking copy is queued when its call begins, and the wait for it is the call's. */
static bool find_blocking_launch(const struct walk *walk, struct part *part)
{
    const struct span *call = spans_at(&walk->thread->syncs, part->start, &part->end);
    return call && call->id == cell_of(walk, JOB_LAUNCH_SLICE_ID, walk->gap.next_job) && find_sync(walk, part);
}

/* Streams show no ready times, so the job that does start next is better evidence than one that might have. */
static bool find_next_launch(const struct walk *walk, struct part *part)
{
    int64_t queued = cell_of(walk, JOB_QUEUED_TS, part->job);
    if (cell_of(walk, JOB_LAUNCH_SLICE_ID, part->job) == CELL_NULL || !walk->backlog->has_streams ||
        queued == CELL_NULL)
        return false;
    if (part->start < queued) {
        part->end = min_i64(part->end, queued);
        return false;
    }
    vector_each(stage, &walk->index->lives[0].stages) {
        if (stage->end <= part->start)
            continue;
        if (stage->cause != CAUSE_LAUNCH_OVERHEAD && stage->cause != CAUSE_DEPENDENCY && stage->cause != CAUSE_UNKNOWN)
            break;
        part->end = min_i64(part->end, stage->end);
        part->cause = stage->cause;
        part->other_job = stage->other_job;
        part->slice = stage->cause == CAUSE_DEPENDENCY ? UNKNOWN : cell_of(walk, JOB_LAUNCH_SLICE_ID, part->job);
        part->detail = stage->cause == CAUSE_UNKNOWN ? events_that_show_waits(walk, part->job) : NULL;
        return true;
    }
    return false;
}

static bool find_waiting_job(const struct walk *walk, struct part *part)
{
    const struct backlog *backlog = walk->backlog;
    if (find_in(&backlog->untimed, CAUSE_UNKNOWN, part)) {
        part->detail = "the events of a job that has no start or end in the trace";
    } else if (find_in(&backlog->ready, CAUSE_LAUNCH_OVERHEAD, part)) {
        part->slice = cell_of(walk, JOB_LAUNCH_SLICE_ID, part->job);
    } else if (find_in(&backlog->held, CAUSE_DEPENDENCY, part)) {
        name_blocker(walk, part, part->job);
    } else if (find_in(&backlog->unclear, CAUSE_UNKNOWN, part)) {
        part->detail = events_that_show_waits(walk, part->job);
    } else {
        return false;
    }
    part->utid = cell_of(walk, JOB_UTID, part->job);
    return true;
}

static struct part part_at(const struct walk *walk, int64_t ts)
{
    struct part part = part_of(CAUSE_NOTHING_SUBMITTED, ts, walk->gap.end, 0);
    part.job = walk->gap.next_job;
    part.utid = walk->utid;
    const struct span *other = spans_at(&walk->backlog->others, ts, &part.end);
    if (other) {
        part.cause = CAUSE_ENGINE_BUSY;
        part.other_job = other->id;
    } else if (find_blocking_launch(walk, &part) || find_next_launch(walk, &part) || find_waiting_job(walk, &part)) {
        return part;
    } else if (!walk->is_shown) {
        part.cause = CAUSE_UNKNOWN;
        part.detail = walk->backlog->has_streams ? "the calls that launched the jobs" : "the submissions of the jobs";
    } else if (part.job != UNKNOWN && ts >= cell_of(walk, JOB_TS, part.job)) {
        part.cause = CAUSE_UNKNOWN;
        part.detail = "the work that preempted a job";
    } else if (!find_sync(walk, &part)) {
        part.slice = hosts_operator_at(job_hosts(walk->index), walk->thread, ts, &part.end);
    }
    return part;
}

static void charge_operator(struct walk *walk, int64_t slice, int64_t ns)
{
    struct idle_gpu *gpu = walk->gpu;
    int64_t name =
        slice == UNKNOWN ? STRING_NONE : table_get(job_hosts(walk->index)->slices, SLICE_NAME, (uint32_t)slice);
    uint32_t index = map_get(&walk->operator_of_name, (uint64_t)name, 0);
    if (index == MAP_MISSING) {
        index = (uint32_t)gpu->operators.count;
        map_put(&walk->operator_of_name, (uint64_t)name, 0, index);
        vector_push(&gpu->operators, {text_or_null(walk->idle->store, name), .last_gap = UNKNOWN});
    }
    struct idle_operator *total = &gpu->operators.items[index];
    total->ns += ns;
    total->gaps += total->last_gap != gpu->gap_count;
    total->last_gap = gpu->gap_count;
    if (ns > total->slice_ns) {
        total->slice = slice;
        total->slice_ns = ns;
    }
    if (slice != UNKNOWN && ns > walk->gap.slice_ns) {
        walk->gap.slice = slice;
        walk->gap.slice_ns = ns;
    }
}

static bool is_hosts(enum cause cause)
{
    return cause == CAUSE_NOTHING_SUBMITTED || cause == CAUSE_SYNCHRONISING;
}

static void charge(struct walk *walk, struct part part)
{
    struct idle_gpu *gpu = walk->gpu;
    int64_t ns = time_between(part.start, part.end);
    walk->gap.ns[part.cause] += ns;
    gpu->ns[part.cause] += ns;
    gpu->idle_ns += ns;
    if (part.cause == CAUSE_UNKNOWN && ns > gpu->missing_ns) {
        gpu->missing_ns = ns;
        gpu->missing_events = part.detail;
    }
    if (gpu->has_streams && is_hosts(part.cause))
        charge_operator(walk, part.slice, ns);
    if (walk->idle->keeps_parts)
        vector_push(&walk->idle->parts, {gpu->ugpu, gpu->gap_count, part});
}

static bool continues(const struct part *a, const struct part *b)
{
    return a->cause == b->cause && a->job == b->job && a->other_job == b->other_job && a->slice == b->slice &&
           a->detail == b->detail;
}

static void keep_if_long(struct idle_gpu *gpu, const struct idle_gap *gap)
{
    size_t at = min_u64((uint64_t)gpu->gap_count++, IDLE_LONGEST_GAPS);
    int64_t ns = time_between(gap->start, gap->end);
    for (; at > 0 && time_between(gpu->longest[at - 1].start, gpu->longest[at - 1].end) < ns; at--) {
        if (at < IDLE_LONGEST_GAPS)
            gpu->longest[at] = gpu->longest[at - 1];
    }
    if (at < IDLE_LONGEST_GAPS)
        gpu->longest[at] = *gap;
}

static void divide_gap(struct walk *walk, int64_t start, int64_t end, int64_t last_job, int64_t next_job)
{
    walk->gap = (struct idle_gap){start, end, next_job, .slice = UNKNOWN};
    walk->utid = cell_of(walk, JOB_UTID, next_job == UNKNOWN ? last_job : next_job);
    walk->thread = hosts_thread(job_hosts(walk->index), walk->utid);
    walk->is_shown =
        next_job == UNKNOWN ? walk->backlog->shows_queueing : cell_of(walk, JOB_QUEUED_TS, next_job) != CELL_NULL;
    if (next_job != UNKNOWN && walk->backlog->has_streams)
        job_life_find(walk->index, (uint32_t)next_job, &walk->index->lives[0]);
    struct part part = part_at(walk, start);
    while (part.end < end) {
        struct part next = part_at(walk, part.end);
        if (continues(&part, &next)) {
            part.end = next.end;
        } else {
            charge(walk, part);
            part = next;
        }
    }
    charge(walk, part);
    keep_if_long(walk->gpu, &walk->gap);
}

static void walk_gaps(struct walk *walk, const struct window *window)
{
    const span_list *runs = &walk->backlog->runs;
    size_t next = 0;
    int64_t reach = INT64_MIN, last_job = UNKNOWN;
    vector_each(part, &window->parts) {
        for (int64_t ts = max_i64(reach, part->start); ts < part->end; ts = max_i64(ts, reach)) {
            const struct span *run = next < runs->count ? &runs->items[next] : NULL;
            if (!run || run->start > ts) {
                int64_t end = run ? min_i64(run->start, part->end) : part->end;
                divide_gap(walk, ts, end, last_job, run ? run->id : UNKNOWN);
                ts = end;
                continue;
            }
            reach = max_i64(reach, run->end);
            last_job = run->id;
            next++;
        }
    }
}

static int compare_operators(const void *left, const void *right)
{
    const struct idle_operator *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->slice, b->slice);
}

static void add_gpu(struct idle *idle, struct job_index *index, struct backlogs *backlogs, uint32_t ugpu,
                    const struct window *window)
{
    const struct backlog *backlog = &backlogs->gpus[ugpu];
    vector_push(&idle->gpus, {ugpu, backlog->has_streams, window->ns});
    struct idle_gpu *gpu = vector_last(&idle->gpus);
    struct walk walk = {idle, backlogs, index, index->jobs, backlog, gpu};
    walk_gaps(&walk, window);
    vector_sort(&gpu->operators, compare_operators);
    map_free(&walk.operator_of_name);
    if (!gpu->has_streams)
        return;
    vector_each(run, &backlog->runs)
        kernel_times_add(&gpu->kernels, idle->store, window, (uint32_t)run->id, run->start, run->end);
    kernel_times_finish(&gpu->kernels, window);
}

void idle_compute(struct idle *idle, struct explainer *explainer, const struct window *all, const struct owners *owners)
{
    struct store *store = idle->store = explainer->store;
    if (store_table(store, TABLE_GPU_JOB_RUN)->row_count == 0)
        return;
    struct backlogs backlogs = {0};
    backlogs_build(&backlogs, explainer_jobs(explainer), owners);
    for (uint32_t ugpu = 0; ugpu < backlogs.count; ugpu++) {
        if (backlogs.gpus[ugpu].runs.count == 0)
            continue;
        struct window window;
        window_init_jobs(&window, all, store, (uint32_t)table_get(store_table(store, TABLE_GPU), GPU_MACHINE_ID, ugpu));
        if (window.ns > 0)
            add_gpu(idle, explainer_jobs(explainer), &backlogs, ugpu, &window);
        window_free(&window);
    }
    backlogs_free(&backlogs);
    if (!idle->keeps_parts)
        collectives_match(&idle->collectives, store, all, owners);
}

void idle_free(struct idle *idle)
{
    vector_each(gpu, &idle->gpus) {
        vector_free(&gpu->operators);
        kernel_times_free(&gpu->kernels);
    }
    vector_free(&idle->gpus);
    vector_free(&idle->parts);
    collectives_free(&idle->collectives);
}

enum cause idle_main_cause(const int64_t ns[CAUSE_COUNT])
{
    enum cause most = CAUSE_UNKNOWN;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        most = ns[cause] > ns[most] ? cause : most;
    return most;
}

/* The window is divided among these, and the largest share wins. What overlaps compute costs nothing. */
const char *idle_bound_by(const struct idle_gpu *gpu, bool of_known_time)
{
    const struct {
        const char *name;
        int64_t ns;
    } shares[] = {
        {NULL, of_known_time ? 0 : gpu->ns[CAUSE_UNKNOWN] + gpu->ns[CAUSE_ENGINE_BUSY]},
        {"compute", kernel_time(&gpu->kernels, COMPUTING, 0)},
        {"communication", kernel_time(&gpu->kernels, COMMUNICATING, COMPUTING)},
        {"memory", kernel_time(&gpu->kernels, COPYING, COMPUTING | COMMUNICATING)},
        {"host", gpu->ns[CAUSE_NOTHING_SUBMITTED]},
        {"synchronising", gpu->ns[CAUSE_SYNCHRONISING]},
        {"launches", gpu->ns[CAUSE_LAUNCH_OVERHEAD]},
        {"dependencies", gpu->ns[CAUSE_DEPENDENCY]},
    };
    size_t most = 0;
    for (size_t i = 1; gpu->has_streams && i < COUNT_OF(shares); i++)
        most = shares[i].ns > shares[most].ns ? i : most;
    return shares[most].name;
}
