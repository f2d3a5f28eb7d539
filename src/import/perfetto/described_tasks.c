#include "import/perfetto/described_tasks.h"

#include <stdio.h>

#include "import/perfetto/track_event_tags.h"

/* Chrome's traces from the field have types in place of names. */
static const char *const chrome_process_names[] = {
    [1] = "Browser",
    [2] = "Renderer",
    [3] = "Utility",
    [4] = "Zygote",
    [5] = "SandboxHelper",
    [6] = "Gpu",
    [7] = "PpapiPlugin",
    [8] = "PpapiBroker",
    [9] = "Service: network.mojom.NetworkService",
    [10] = "Service: tracing.mojom.TracingService",
    [11] = "Service: storage.mojom.StorageService",
    [12] = "Service: audio.mojom.AudioService",
    [13] = "Service: data_decoder.mojom.DataDecoderService",
    [17] = "Service: video_capture.mojom.VideoCaptureService",
    [40] = "Extension Renderer",
};

static const char *const chrome_thread_names[] = {
    [1] = "CrProcessMain",
    [2] = "ChromeIOThread",
    [3] = "ThreadPoolBackgroundWorker&",
    [4] = "ThreadPoolForegroundWorker&",
    [5] = "ThreadPoolSingleThreadForegroundBlocking&",
    [6] = "ThreadPoolSingleThreadBackgroundBlocking&",
    [7] = "ThreadPoolService",
    [8] = "Compositor",
    [9] = "VizCompositorThread",
    [10] = "CompositorTileWorker&",
    [11] = "ServiceWorkerThread&",
    [12] = "NetworkService",
    [13] = "Chrome_ChildIOThread",
    [14] = "Chrome_IOThread",
    [15] = "CrBrowserMain",
    [16] = "CrRendererMain",
    [17] = "CrUtilityMain",
    [18] = "CrGpuMain",
    [20] = "Media",
    [23] = "GpuMemoryThread",
    [24] = "GpuVSyncThread",
    [26] = "BrowserWatchdog",
    [32] = "GpuWatchdog",
    [42] = "VSyncThread",
    [50] = "MemoryInfra",
    [51] = "StackSamplingProfiler",
    [52] = "CompositorGpuThread",
};

/* A name gives way to one of the same rank or higher. The process list's is RANK_SYSTEM. */
enum { RANK_NONE, RANK_TYPE, RANK_DESCRIPTOR, RANK_SYSTEM };

void described_tasks_init(struct described_tasks *tasks, struct machine *machine, const struct time_shift *shift)
{
    struct threads *threads = machine->threads;
    *tasks = (struct described_tasks){threads, machine->store, shift, threads->threads.count, threads->processes.count};
}

void described_tasks_free(struct described_tasks *tasks)
{
    vector_free(&tasks->thread_has_track);
    vector_free(&tasks->process_has_track);
    vector_free(&tasks->process_name_ranks);
}

int64_t descriptor_pid(struct task_descriptor descriptor)
{
    return (uint32_t)wire_get_int(descriptor.plain, THREAD_DESC_PID);
}

int64_t descriptor_tid(struct task_descriptor descriptor)
{
    int64_t tid = max_i64((int64_t)wire_get_int(descriptor.plain, THREAD_DESC_TID), -INT64_MAX);
    return wire_get_int(descriptor.chrome, CHROME_THREAD_IS_SANDBOXED) ? sandboxed_tid(descriptor_pid(descriptor), tid)
                                                                       : tid;
}

/* Where the kernel saw the task, it knows better: two libraries in one program may each describe it. */
uint32_t described_tasks_claim_thread(struct described_tasks *tasks, struct task_descriptor descriptor, int64_t ts)
{
    struct threads *threads = tasks->threads;
    int64_t tid = descriptor_tid(descriptor);
    uint32_t utid = threads_thread_at(threads, descriptor_pid(descriptor), tid, ts);
    if (utid >= tasks->kernel_threads && tid != 0 && *vector_at(&tasks->thread_has_track, utid)) {
        uint32_t upid = threads_upid(threads, utid);
        utid = threads_start(threads, tid, CELL_NULL);
        threads->threads.items[utid].upid = upid;
        map_put(&threads->by_pid_and_tid, upid, (uint64_t)tid, utid);
        tasks->reuses++;
    }
    *vector_at(&tasks->thread_has_track, utid) = true;
    return utid;
}

uint32_t described_tasks_claim_process(struct described_tasks *tasks, struct task_descriptor descriptor, int64_t ts)
{
    int64_t pid = descriptor_pid(descriptor);
    uint32_t upid = threads_process_at(tasks->threads, pid, ts);
    if (upid >= tasks->kernel_processes && *vector_at(&tasks->process_has_track, upid)) {
        threads_start_process(tasks->threads, pid, CELL_NULL, NO_ID);
        upid = threads_process_at(tasks->threads, pid, TS_MAX);
        tasks->reuses++;
    }
    *vector_at(&tasks->process_has_track, upid) = true;
    return upid;
}

