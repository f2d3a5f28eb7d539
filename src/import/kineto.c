#include "import/kineto.h"

#include <inttypes.h>
#include <stdio.h>

enum role { ROLE_JOB, ROLE_CALL, ROLE_XPU_CALL, ROLE_SYNC, ROLE_HOST };

/* Early versions of PyTorch wrote the names with capitals. */
static const struct {
    const char *name;
    enum role role;
} categories[] = {
    {"cpu_op", ROLE_HOST},         {"cuda_runtime", ROLE_CALL}, {"kernel", ROLE_JOB},
    {"gpu_memcpy", ROLE_JOB},      {"gpu_memset", ROLE_JOB},    {"cuda_driver", ROLE_CALL},
    {"hip_runtime", ROLE_CALL},    {"cuda_sync", ROLE_SYNC},    {"user_annotation", ROLE_HOST},
    {"Operator", ROLE_HOST},       {"Runtime", ROLE_CALL},      {"Kernel", ROLE_JOB},
    {"Memcpy", ROLE_JOB},          {"Memset", ROLE_JOB},        {"xpu_runtime", ROLE_XPU_CALL},
    {"xpu_driver", ROLE_XPU_CALL},
};
_Static_assert(COUNT_OF(categories) == KINETO_CATEGORY_COUNT, "each category has an id");

/* Correlations mostly rise by small steps, so neighbours share a page, and few look-ups miss the cache. */
enum { PAGE_CALLS = 32 };

enum { BATCH_JOBS = 4096 };

/* In call_pages: a file that was merged from several processes' may use a number twice. */
#define AMBIGUOUS (MAP_MISSING - 1)

/* An engine's instance, if that is not 1 more than its process's upid. */
#define OF_UNKNOWN_PROCESS 0
#define OF_MANY_PROCESSES (UINT32_MAX - 1)
#define OF_THIS_FILE UINT32_MAX

static struct store *store_of(const struct kineto *kineto)
{
    return kineto->import->machine->store;
}

static uint32_t upid_of(const struct kineto *kineto, uint32_t utid)
{
    return threads_upid(kineto->import->machine->threads, utid);
}

void kineto_init(struct kineto *kineto, struct import *import)
{
    *kineto = (struct kineto){.import = import,
                              .first_job = import->gpus->jobs.count,
                              .start_ts = INT64_MAX,
                              .end_ts = INT64_MIN,
                              .upid = NO_ID};
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        kineto->categories[i] = store_intern(store_of(kineto), categories[i].name);
}

void kineto_free(struct kineto *kineto)
{
    vector_free(&kineto->correlations);
    vector_free(&kineto->calls);
    free(kineto->launches);
    vector_free(&kineto->syncs);
    vector_free(&kineto->devices);
    vector_free(&kineto->engines);
    map_free(&kineto->engine_of_stream);
    map_free(&kineto->page_of_correlation);
    vector_free(&kineto->call_pages);
    map_free(&kineto->sync_of_correlation);
}

static void widen(struct kineto *kineto, const struct kineto_event *event)
{
    kineto->start_ts = min_i64(kineto->start_ts, event->ts);
    kineto->end_ts = max_i64(kineto->end_ts, event->ts + event->dur);
}

/* The file's own, until share_engines(). */
static uint32_t get_engine(struct kineto *kineto, int64_t device, int64_t stream)
{
    uint32_t engine = map_get(&kineto->engine_of_stream, (uint64_t)device, (uint64_t)stream);
    if (engine != MAP_MISSING)
        return engine;
    struct gpus *gpus = kineto->import->gpus;
    char name[32];
    snprintf(name, sizeof(name), "stream %" PRId64, stream);
    engine = gpu_engine_get(gpus, &(struct gpu_engine){.ugpu = gpu_by_number(gpus, device),
                                                       .name = store_intern(store_of(kineto), name),
                                                       .instance = OF_THIS_FILE,
                                                       .kind = ENGINE_STREAM});
    map_put(&kineto->engine_of_stream, (uint64_t)device, (uint64_t)stream, engine);
    vector_push(&kineto->engines, engine);
    return engine;
}

