/* Gathers packets in memory, and a thread of its own writes them, so that no source waits for the disk. */
#include <stdatomic.h>

#include "record/background.h"
#include "record/sink_owner.h"
#include "record/trace_writer.h"

/* Past MAX_WAITING_BYTES the sources wait, and count their own losses. */
enum { WRITE_INTERVAL_NS = 50000000, EAGER_BYTES = 1 << 20, MAX_WAITING_BYTES = 64 << 20 };

struct batch {
    struct proto_writer all, lasting;
};

struct sink {
    struct trace_writer writer;
    struct batch writing;
    pthread_t thread;
    bool has_thread;
    atomic_uint last_sequence;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t has_work, has_room;
    struct batch waiting;
    bool is_draining, is_closing, has_failed;
    struct error failure;
};

static void fail(struct sink *sink, const struct error *error)
{
    if (!sink->has_failed)
        sink->failure = *error;
    sink->has_failed = true;
    pthread_cond_broadcast(&sink->has_room);
}

struct addition {
    struct batch *batch;
    struct str packets;
    bool outlasts_ring;
};

static bool add(void *context, struct error *error)
{
    (void)error;
    const struct addition *addition = context;
    proto_put_raw(&addition->batch->all, addition->packets);
    if (addition->outlasts_ring)
        proto_put_raw(&addition->batch->lasting, addition->packets);
    return true;
}

void sink_write(struct sink *sink, enum packet_life life, struct str packets)
{
    struct addition addition = {&sink->waiting, packets, life == PACKET_LASTING && sink->writer.ring_ns};
    struct error error;
    pthread_mutex_lock(&sink->lock);
    while (sink->is_draining && !sink->has_failed && sink->waiting.all.count > MAX_WAITING_BYTES)
        pthread_cond_wait(&sink->has_room, &sink->lock);
    if (!sink->has_failed && !error_guard(add, &addition, &error))
        fail(sink, &error);
    if (sink->waiting.all.count > EAGER_BYTES)
        pthread_cond_signal(&sink->has_work);
    pthread_mutex_unlock(&sink->lock);
}

uint32_t sink_new_sequence(struct sink *sink)
{
    return atomic_fetch_add(&sink->last_sequence, 1) + 1;
}

/* Call with the lock, which it lets go of meanwhile. */
static void write_waiting(struct sink *sink)
{
    struct batch batch = sink->waiting;
    sink->waiting = sink->writing;
    sink->writing = batch;
    sink->writing.all.count = sink->writing.lasting.count = 0;
    int64_t now = record_now();
    pthread_cond_broadcast(&sink->has_room);
    pthread_mutex_unlock(&sink->lock);
    struct error error;
    bool done =
        trace_writer_append(&sink->writer, proto_written(&batch.all), proto_written(&batch.lasting), now, &error);
    pthread_mutex_lock(&sink->lock);
    if (!done)
        fail(sink, &error);
}

static void *drain(void *context)
{
    struct sink *sink = context;
    pthread_mutex_lock(&sink->lock);
    while (!sink->has_failed && !(sink->is_closing && sink->waiting.all.count == 0)) {
        if (!sink->is_closing && sink->waiting.all.count <= EAGER_BYTES) {
            int64_t due = monotonic_now() + WRITE_INTERVAL_NS;
            struct timespec until = {due / NS_PER_SECOND, due % NS_PER_SECOND};
            pthread_cond_timedwait(&sink->has_work, &sink->lock, &until);
        }
        write_waiting(sink);
    }
    pthread_mutex_unlock(&sink->lock);
    return NULL;
}

struct sink *sink_open(const char *path, int64_t ring_ns, const struct user *user, struct error *error)
{
    struct sink *sink = NEW(struct sink);
    atomic_init(&sink->last_sequence, RECORDER_SEQUENCE);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_mutex_init(&sink->lock, NULL);
    pthread_cond_init(&sink->has_work, &steady);
    pthread_cond_init(&sink->has_room, NULL);
    pthread_condattr_destroy(&steady);
    if (trace_writer_open(&sink->writer, path, ring_ns, user, error))
        return sink;
    sink_close(sink, 0, error);
    return NULL;
}

bool sink_publish(struct sink *sink, struct error *error)
{
    pthread_mutex_lock(&sink->lock);
    write_waiting(sink);
    if (sink->has_failed)
        *error = sink->failure;
    bool done = !sink->has_failed;
    pthread_mutex_unlock(&sink->lock);
    if (!done || !trace_writer_publish(&sink->writer, error))
        return false;

    done = thread_start(&sink->thread, "fl-writer", drain, sink, error);
    pthread_mutex_lock(&sink->lock);
    sink->is_draining = sink->has_thread = done;
    pthread_mutex_unlock(&sink->lock);
    return done;
}

bool sink_has_failed(struct sink *sink)
{
    pthread_mutex_lock(&sink->lock);
    bool has_failed = sink->has_failed;
    pthread_mutex_unlock(&sink->lock);
    return has_failed;
}

bool sink_close(struct sink *sink, int64_t end_ts, struct error *error)
{
    pthread_mutex_lock(&sink->lock);
    sink->is_closing = true;
    pthread_cond_signal(&sink->has_work);
    pthread_mutex_unlock(&sink->lock);
    if (sink->has_thread)
        pthread_join(sink->thread, NULL);
    if (sink->has_failed)
        *error = sink->failure;
    bool done = !sink->has_failed && (!sink->has_thread || trace_writer_finish(&sink->writer, end_ts, error));

    trace_writer_close(&sink->writer);
    vector_free(&sink->waiting.all);
    vector_free(&sink->waiting.lasting);
    vector_free(&sink->writing.all);
    vector_free(&sink->writing.lasting);
    pthread_mutex_destroy(&sink->lock);
    pthread_cond_destroy(&sink->has_work);
    pthread_cond_destroy(&sink->has_room);
    free(sink);
    return done;
}
