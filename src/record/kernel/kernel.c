/* The source of kernel events: sets tracing up, and drains the CPUs' buffers on a thread of its own. */
#include <errno.h>
#include <inttypes.h>
#include <tracefs.h>
#include <unistd.h>

#include "format/proto/tags.h"
#include "record/background.h"
#include "record/kernel/bundler.h"
#include "record/kernel/markers.h"

/* A timer and not poll(), which on many kernels wakes for every event, our own waking among them. */
enum { CALM_PAUSE_NS = 100000000, BUSY_PAUSE_NS = 10000000 };
enum { CPU_STATS_CPU = WIRE_INT(1) };

struct kernel {
    struct record_notes notes;
    struct tracing tracing;
    struct event_choice choice;
    struct event_encoder encoder;
    struct task_lister tasks;
    struct bundler bundler;
    VECTOR(struct cpu_stream) streams; /* beside the pipes */
    char *page;
    struct proto_writer stats;
    uint64_t lost_count, gaps_in_stats;
    int64_t markers_before;
    struct background drainer;
};

/* Reads what was logged until `until`, and no more: reading may itself cause events. Returns how many pages. */
static size_t drain_cpu(struct kernel *kernel, int fd, struct cpu_stream *stream, uint64_t until)
{
    size_t count = 0;
    for (; stream->last_ts <= until; count++) {
        ssize_t size = read(fd, kernel->page, kernel->tracing.page_size);
        if (size < 0 && errno != EAGAIN && errno != EINTR && errno != ENODEV)
            error_raise("cannot read the buffer of CPU %u: %s", stream->cpu, strerror(errno));
        if (size <= 0)
            break;
        bundler_add_page(&kernel->bundler, stream, (struct str){kernel->page, (size_t)size}, &kernel->tracing);
    }
    bundler_flush(&kernel->bundler, stream);
    return count;
}

static void write_stats(struct kernel *kernel, unsigned phase)
{
    struct proto_writer *writer = &kernel->stats;
    writer->count = 0;
    kernel->lost_count = 0;
    kernel->gaps_in_stats = kernel->bundler.gap_count;
    size_t packet = proto_begin(writer, TRACE_PACKET);
    proto_put_uint(writer, PACKET_SEQUENCE_ID, kernel->tasks.sequence_id);
    size_t stats = proto_begin(writer, PACKET_FTRACE_STATS);
    proto_put_uint(writer, STATS_PHASE, phase);
    vector_each(stream, &kernel->streams) {
        struct buffer_stats losses = buffer_stats_read(kernel->tracing.instance, stream->cpu);
        kernel->lost_count += losses.overrun + losses.commit_overrun + losses.dropped;
        size_t cpu = proto_begin(writer, STATS_CPU);
        proto_put_uint(writer, CPU_STATS_CPU, stream->cpu);
        proto_put_uint(writer, CPU_STATS_OVERRUN, losses.overrun);
        proto_put_uint(writer, CPU_STATS_COMMIT_OVERRUN, losses.commit_overrun);
        proto_put_uint(writer, CPU_STATS_DROPPED, losses.dropped);
        proto_end(writer, cpu);
    }
    proto_end(writer, stats);
    proto_end(writer, packet);
    sink_write(kernel->tasks.sink, phase == STATS_PHASE_START ? PACKET_LASTING : PACKET_TIMED, proto_written(writer));
}

/* Returns whether a buffer is filling fast. */
static bool drain_all(struct kernel *kernel, uint64_t until)
{
    size_t most_pages = 0;
    for (size_t i = 0; i < kernel->streams.count; i++) {
        size_t pages = drain_cpu(kernel, kernel->tracing.pipes.items[i].fd, &kernel->streams.items[i], until);
        most_pages = max_u64(most_pages, pages);
    }
    tasks_list_noted(&kernel->tasks);
    /* At once, so that the count survives a kill. */
    if (kernel->bundler.gap_count > kernel->gaps_in_stats)
        write_stats(kernel, STATS_PHASE_END);
    return most_pages > 2 && most_pages * kernel->tracing.page_size > kernel->tracing.buffer_kb * 1024 / 32;
}

static bool drain_until_stopped(void *state, struct error *error)
{
    (void)error;
    struct kernel *kernel = state;
    for (int64_t pause = BUSY_PAUSE_NS; background_sleep_until(&kernel->drainer, monotonic_now() + pause);)
        pause = drain_all(kernel, (uint64_t)record_now()) ? BUSY_PAUSE_NS : CALM_PAUSE_NS;
    drain_all(kernel, UINT64_MAX); /* tracing is off by now */
    write_stats(kernel, STATS_PHASE_END);
    return true;
}

