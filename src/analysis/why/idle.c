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
    VECTOR(struct idle_operator) operators;
    struct map operator_of_name;
    struct idle_gap gap;
    int64_t utid;  /* the thread that the gap waits for */
    bool is_shown; /* when the next job was submitted */
    const struct host_thread *thread;
    const struct host_summary *summary; /* of the thread, or NULL */
    struct span blocking_launch;        /* of the next job; it may be empty */
    int64_t host_until;                 /* from the part last found up to here, only the thread's activity matters */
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

static bool find_blocking_launch(const struct walk *walk, struct part *part)
{
    struct span call = walk->blocking_launch;
    if (part->start < call.end)
        part->end = min_i64(part->end, part->start < call.start ? call.start : call.end);
    return part->start >= call.start && part->start < call.end;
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

static bool find_unseen(const struct walk *walk, struct part *part)
{
    if (!walk->is_shown)
        part->detail = walk->backlog->has_streams ? "the calls that launched the jobs" : "the submissions of the jobs";
    else if (part->job != UNKNOWN && part->start >= cell_of(walk, JOB_TS, part->job))
        part->detail = "the work that preempted a job";
    else
        return false;
    part->cause = CAUSE_UNKNOWN;
    return true;
}

static enum cause host_cause(bool is_sync)
{
    return is_sync ? CAUSE_SYNCHRONISING : CAUSE_NOTHING_SUBMITTED;
}

static struct part part_at(struct walk *walk, int64_t ts)
{
    struct part part = part_of(CAUSE_ENGINE_BUSY, ts, walk->gap.end, 0);
    part.job = walk->gap.next_job;
    part.utid = walk->utid;
    walk->host_until = ts;
    const struct span *other = spans_at(&walk->backlog->others, ts, &part.end);
    if (other) {
        part.other_job = other->id;
        return part;
    }
    if (!find_blocking_launch(walk, &part) &&
        (find_next_launch(walk, &part) || find_waiting_job(walk, &part) || find_unseen(walk, &part)))
        return part;
    walk->host_until = part.end;
    struct host_activity activity = hosts_activity_at(job_hosts(walk->index), walk->thread, ts, &part.end);
    part.cause = host_cause(activity.is_sync);
    part.slice = activity.slice;
    part.other_job = activity.job;
    return part;
}

static void charge_cause(struct walk *walk, enum cause cause, int64_t ns)
{
    walk->gap.ns[cause] += ns;
    walk->gpu->ns[cause] += ns;
    walk->gpu->idle_ns += ns;
}

static void charge_operator(struct walk *walk, const struct host_share *share)
{
    string_id name = hosts_slice_name(job_hosts(walk->index), share->longest_slice);
    uint32_t index = map_get(&walk->operator_of_name, name, 0);
    if (index == MAP_MISSING) {
        index = (uint32_t)walk->operators.count;
        map_put(&walk->operator_of_name, name, 0, index);
        vector_push(&walk->operators, {text_or_null(walk->idle->store, name), .last_gap = UNKNOWN});
    }
    struct idle_operator *total = &walk->operators.items[index];
    total->ns += share->ns;
    total->gaps += total->last_gap != walk->gpu->gap_count;
    total->last_gap = walk->gpu->gap_count;
    if (share->longest_ns > total->slice_ns) {
        total->slice = share->longest_slice;
        total->slice_ns = share->longest_ns;
    }
    if (share->longest_slice != UNKNOWN && share->longest_ns > walk->gap.slice_ns) {
        walk->gap.slice = share->longest_slice;
        walk->gap.slice_ns = share->longest_ns;
    }
}

static void charge_host(void *context, const struct host_share *share)
{
    struct walk *walk = context;
    charge_cause(walk, host_cause(share->is_sync), share->ns);
    if (walk->gpu->has_streams)
        charge_operator(walk, share);
}

static void charge(struct walk *walk, struct part part)
{
    struct idle_gpu *gpu = walk->gpu;
    int64_t ns = time_between(part.start, part.end);
    if (part.cause == CAUSE_NOTHING_SUBMITTED || part.cause == CAUSE_SYNCHRONISING)
        charge_host(walk, &(struct host_share){part.start, ns, part.slice, ns, part.cause == CAUSE_SYNCHRONISING});
    else
        charge_cause(walk, part.cause, ns);
    if (part.cause == CAUSE_UNKNOWN && ns > gpu->missing_ns) {
        gpu->missing_ns = ns;
        gpu->missing_events = part.detail;
    }
    if (walk->idle->keeps_parts)
        vector_push(&walk->idle->parts, {gpu->ugpu, gpu->gap_count, part});
}

/* Charges the thread's whole activities at once, from the part last found on. Returns the part that follows. */
static struct part charge_summed(struct walk *walk, struct part part)
{
    if (!walk->summary || walk->host_until <= part.end)
        return part;
    int64_t end = host_summary_visit(walk->summary, part.start, walk->host_until, charge_host, walk);
    return end > part.start ? part_at(walk, end) : part;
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

/* A blocking copy is queued when its call begins, and the wait for it is the call's. */
static struct span blocking_launch_of(const struct walk *walk, int64_t job)
{
    int64_t slice = cell_of(walk, JOB_LAUNCH_SLICE_ID, job), until = INT64_MAX;
    const struct span *call = NULL;
    if (slice != UNKNOWN && walk->thread->syncs.count) {
        const struct table *slices = store_table(walk->idle->store, TABLE_SLICE);
        int64_t end =
            time_after(table_get(slices, SLICE_TS, (uint32_t)slice), table_get(slices, SLICE_DUR, (uint32_t)slice));
        call = spans_at(&walk->thread->syncs, end - 1, &until);
    }
    return call && call->id == slice ? *call : (struct span){INT64_MIN, INT64_MIN};
}

/* A summary costs as much as one GPU's walk, so a thread gets one only when a second GPU waits for it. */
static const struct host_summary *summary_of_thread(const struct walk *walk)
{
    if (walk->utid == UNKNOWN || walk->idle->keeps_parts)
        return NULL;
    struct idle_feeder *feeder = vector_at(&walk->idle->feeders, walk->utid);
    if (feeder->first_gpu == 0)
        feeder->first_gpu = walk->idle->gpus.count;
    if (feeder->first_gpu == walk->idle->gpus.count)
        return NULL;
    if (feeder->summary.levels.count == 0)
        host_summary_build(&feeder->summary, job_hosts(walk->index), walk->thread);
    return &feeder->summary;
}

static void divide_gap(struct walk *walk, int64_t start, int64_t end, int64_t last_job, int64_t next_job)
{
    walk->gap = (struct idle_gap){start, end, next_job, .slice = UNKNOWN};
    walk->utid = cell_of(walk, JOB_UTID, next_job == UNKNOWN ? last_job : next_job);
    walk->thread = hosts_thread(job_hosts(walk->index), walk->utid);
    walk->summary = summary_of_thread(walk);
    walk->blocking_launch = blocking_launch_of(walk, next_job);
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
            part = charge_summed(walk, next);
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
    vector_sort(&walk.operators, compare_operators);
    for (size_t i = 0; i < min_u64(walk.operators.count, IDLE_TOP_OPERATORS); i++)
        vector_push(&gpu->operators, walk.operators.items[i]);
    vector_free(&walk.operators);
    map_free(&walk.operator_of_name);
    if (!gpu->has_streams)
        return;
    vector_each(run, &backlog->runs)
        kernel_times_add(&gpu->kernels, idle->store, window, (uint32_t)run->id, run->start, run->end);
    kernel_times_finish(&gpu->kernels, window);
}

static void free_backlogs(struct idle *idle)
{
    if (idle->backlogs)
        backlogs_free(idle->backlogs);
    free(idle->backlogs);
    idle->backlogs = NULL;
}

void idle_compute(struct idle *idle, struct explainer *explainer, const struct window *all, const struct owners *owners)
{
    struct store *store = idle->store = explainer->store;
    if (store_table(store, TABLE_GPU_JOB_RUN)->row_count == 0)
        return;
    struct backlogs *backlogs = idle->backlogs = NEW(struct backlogs);
    backlogs_build(backlogs, explainer_jobs(explainer), owners);
    for (uint32_t ugpu = 0; ugpu < backlogs->count; ugpu++) {
        if (backlogs->gpus[ugpu].runs.count == 0)
            continue;
        struct window window;
        window_init_jobs(&window, all, store, (uint32_t)table_get(store_table(store, TABLE_GPU), GPU_MACHINE_ID, ugpu));
        if (window.ns > 0)
            add_gpu(idle, explainer_jobs(explainer), backlogs, ugpu, &window);
        window_free(&window);
    }
    free_backlogs(idle);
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
    vector_each(feeder, &idle->feeders)
        host_summary_free(&feeder->summary);
    vector_free(&idle->feeders);
    free_backlogs(idle);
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
