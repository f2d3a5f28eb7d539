/*
 * Links render stages to the kernel's jobs. The two are stamped on different clocks and share no key, so a stage goes
 * to the job that it overlaps most, among the fewest that the trace allows: those that its submitting call queued,
 * else its process's, else the GPU's. Neither is moved.
 */
#include "base/sort.h"
#include "gpu/finish.h"

enum {
    TOLERANCE_NS = 100000, /* how far outside a job a stage's middle may lie, when time is all that links them */
    NEIGHBOURS = 8,        /* jobs tried on each side of a stage's start */
    MAX_GPUS_TO_PAIR = 16,
};

enum group_kind { GROUP_OF_PROCESS, GROUP_OF_SUBMIT };

/* Jobs in the order of their starts, read by a time that only grows. */
struct group {
    uint32_t first, next, end; /* in `members` */
    uint32_t longest;          /* the job before `next` that ends last, or NO_ID */
};

struct membership {
    uint32_t group, job;
};

struct linker {
    struct gpus *gpus;
    struct table *stages;
    uint32_t *stage_order;
    struct map group_by_key;
    VECTOR(struct group) groups;
    uint32_t *members;
};

struct match {
    int64_t ts, end_ts; /* the stage's */
    uint32_t job;
    int64_t overlap; /* below 0, the distance */
};

static bool is_kernel_job(const struct gpus *gpus, const struct gpu_job *job)
{
    return gpus->engines.items[job->engine].kind != ENGINE_STREAM;
}

static uint32_t *order_jobs(const struct gpus *gpus, bool by_queueing)
{
    int64_t *times = NEW_ARRAY(int64_t, gpus->jobs.count);
    for (size_t i = 0; i < gpus->jobs.count; i++)
        times[i] = max_i64(by_queueing ? gpus->jobs.items[i].queued_ts : gpus->jobs.items[i].ts, -1);
    uint32_t *order = sort_indexes(times, gpus->jobs.count);
    free(times);
    return order;
}

/* By job: the last submitting call that its thread began before queueing it, or NO_ID. */
static uint32_t *find_submits(const struct gpus *gpus)
{
    const struct stage_submit *submits = gpus->stages.submits.items;
    size_t count = gpus->stages.submits.count, next = 0;
    int64_t *times = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        times[i] = submits[i].ts;
    uint32_t *by_time = sort_indexes(times, count), *jobs = order_jobs(gpus, true);
    uint32_t *found = NEW_ARRAY(uint32_t, gpus->jobs.count);
    struct map latest = {0};
    for (size_t i = 0; i < gpus->jobs.count; i++) {
        const struct gpu_job *job = &gpus->jobs.items[jobs[i]];
        for (; next < count && times[by_time[next]] <= job->queued_ts; next++)
            map_put(&latest, submits[by_time[next]].utid, 0, by_time[next]);
        found[jobs[i]] = job->utid == NO_ID ? NO_ID : map_get(&latest, job->utid, 0);
    }
    map_free(&latest);
    free(jobs);
    free(by_time);
    free(times);
    return found;
}

static uint64_t group_key(enum group_kind kind, uint32_t id)
{
    return (uint64_t)kind << 32 | id;
}

static uint32_t join_group(struct linker *linker, uint32_t ugpu, enum group_kind kind, uint32_t id)
{
    uint32_t group = map_get(&linker->group_by_key, ugpu, group_key(kind, id));
    if (group == MAP_MISSING) {
        group = (uint32_t)linker->groups.count;
        vector_push(&linker->groups, {0});
        map_put(&linker->group_by_key, ugpu, group_key(kind, id), group);
    }
    linker->groups.items[group].end++;
    return group;
}

static void group_jobs(struct linker *linker)
{
    const struct gpus *gpus = linker->gpus;
    uint32_t *order = order_jobs(gpus, false), *submits = find_submits(gpus);
    VECTOR(struct membership) memberships = {0};
    for (size_t i = 0; i < gpus->jobs.count; i++) {
        const struct gpu_job *job = &gpus->jobs.items[order[i]];
        if (job->timing == TIMING_UNKNOWN || !is_kernel_job(gpus, job))
            continue;
        uint32_t ugpu = gpus->engines.items[job->engine].ugpu, upid = job->upid;
        if (upid == NO_ID && job->utid != NO_ID)
            upid = threads_upid(gpus->machine->threads, job->utid);
        vector_push(&memberships, {join_group(linker, ugpu, GROUP_OF_PROCESS, ANY_PROCESS), order[i]});
        vector_push(&memberships, {join_group(linker, ugpu, GROUP_OF_PROCESS, upid), order[i]});
        if (submits[order[i]] != NO_ID)
            vector_push(&memberships, {join_group(linker, ugpu, GROUP_OF_SUBMIT, submits[order[i]]), order[i]});
    }
    uint32_t first = 0;
    vector_each(group, &linker->groups) {
        uint32_t size = group->end;
        group->first = group->end = first;
        first += size;
    }
    linker->members = NEW_ARRAY(uint32_t, memberships.count);
    vector_each(membership, &memberships)
        linker->members[linker->groups.items[membership->group].end++] = membership->job;
    vector_free(&memberships);
    free(submits);
    free(order);
}