static void begin_recording(struct kernel *kernel, struct sink *sink)
{
    encoder_init(&kernel->encoder, &kernel->choice);
    encoder_load_symbols(&kernel->encoder, &kernel->tracing);
    kernel->tasks = (struct task_lister){sink, sink_new_sequence(sink)};
    kernel->bundler = (struct bundler){sink, sink_new_sequence(sink), &kernel->encoder};
    kernel->page = memory_zeroed(1, kernel->tracing.page_size + INPUT_PADDING);
    vector_each(pipe, &kernel->tracing.pipes)
        vector_push(&kernel->streams, {pipe->cpu});
    write_stats(kernel, STATS_PHASE_START);
    kernel->markers_before = markers_missed(&kernel->tracing);

    /* Before the listing, so that no task is born unseen between the two. */
    if (tracefs_instance_file_write(kernel->tracing.instance, "tracing_on", "1") < 0)
        error_raise("cannot switch tracing on: %s", strerror(errno));
    if (tasks_can_be_listed()) {
        kernel->bundler.tasks = &kernel->tasks;
        tasks_list_all(&kernel->tasks);
    } else {
        notes_warn(&kernel->notes,
                   "kernel events have the host's pids, not this pid namespace's, so threads that began "
                   "earlier have no process; run outside the container, or share the host's pids");
    }
    background_start(&kernel->drainer, "fenceline-drain", drain_until_stopped, kernel);
}

static bool go_without(const struct kernel *kernel, const struct error *cause)
{
    notes_warn(&kernel->notes, "kernel events are not recorded: %s", cause->message);
    return true;
}

static bool start(void *state, const struct record_settings *settings, struct sink *sink,
                  const struct record_notes *notes, struct error *error)
{
    struct kernel *kernel = state;
    struct error lack;
    kernel->notes = *notes;
    if (!tracing_open(&kernel->tracing, &lack) || !choice_read_offer(&kernel->choice, &kernel->tracing, &lack))
        return go_without(kernel, &lack);
    if (!choice_add_named(&kernel->choice, settings, error))
        return false;
    if (!tracing_make_instance(&kernel->tracing, &lack))
        return go_without(kernel, &lack);
    choice_settle(&kernel->choice, &kernel->tracing);
    choice_enable(&kernel->choice, &kernel->tracing, &kernel->notes);
    if (!tracing_set_buffer(&kernel->tracing, settings->buffer_kb, settings->buffer_kb ? error : &lack))
        return !settings->buffer_kb && go_without(kernel, &lack);
    begin_recording(kernel, sink);
    return true;
}

static void warn_of_losses(struct kernel *kernel)
{
    const struct record_notes *notes = &kernel->notes;
    if (kernel->drainer.has_failed)
        notes_warn(notes, "kernel events end early: %s", kernel->drainer.failure.message);
    if (kernel->lost_count)
        notes_warn(notes, "the kernel lost %" PRIu64 " events; try a larger buffer, such as --buffer-kb %" PRIu64,
                   kernel->lost_count, max_u64(4 * kernel->tracing.buffer_kb, 8192));
    if (kernel->bundler.unreadable_count)
        notes_warn(notes, "%" PRIu64 " kernel events fit no format that was enabled, and are left out",
                   kernel->bundler.unreadable_count);
    markers_warn(&kernel->tracing, kernel->markers_before, notes);
}

static void stop(void *state)
{
    struct kernel *kernel = state;
    if (kernel->drainer.is_running) {
        tracefs_instance_file_write(kernel->tracing.instance, "tracing_on", "0");
        background_stop(&kernel->drainer);
        warn_of_losses(kernel);
    }
    struct error warning;
    if (!tracing_close(&kernel->tracing, &warning))
        notes_warn(&kernel->notes, "%s", warning.message);
    bundler_free(&kernel->bundler);
    tasks_free(&kernel->tasks);
    encoder_free(&kernel->encoder);
    choice_free(&kernel->choice);
    vector_free(&kernel->streams);
    vector_free(&kernel->stats);
    free(kernel->page);
}

static void list(const struct record_settings *settings, const struct record_notes *notes)
{
    struct tracing tracing;
    struct event_choice choice = {0};
    struct error lack;
    (void)settings;
    if (tracing_open(&tracing, &lack) && choice_read_offer(&choice, &tracing, &lack)) {
        choice_settle(&choice, &tracing);
        choice_list(&choice, notes);
        markers_list(&tracing, notes);
    } else {
        notes->offer(notes->context, false, "kernel events", lack.message);
    }
    choice_free(&choice);
    tracing_close(&tracing, &lack);
}

const struct record_source kernel_source = {.list = list, .size = sizeof(struct kernel), .start = start, .stop = stop};
