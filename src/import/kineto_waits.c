/*
 * Which job a blocking call waited for. The call returns once some earlier work is done, so that is the last of the
 * jobs, launched before it, that ended during it. Calls seldom say which stream they mean. If jobs on several streams
 * could be the one, the file gets no waits at all, since a part of them would pass for the whole.
 */
#include "base/sort.h"
#include "import/kineto.h"

/* As many threads as this may wait at once. It keeps the search linear. */
enum { STEPS_PER_JOB = 64 };

enum scope { BLOCKS_NEVER, BLOCKS_ON_STREAM, BLOCKS_ON_DEVICE };

struct search {
    struct kineto *kineto;
    struct gpus *gpus;
    struct gpu_job *jobs;
    size_t job_count, steps_left;
    uint32_t *by_end;
    struct call_kind {
        string_id name;
        enum scope scope;
        bool copies, is_async;
    } recent_kinds[256];
};

static const char *text_of(const struct search *search, string_id name)
{
    return name == STRING_NONE ? "" : store_text(search->gpus->machine->store, name).data;
}

static enum scope scope_of(const char *call)
{
    if (!strstr(call, "Synchronize"))
        return BLOCKS_NEVER;
    return strstr(call, "Stream") || strstr(call, "Event") ? BLOCKS_ON_STREAM : BLOCKS_ON_DEVICE;
}

static const struct call_kind *kind_of(struct search *search, const struct kineto_call *call)
{
    struct call_kind *kind = &search->recent_kinds[call->name % COUNT_OF(search->recent_kinds)];
    if (kind->name != call->name) {
        const char *name = text_of(search, call->name);
        *kind = (struct call_kind){call->name, scope_of(name), strstr(name, "Memcpy"), strstr(name, "Async")};
    }
    return kind;
}

static size_t count_ended_by(const struct search *search, int64_t ts)
{
    size_t low = 0, high = search->job_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (search->jobs[search->by_end[middle]].end_ts <= ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A stream by its engine, or a device by its ugpu. */
static uint32_t place_of(const struct search *search, const struct gpu_job *job, enum scope scope)
{
    return scope == BLOCKS_ON_STREAM ? job->engine : search->gpus->engines.items[job->engine].ugpu;
}

/* False if the trace does not say. The place is MAP_MISSING if nothing ran there. */
static bool find_named_place(const struct search *search, const struct kineto_call *call, enum scope scope,
                             uint32_t *place)
{
    const struct kineto *kineto = search->kineto;
    uint32_t index = map_get(&kineto->sync_of_correlation, (uint64_t)call->correlation, 0);
    if (index == MAP_MISSING)
        return false;
    struct kineto_sync sync = kineto->syncs.items[index];
    if (scope == BLOCKS_ON_DEVICE) {
        *place = map_get(&search->gpus->ugpu_by_number, (uint64_t)sync.device, 0);
        return sync.device >= 0;
    }
    /* "No stream" is -1, at times printed without a sign. */
    *place = map_get(&kineto->engine_of_stream, (uint64_t)sync.device, (uint64_t)sync.stream);
    return sync.device >= 0 && sync.stream >= 0 && sync.stream != UINT32_MAX;
}

/* False if it cannot be told which job the call waited for. */
static bool add_sync_wait(struct search *search, const struct kineto_call *call, enum scope scope)
{
    uint32_t place = MAP_MISSING;
    bool is_named = find_named_place(search, call, scope, &place);
    const struct gpu_job *last = NULL;
    for (size_t i = count_ended_by(search, call->end_ts); i-- > 0;) {
        const struct gpu_job *job = &search->jobs[search->by_end[i]];
        if (job->end_ts <= call->ts)
            break;
        if (search->steps_left-- == 0)
            return false;
        if (job->queued_ts > call->ts || (is_named && place_of(search, job, scope) != place))
            continue;
        if (last && place_of(search, job, scope) != place_of(search, last, scope))
            return false;
        last = last ? last : job;
    }
    if (last)
        gpu_job_add_wait(search->gpus, last, call->utid, call->ts, call->end_ts);
    return true;
}

/* Even an asynchronous copy blocks if it goes to pageable memory. */
static void add_copy_waits(struct search *search)
{
    for (size_t i = 0; i < search->job_count; i++) {
        const struct gpu_job *job = &search->jobs[i];
        const struct kineto_call *call = kineto_launch_of(search->kineto, i);
        if (!call || job->end_ts > call->end_ts || (i > 0 && job[-1].launch_slice == call->slice))
            continue;
        const struct call_kind *kind = kind_of(search, call);
        if (kind->copies && (!kind->is_async || strstr(text_of(search, job->name), "-> Pageable")))
            gpu_job_add_wait(search->gpus, job, call->utid, call->ts, call->end_ts);
    }
}

void kineto_find_waits(struct kineto *kineto)
{
    struct gpus *gpus = kineto->import->gpus;
    size_t count = kineto->correlations.count, earlier_waits = gpus->waits.count;
    if (count == 0 || kineto->has_many_processes)
        return;
    struct search search = {kineto, gpus, gpus->jobs.items + kineto->first_job, count, count * STEPS_PER_JOB};
    int64_t *ends = NEW_ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++)
        ends[i] = search.jobs[i].end_ts;
    search.by_end = sort_indexes(ends, count);
    free(ends);

    add_copy_waits(&search);
    vector_each(call, &kineto->calls) {
        enum scope scope = kind_of(&search, call)->scope;
        if (scope != BLOCKS_NEVER && !add_sync_wait(&search, call, scope)) {
            gpus->waits.count = earlier_waits;
            problems_add(kineto->import->problems, PROBLEM_GPU_WAIT_UNCLEAR, 1, call->ts);
            break;
        }
    }
    free(search.by_end);
}