static void await_flow(struct kineto *kineto, const struct kineto_event *event,
                       void (*link)(struct kineto *, const struct kineto_event *))
{
    kineto->unlinked = *event;
    kineto->link = link;
}

void kineto_add_flow(struct kineto *kineto, uint32_t utid, int64_t ts, int64_t id)
{
    if (!kineto->link || kineto->unlinked.utid != utid || kineto->unlinked.ts != ts || id == CELL_NULL)
        return;
    kineto->unlinked.correlation = id;
    kineto->link(kineto, &kineto->unlinked);
    kineto->link = NULL;
}

static void link_last_job(struct kineto *kineto, const struct kineto_event *event)
{
    *vector_last(&kineto->correlations) = event->correlation;
}

/*
 * Other programs have a category called "kernel" too, but no streams. Builds for Intel's XPU and older ones for ROCm
 * write no stream either: there the device and its queue are the event's process and thread.
 */
static void add_job(struct kineto *kineto, const struct kineto_event *event)
{
    if (event->stream == CELL_NULL && !kineto->is_declared)
        return;
    uint32_t engine = event->stream == CELL_NULL
                          ? get_engine(kineto, event->pid, event->tid)
                          : get_engine(kineto, event->device == CELL_NULL ? 0 : event->device, event->stream);
    widen(kineto, event);
    if (gpu_job_is_copy(kineto->import->gpus, engine, event->name, event->ts, event->ts + event->dur))
        return;
    if (event->correlation == CELL_NULL)
        await_flow(kineto, event, link_last_job);
    struct gpu_job *job = gpu_job_add_measured(kineto->import->gpus, engine, event->ts, event->ts + event->dur);
    job->name = event->name;
    job->slice = event->slice;
    vector_push(&kineto->correlations, event->correlation);
}

static void note_process(struct kineto *kineto, uint32_t utid)
{
    uint32_t upid = upid_of(kineto, utid);
    kineto->has_many_processes |= kineto->upid != NO_ID && kineto->upid != upid;
    kineto->upid = upid;
}

void kineto_expect(const struct kineto *kineto, int64_t correlation)
{
    const struct map *pages = &kineto->page_of_correlation;
    if (pages->entries)
        __builtin_prefetch(&pages->entries[hash_pair((uint64_t)correlation / PAGE_CALLS, 0) & pages->mask]);
}

/* Holds MAP_MISSING until it is set. */
static uint32_t *call_slot(struct kineto *kineto, uint64_t correlation)
{
    uint32_t page = map_get(&kineto->page_of_correlation, correlation / PAGE_CALLS, 0);
    if (page == MAP_MISSING) {
        page = (uint32_t)(kineto->call_pages.count / PAGE_CALLS);
        vector_reserve(&kineto->call_pages, PAGE_CALLS);
        memset(kineto->call_pages.items + kineto->call_pages.count, 0xff, PAGE_CALLS * sizeof(uint32_t));
        kineto->call_pages.count += PAGE_CALLS;
        map_put(&kineto->page_of_correlation, correlation / PAGE_CALLS, 0, page);
    }
    return &kineto->call_pages.items[(size_t)page * PAGE_CALLS + correlation % PAGE_CALLS];
}

/* A runtime call shares its number with the driver call inside it. The outer one is the program's. */
static void add_call(struct kineto *kineto, const struct kineto_event *event)
{
    if (event->correlation == CELL_NULL) {
        await_flow(kineto, event, add_call);
        return;
    }
    note_process(kineto, event->utid);
    struct kineto_call call = {event->ts,   event->ts + event->dur, event->correlation, event->name, event->utid,
                               event->slice};
    uint32_t *slot = call_slot(kineto, (uint64_t)call.correlation), index = *slot;
    if (index < AMBIGUOUS && upid_of(kineto, kineto->calls.items[index].utid) == upid_of(kineto, call.utid)) {
        struct kineto_call *other = &kineto->calls.items[index];
        if (call.ts < other->ts || (call.ts == other->ts && call.end_ts > other->end_ts))
            *other = call;
        return;
    }
    *slot = index == MAP_MISSING ? (uint32_t)kineto->calls.count : AMBIGUOUS;
    vector_push(&kineto->calls, call);
}