static void rewind_groups(struct linker *linker)
{
    vector_each(group, &linker->groups) {
        group->next = group->first;
        group->longest = NO_ID;
    }
}

/* Of two jobs that hold a stage, the shorter has preempted the other or runs beside it, and is the likelier. */
static void try_job(const struct gpu_job *jobs, uint32_t index, struct match *match)
{
    const struct gpu_job *job = &jobs[index];
    int64_t overlap = min_i64(job->end_ts, match->end_ts) - max_i64(job->ts, match->ts);
    if (match->job == NO_ID || overlap > match->overlap ||
        (overlap == match->overlap && job->end_ts - job->ts < jobs[match->job].end_ts - jobs[match->job].ts)) {
        match->job = index;
        match->overlap = overlap;
    }
}

/* False if there is no such group. */
static bool try_group(struct linker *linker, uint32_t ugpu, enum group_kind kind, uint32_t id, struct match *match)
{
    uint32_t index = map_get(&linker->group_by_key, ugpu, group_key(kind, id));
    if (index >= linker->groups.count)
        return false;
    struct group *group = &linker->groups.items[index];
    const struct gpu_job *jobs = linker->gpus->jobs.items;
    for (; group->next < group->end && jobs[linker->members[group->next]].ts <= match->ts; group->next++) {
        uint32_t job = linker->members[group->next];
        if (group->longest == NO_ID || jobs[job].end_ts > jobs[group->longest].end_ts)
            group->longest = job;
    }
    if (group->longest != NO_ID)
        try_job(jobs, group->longest, match);
    uint32_t from = group->next - (uint32_t)min_u64(group->next - group->first, NEIGHBOURS);
    for (uint32_t i = from; i < min_u64(group->end, (uint64_t)group->next + NEIGHBOURS); i++)
        try_job(jobs, linker->members[i], match);
    return true;
}

/* A process with no jobs at all may have given its pid in a container, so `any_owner` lets it have anyone's. */
static struct match find_job(struct linker *linker, uint32_t row, uint32_t ugpu, bool any_owner)
{
    int64_t ts = table_get(linker->stages, STAGE_TS, row), dur = table_get(linker->stages, STAGE_DUR, row);
    int64_t submit = table_get(linker->stages, STAGE_SUBMIT, row), upid = table_get(linker->stages, STAGE_UPID, row);
    struct match match = {ts, ts + dur, NO_ID};
    if (submit != CELL_NULL && try_group(linker, ugpu, GROUP_OF_SUBMIT, (uint32_t)submit, &match))
        return match;
    bool has_own = upid != CELL_NULL && try_group(linker, ugpu, GROUP_OF_PROCESS, (uint32_t)upid, &match);
    bool is_open = upid == CELL_NULL || (!has_own && any_owner);
    try_group(linker, ugpu, GROUP_OF_PROCESS, is_open ? ANY_PROCESS : NO_ID, &match);
    if (match.job != NO_ID) {
        const struct gpu_job *job = &linker->gpus->jobs.items[match.job];
        if (ts + dur / 2 < job->ts - TOLERANCE_NS || ts + dur / 2 > job->end_ts + TOLERANCE_NS)
            match.job = NO_ID;
    }
    return match;
}

/* The stage's GPU, or NO_ID if it is no work. */
static uint32_t working_gpu(const struct linker *linker, uint32_t row)
{
    const struct stage_queue *queue = &linker->gpus->stages.queues.items[table_get(linker->stages, STAGE_QUEUE, row)];
    return queue->engine == STRING_NONE ? NO_ID : queue->ugpu;
}

struct gpu_use {
    bool has_jobs;
    uint32_t stages;
};

static struct gpu_use *find_uses(const struct linker *linker)
{
    const struct gpus *gpus = linker->gpus;
    struct gpu_use *uses = NEW_ARRAY(struct gpu_use, gpus->machine->store->tables[TABLE_GPU].row_count);
    vector_each(job, &gpus->jobs)
        uses[gpus->engines.items[job->engine].ugpu].has_jobs |= is_kernel_job(gpus, job);
    vector_each(row, &gpus->stages.rows) {
        if (working_gpu(linker, *row) != NO_ID)
            uses[working_gpu(linker, *row)].stages++;
    }
    return uses;
}

