/* The collector polls the layer's fences: a wait in the driver could cover only one queue, and cost a wake-up each. */
#include "layer/collector.h"

#include <signal.h>

#include "layer/packets.h"

enum { ROUND_MS = 10 };
#define LAST_WORK_NS (NS_PER_SECOND / 10) /* how long the end waits for work that is still running */
#define LAST_SEND_NS (NS_PER_SECOND * 3 / 4)

struct collector {
    struct device *device;
    pthread_t thread;
    struct connection connection;
    struct packets packets;
    struct layer_counts sent;
};

static struct batch *batch_at(const struct queue *queue, uint64_t number)
{
    return queue->batches[number % MAX_BATCHES];
}

static bool start_reading(struct collector *collector, struct queue *queue)
{
    queue->reader = calloc(1, sizeof(*queue->reader));
    if (!queue->reader)
        return false;
    gpu_clock_init(&queue->reader->clock, queue->device, queue->family);
    packets_add_queue(&collector->packets, queue);
    return true;
}

static void write_batch(struct collector *collector, struct queue *queue, const struct batch *batch, int64_t done_ts)
{
    struct queue_reader *reader = queue->reader;
    uint64_t written = 0;
    stages_read(queue, batch, done_ts);
    for (size_t i = 0; i < reader->stages.count; i++) {
        if (reader->stages.items[i].end_ts) {
            packets_add_stage(&collector->packets, queue, batch->submission, &reader->stages.items[i]);
            written++;
        }
    }
    stages_keep_open_labels(reader);
    queue->device->counts.stages += written;
}

/* A fence covers all that was submitted to its queue before it, so a later one stands in for a stranded batch's. */
static uint64_t find_finished(const struct queue *queue)
{
    struct device *device = queue->device;
    uint64_t finished = queue->collected;
    for (uint64_t i = finished, submitted = queue->submitted; i < submitted; i++) {
        const struct batch *batch = batch_at(queue, i);
        if (batch->is_stranded)
            continue;
        if (device->next.GetFenceStatus(device->handle, batch->fence) != VK_SUCCESS)
            break;
        finished = i + 1;
    }
    return finished;
}

static void collect_queue(struct collector *collector, struct queue *queue)
{
    struct device *device = queue->device;
    uint64_t finished = find_finished(queue);
    if (finished == queue->collected || (!queue->reader && !start_reading(collector, queue)))
        return;
    int64_t done_ts = layer_now();
    gpu_clock_calibrate(&queue->reader->clock);
    for (; queue->collected < finished; queue->collected++) {
        struct batch *batch = batch_at(queue, queue->collected);
        write_batch(collector, queue, batch, done_ts);
        batch_drop_executions(batch, 0);
        if (!batch->is_stranded)
            batch->is_stranded = device->next.ResetFences(device->handle, 1, &batch->fence) != VK_SUCCESS;
    }
}

static void send_counts(struct collector *collector, bool is_last)
{
    const struct device_counts *from = &collector->device->counts;
    struct layer_counts counts = {
        .submits = from->submits,
        .presents = from->presents,
        .stages = from->stages,
        .unsupported = from->unsupported,
        .no_room = from->no_room,
        .unfinished = from->unfinished,
        .unreliable = from->unreliable,
        .stages_skipped = from->stages_skipped,
        .calls_dropped = from->calls_dropped,
        .uncalibrated = !collector->device->next.GetCalibratedTimestamps,
        .application_ns = from->application_ns,
        .collector_ns = collector->sent.collector_ns,
    };
    if (!is_last && memcmp(&counts, &collector->sent, sizeof(counts)) == 0)
        return;
    counts.collector_ns = (uint64_t)clock_ns(CLOCK_THREAD_CPUTIME_ID);
    collector->sent = counts;
    char message[1 + sizeof(counts)] = {LAYER_COUNTS};
    memcpy(message + 1, &counts, sizeof(counts));
    connection_send(&collector->connection, message, sizeof(message));
}

static void collect(struct collector *collector)
{
    struct tracking *tracking = collector->device->tracking;
    size_t count;
    const struct call *calls = calls_take(tracking->calls, &count);
    for (size_t i = 0; i < count; i++)
        packets_add_call(&collector->packets, &calls[i]);
    for (struct queue *queue = tracking->first_queue; queue; queue = queue->next)
        collect_queue(collector, queue);
    packets_flush(&collector->packets);
}

static void wait_for_last_work(struct device *device)
{
    int64_t until = layer_now() + LAST_WORK_NS;
    for (struct queue *queue = device->tracking->first_queue; queue; queue = queue->next) {
        uint64_t submitted = queue->submitted;
        const struct batch *last = submitted > queue->collected ? batch_at(queue, submitted - 1) : NULL;
        if (last && !last->is_stranded)
            device->next.WaitForFences(device->handle, 1, &last->fence, VK_TRUE,
                                       (uint64_t)max_i64(until - layer_now(), 0));
    }
}

static void end_reading(struct queue *queue)
{
    for (uint64_t i = queue->collected; i < queue->submitted; i++)
        queue->device->counts.unfinished += batch_at(queue, i)->executions.count;
    if (queue->reader)
        free(queue->reader->stages.items);
    free(queue->reader);
}

static void *run(void *argument)
{
    struct collector *collector = argument;
    struct device *device = collector->device;
    struct connection *connection = &collector->connection;
    pthread_setname_np(pthread_self(), "fenceline");
    if (connection_greet(connection)) {
        packets_begin(&collector->packets, device, connection);
        while (!connection->deadline && connection_rest(connection, ROUND_MS)) {
            collect(collector);
            send_counts(collector, false);
        }
        device->is_recording = false;
        wait_for_last_work(device);
        collect(collector);
        for (struct queue *queue = device->tracking->first_queue; queue; queue = queue->next)
            end_reading(queue);
        send_counts(collector, true);
    }
    device->is_recording = false;
    connection_close(connection);
    return NULL;
}

struct collector *collector_start(struct device *device, int socket)
{
    struct collector *collector = calloc(1, sizeof(*collector));
    if (!collector)
        return NULL;
    collector->device = device;
    collector->connection.socket = socket;
    collector->connection.wake_fd = device->tracking->wake_fd;

    /* The program's signals are for its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&collector->thread, NULL, run, collector);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return collector;
    free(collector);
    return NULL;
}

void collector_stop(struct collector *collector, bool is_exiting)
{
    collector->connection.deadline = layer_now() + LAST_SEND_NS;
    device_wake_collector(collector->device);
    /* A program may call exit() from a signal handler, in a thread that holds a lock which the collector needs. */
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 2;
    if ((is_exiting ? pthread_timedjoin_np(collector->thread, NULL, &limit) : pthread_join(collector->thread, NULL)) ==
        0)
        free(collector);
}