static void add_xpu_call(struct kineto *kineto, const struct kineto_event *event)
{
    kineto->has_xpu_calls = true;
    add_call(kineto, event);
}

static void add_sync(struct kineto *kineto, const struct kineto_event *event)
{
    map_put(&kineto->sync_of_correlation, (uint64_t)event->correlation, 0, (uint32_t)kineto->syncs.count);
    vector_push(&kineto->syncs, {event->stream, event->device});
}

static void add_host_event(struct kineto *kineto, const struct kineto_event *event)
{
    note_process(kineto, event->utid);
    if (str_starts_with(store_text(store_of(kineto), event->name), STR("ProfilerStep#")))
        widen(kineto, event);
}

void kineto_add(struct kineto *kineto, const struct kineto_event *event)
{
    static void (*const handlers[])(struct kineto *, const struct kineto_event *) = {[ROLE_JOB] = add_job,
                                                                                     [ROLE_CALL] = add_call,
                                                                                     [ROLE_XPU_CALL] = add_xpu_call,
                                                                                     [ROLE_SYNC] = add_sync,
                                                                                     [ROLE_HOST] = add_host_event};
    kineto->link = NULL;
    for (size_t i = 0; i < COUNT_OF(categories) && event->dur >= 0; i++) {
        if (event->category == kineto->categories[i]) {
            handlers[categories[i].role](kineto, event);
            return;
        }
    }
}

void kineto_name_device(struct kineto *kineto, int64_t number, string_id name)
{
    vector_push(&kineto->devices, {number, name});
}

static uint32_t find_call(const struct kineto *kineto, uint64_t correlation)
{
    uint32_t page = map_get(&kineto->page_of_correlation, correlation / PAGE_CALLS, 0);
    uint32_t index =
        page == MAP_MISSING ? page : kineto->call_pages.items[(size_t)page * PAGE_CALLS + correlation % PAGE_CALLS];
    return index < AMBIGUOUS ? index : MAP_MISSING;
}

/* Work that was launched before the profiler began has no call. */
static void link_launches(void *context, size_t batch, unsigned worker)
{
    (void)worker;
    const struct kineto *kineto = context;
    size_t first = batch * BATCH_JOBS, end = min_u64(first + BATCH_JOBS, kineto->correlations.count);
    /* In a loop of their own, many misses of the cache overlap. */
    for (size_t i = first; i < end; i++)
        kineto->launches[i] = find_call(kineto, (uint64_t)kineto->correlations.items[i]);
    for (size_t i = first; i < end; i++) {
        struct gpu_job *job = &kineto->import->gpus->jobs.items[kineto->first_job + i];
        const struct kineto_call *launch = kineto_launch_of(kineto, i);
        if (launch) {
            job->queued_ts = launch->ts;
            job->utid = launch->utid;
            job->launch_slice = launch->slice;
        } else if (!kineto->has_many_processes) {
            job->upid = kineto->upid;
        }
    }
}

static bool has_device_of(const struct kineto *kineto, struct str vendor)
{
    return kineto->devices.count &&
           str_starts_with(store_text(store_of(kineto), kineto->devices.items[0].name), vendor);
}

/* ROCm's builds keep CUDA's names for the categories. */
static bool is_hip(const struct kineto *kineto)
{
    if (kineto->calls.count)
        return strstr(store_text(store_of(kineto), kineto->calls.items[0].name).data, "hip") != NULL;
    return has_device_of(kineto, STR("AMD"));
}

