/* The frequency and memory events that Android asks of every GPU driver. */

#include "gpu/counters.h"
#include "gpu/driver.h"

enum { FREQUENCY_KHZ, FREQUENCY_GPU };

static const struct event_field frequency_fields[] = {
    [FREQUENCY_KHZ] = {"state", FIELD_INT, 2},
    [FREQUENCY_GPU] = {"gpu_id", FIELD_INT, 1},
};

enum { MEMORY_GPU, MEMORY_PID, MEMORY_BYTES };

static const struct event_field memory_fields[] = {
    [MEMORY_GPU] = {"gpu_id", FIELD_INT, 1},
    [MEMORY_PID] = {"pid", FIELD_INT, 2},
    [MEMORY_BYTES] = {"size", FIELD_INT, 3},
};

static const struct event_type frequency = {"power", "gpu_frequency", 332, EVENT_FIELDS(frequency_fields)};
static const struct event_type memory = {"gpu_mem", "gpu_mem_total", 340, EVENT_FIELDS(memory_fields)};

/* kgsl has an event of the same name with other fields, and text does not say whose it is. */
static void on_frequency(void *gpus, const struct kernel_event *event)
{
    if (event_has(event, FREQUENCY_KHZ))
        gpu_count_frequency(gpus, event_int(event, FREQUENCY_GPU), event->ts, (double)event_u64(event, FREQUENCY_KHZ));
}

/* Pid 0 is the whole GPU. A process's memory is also freed after its death, which must not bring it back. */
static void on_memory(void *state, const struct kernel_event *event)
{
    struct gpus *gpus = state;
    struct threads *threads = gpus->machine->threads;
    int64_t pid = event_int(event, MEMORY_PID);
    uint32_t upid = NO_ID;
    if (pid != 0) {
        uint32_t utid = threads_find(threads, pid);
        bool dead = utid != NO_ID && threads->threads.items[utid].end_ts != CELL_NULL;
        upid = dead ? threads_upid(threads, utid) : threads_get_process(threads, pid);
        if (upid == NO_ID)
            return;
    }
    gpu_count_memory(gpus, event_int(event, MEMORY_GPU), upid, event->ts, (double)event_u64(event, MEMORY_BYTES));
}

static void start(void *state, struct gpus *gpus)
{
    static const struct subscription events[] = {{&frequency, on_frequency}, {&memory, on_memory}};
    (void)state;
    machine_subscribe(gpus->machine, events, COUNT_OF(events), gpus);
}

const struct gpu_driver android_driver = {.start = start};