static uint32_t count_fitting(struct linker *linker, uint32_t of_stages, uint32_t of_jobs)
{
    uint32_t count = 0;
    rewind_groups(linker);
    for (uint32_t i = 0; i < linker->gpus->stages.rows.count; i++) {
        uint32_t row = linker->stage_order[i];
        count += working_gpu(linker, row) == of_stages && find_job(linker, row, of_jobs, false).job != NO_ID;
    }
    return count;
}

/* User space numbers GPUs in its own way. One with only stages is one with only jobs, if those hold 3 in 4 of them. */
static bool merge_same_device(struct linker *linker)
{
    const uint32_t *ugpus = linker->gpus->ugpus.items;
    size_t count = linker->gpus->ugpus.count;
    uint32_t most = 0, from = 0, into = 0;
    struct gpu_use *uses = find_uses(linker);
    for (size_t i = 0; count <= MAX_GPUS_TO_PAIR && i < count; i++) {
        for (size_t k = 0; uses[ugpus[i]].stages && !uses[ugpus[i]].has_jobs && k < count; k++) {
            uint32_t of_stages = ugpus[i], of_jobs = ugpus[k];
            bool may_be_same = uses[of_jobs].has_jobs && !uses[of_jobs].stages &&
                               !(gpu_is_listed(linker->gpus, of_stages) && gpu_is_listed(linker->gpus, of_jobs));
            uint32_t fitting = may_be_same ? count_fitting(linker, of_stages, of_jobs) : 0;
            if (fitting > most && (uint64_t)fitting * 4 >= (uint64_t)uses[of_stages].stages * 3) {
                most = fitting;
                from = of_stages;
                into = of_jobs;
            }
        }
    }
    free(uses);
    if (most)
        gpus_merge(linker->gpus, from, into);
    return most > 0;
}

static void link_stages(struct linker *linker)
{
    struct gpus *gpus = linker->gpus;
    struct gpu_use *uses = find_uses(linker);
    uint32_t first = gpus->stages.rows.items[0], end = *vector_last(&gpus->stages.rows) + 1;
    int64_t *overhangs = memory_resize(NULL, linker->stages->row_count, sizeof(*overhangs));
    table_read_blocks(linker->stages, STAGE_OVERHANG, first, end, overhangs);
    rewind_groups(linker);
    for (uint32_t i = 0; i < linker->gpus->stages.rows.count; i++) {
        uint32_t row = linker->stage_order[i], ugpu = working_gpu(linker, row);
        overhangs[row] = CELL_NULL;
        if (ugpu == NO_ID || !uses[ugpu].has_jobs)
            continue;
        struct match match = find_job(linker, row, ugpu, true);
        overhangs[row] = -1;
        if (match.job == NO_ID)
            continue;
        const struct gpu_job *job = &gpus->jobs.items[match.job];
        overhangs[row] = max_i64(max_i64(job->ts - match.ts, match.end_ts - job->end_ts), 0);
        vector_push(&gpus->stages.in_jobs, {match.job, (slice_handle)table_get(linker->stages, STAGE_SLICE_ID, row)});
    }
    table_write_blocks(linker->stages, STAGE_OVERHANG, first, end, overhangs);
    free(overhangs);
    free(uses);
}

/* The machine's rows by time, to be freed. */
static uint32_t *order_stages(const struct gpu_stages *stages, const struct table *table)
{
    int64_t *times = NEW_ARRAY(int64_t, stages->rows.count);
    for (size_t i = 0; i < stages->rows.count; i++)
        times[i] = table_get(table, STAGE_TS, stages->rows.items[i]);
    uint32_t *order = sort_indexes(times, stages->rows.count);
    free(times);
    for (size_t i = 0; i < stages->rows.count; i++)
        order[i] = stages->rows.items[order[i]];
    return order;
}

void gpus_link_stages(struct gpus *gpus)
{
    struct table *stages = &gpus->machine->store->tables[TABLE_GPU_STAGE];
    if (gpus->stages.rows.count == 0 || gpus->jobs.count == 0)
        return;
    uint32_t *order = order_stages(&gpus->stages, stages);
    for (bool merged = true; merged;) {
        struct linker linker = {gpus, stages, order};
        group_jobs(&linker);
        merged = merge_same_device(&linker);
        if (!merged)
            link_stages(&linker);
        free(linker.members);
        vector_free(&linker.groups);
        map_free(&linker.group_by_key);
    }
    free(order);
}