/* ROCm's events number the CPUs among the devices and its list does not, so a name holds only if all share it. */
static void name_gpus(const struct kineto *kineto, bool numbers_agree)
{
    struct table *table = &store_of(kineto)->tables[TABLE_GPU];
    bool all_alike = kineto->devices.count > 0;
    vector_each(device, &kineto->devices) {
        all_alike &= device->name == kineto->devices.items[0].name;
        uint32_t ugpu = map_get(&kineto->import->gpus->ugpu_by_number, (uint64_t)device->number, 0);
        if (numbers_agree && ugpu != MAP_MISSING && cell_string(table_get(table, GPU_NAME, ugpu)) == STRING_NONE)
            table_set(table, GPU_NAME, ugpu, device->name);
    }
    vector_each(engine, &kineto->engines) {
        uint32_t ugpu = kineto->import->gpus->engines.items[*engine].ugpu;
        if (all_alike && cell_string(table_get(table, GPU_NAME, ugpu)) == STRING_NONE)
            table_set(table, GPU_NAME, ugpu, kineto->devices.items[0].name);
    }
}

static uint64_t place_of(const struct gpu_engine *engine, uint32_t instance)
{
    return (uint64_t)engine->ugpu << 32 | instance;
}

/* A file that shows no process goes with the first that has the stream. */
static uint32_t get_shared_engine(struct gpus *gpus, const struct gpu_engine *engine)
{
    uint32_t first = map_get(&gpus->engine_by_name, place_of(engine, OF_UNKNOWN_PROCESS), engine->name);
    if (first != MAP_MISSING && gpus->engines.items[first].instance == OF_UNKNOWN_PROCESS) {
        gpus->engines.items[first].instance = engine->instance;
        map_put(&gpus->engine_by_name, place_of(engine, engine->instance), engine->name, first);
    }
    uint32_t index = gpu_engine_get(gpus, engine);
    if (first == MAP_MISSING)
        map_put(&gpus->engine_by_name, place_of(engine, OF_UNKNOWN_PROCESS), engine->name, index);
    return index;
}

/* Streams are numbered per process, which is known only now. The file's engines are the last, and close up. */
static void share_engines(struct kineto *kineto)
{
    struct gpus *gpus = kineto->import->gpus;
    size_t first = gpus->engines.count - kineto->engines.count;
    gpus->engines.count = first;
    vector_each(index, &kineto->engines) {
        struct gpu_engine engine = gpus->engines.items[*index];
        map_remove(&gpus->engine_by_name, place_of(&engine, OF_THIS_FILE), engine.name);
        engine.instance = kineto->has_many_processes ? OF_MANY_PROCESSES
                          : kineto->upid == NO_ID    ? OF_UNKNOWN_PROCESS
                                                     : kineto->upid + 1;
        *index = get_shared_engine(gpus, &engine);
    }
    for (size_t i = kineto->first_job; first > 0 && i < gpus->jobs.count; i++)
        gpus->jobs.items[i].engine = kineto->engines.items[gpus->jobs.items[i].engine - first];
}

void kineto_finish(struct kineto *kineto)
{
    if (kineto->start_ts > kineto->end_ts)
        return;
    struct store *store = store_of(kineto);
    table_set(&store->tables[TABLE_TRACE_FILE], FILE_PROFILED_START_TS, kineto->import->machine->file,
              kineto->start_ts);
    table_set(&store->tables[TABLE_TRACE_FILE], FILE_PROFILED_END_TS, kineto->import->machine->file, kineto->end_ts);

    bool xpu = kineto->has_xpu_calls || has_device_of(kineto, STR("Intel")), hip = !xpu && is_hip(kineto);
    vector_each(engine, &kineto->engines)
        kineto->import->gpus->engines.items[*engine].driver = store_intern(store, xpu ? "xpu" : hip ? "hip" : "cuda");
    name_gpus(kineto, !hip);
    kineto->launches = NEW_ARRAY(uint32_t, kineto->correlations.count);
    workers_for_each(kineto->import->file->workers, kineto->correlations.count / BATCH_JOBS + 1, link_launches, kineto);
    /* Which calls block is known only for CUDA and HIP. */
    if (!xpu)
        kineto_find_waits(kineto);
    share_engines(kineto);
}