static string_id text_or_none(const struct described_tasks *tasks, struct str message, uint32_t tag)
{
    struct str text = wire_get_bytes(message, tag);
    return text.size ? string_pool_intern(tasks->store->strings, text) : STRING_NONE;
}

void described_tasks_name_thread(struct described_tasks *tasks, uint32_t utid, struct task_descriptor descriptor)
{
    uint64_t type = max_u64(wire_get_int(descriptor.chrome, CHROME_THREAD_TYPE),
                            wire_get_int(descriptor.plain, THREAD_DESC_CHROME_TYPE));
    if (type < COUNT_OF(chrome_thread_names))
        threads_name(tasks->threads, utid, store_intern(tasks->store, chrome_thread_names[type]), NAME_LISTED);
    threads_name(tasks->threads, utid, text_or_none(tasks, descriptor.plain, THREAD_DESC_NAME), NAME_FIXED);
}

static string_id process_type_name(const struct described_tasks *tasks, struct task_descriptor descriptor)
{
    uint64_t type = max_u64(wire_get_int(descriptor.chrome, CHROME_PROCESS_TYPE),
                            wire_get_int(descriptor.plain, PROCESS_DESC_CHROME_TYPE));
    return type < COUNT_OF(chrome_process_names) ? store_intern(tasks->store, chrome_process_names[type]) : STRING_NONE;
}

static void offer_name(struct described_tasks *tasks, uint32_t upid, string_id name, uint8_t rank)
{
    struct process *process = &tasks->threads->processes.items[upid];
    uint8_t *held = vector_at(&tasks->process_name_ranks, upid);
    if (*held == RANK_NONE && process->name != STRING_NONE)
        *held = RANK_SYSTEM;
    if (name != STRING_NONE && rank >= *held) {
        process->name = name;
        *held = rank;
    }
}

void described_tasks_name_process(struct described_tasks *tasks, uint32_t upid, struct task_descriptor descriptor)
{
    offer_name(tasks, upid, process_type_name(tasks, descriptor), RANK_TYPE);
    offer_name(tasks, upid, text_or_none(tasks, descriptor.plain, PROCESS_DESC_NAME), RANK_DESCRIPTOR);
    struct process *process = &tasks->threads->processes.items[upid];
    int64_t start_ts = (int64_t)wire_get_int(descriptor.plain, PROCESS_DESC_START_TS);
    if (start_ts > 0 && start_ts <= TS_MAX && process->start_ts == CELL_NULL)
        process->start_ts = time_shifted(tasks->shift, start_ts);
}

static void add_arg(struct store *store, int64_t *set, const char *key, enum arg_type type, int64_t cell)
{
    if (cell != (type == ARG_STRING ? STRING_NONE : CELL_NULL))
        args_add(store, set, store_intern(store, key), type, cell);
}

void described_tasks_add_thread_args(struct described_tasks *tasks, uint32_t utid, int64_t rank)
{
    struct thread *thread = &tasks->threads->threads.items[utid];
    int64_t set = CELL_NULL;
    add_arg(tasks->store, &set, "thread_sort_index_hint", ARG_INT, rank);
    if (set != CELL_NULL && !thread->arg_set)
        thread->arg_set = set;
}

void described_tasks_add_process_args(struct described_tasks *tasks, uint32_t upid, struct task_descriptor descriptor,
                                      int64_t rank)
{
    struct store *store = tasks->store;
    struct process *process = &tasks->threads->processes.items[upid];
    if (process->arg_set)
        return;
    int64_t set = CELL_NULL;
    add_arg(store, &set, "process_sort_index_hint", ARG_INT, rank);
    add_arg(store, &set, "chrome.process_type", ARG_STRING, process_type_name(tasks, descriptor));
    add_arg(store, &set, "chrome.host_app_package_name", ARG_STRING,
            text_or_none(tasks, descriptor.chrome, CHROME_PROCESS_HOST_APP));
    struct wire_field field;
    if (wire_find(descriptor.chrome, CHROME_PROCESS_CRASH_ID, &field))
        add_arg(store, &set, "chrome.crash_trace_id", ARG_UINT, (int64_t)field.value);
    unsigned labels = 0;
    for (struct wire wire = wire_of(descriptor.plain); wire_next(&wire, &field);) {
        if (field.tag != PROCESS_DESC_LABEL)
            continue;
        char key[48];
        snprintf(key, sizeof(key), "chrome.process_label[%u]", labels++);
        add_arg(store, &set, key, ARG_STRING, string_pool_intern(store->strings, wire_bytes(&field)));
    }
    process->arg_set = set == CELL_NULL ? 0 : set;
}
