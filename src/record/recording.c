#include "record/recording.h"

#include <poll.h>
#include <unistd.h>

#include "record/sink_owner.h"
#include "record/system_packets.h"

static const struct record_source *const sources[PART_COUNT] = {
    [PART_KERNEL] = &kernel_source,
    [PART_COUNTERS] = &counters_source,
    [PART_VULKAN] = &vulkan_source,
};

enum { MS = 1000000, FIRST_LOOK_NS = 5 * MS, LOOK_INTERVAL_NS = 200 * MS, SNAPSHOT_INTERVAL_NS = 1000 * MS };
enum { GRACE_NS = 50 * MS };

void recording_list(const struct record_plan *plan)
{
    for (unsigned part = 0; part < PART_COUNT; part++) {
        if (!plan->leaves_out[part])
            sources[part]->list(&plan->settings, &plan->notes);
    }
}

static void send_packets(struct recording *self, enum packet_life life)
{
    sink_write(self->sink, life, proto_written(&self->packets));
    self->packets.count = 0;
}

static bool start_sources(struct recording *self, struct error *error)
{
    const struct record_plan *plan = &self->plan;
    for (unsigned part = 0; part < PART_COUNT; part++) {
        /* The layer reaches only the command. */
        if (plan->leaves_out[part] || (part == PART_VULKAN && !plan->command))
            continue;
        self->states[part] = memory_zeroed(1, sources[part]->size);
        if (!sources[part]->start(self->states[part], &plan->settings, self->sink, &plan->notes, error))
            return false;
        if (plan->command && sources[part]->prepare_command)
            sources[part]->prepare_command(self->states[part], &self->environment);
    }
    return true;
}

static void name_offspring(struct recording *self)
{
    if (self->child.pid)
        offspring_put_news(&self->offspring, self->child.pid, &self->packets);
    send_packets(self, PACKET_LASTING);
}

bool recording_start(struct recording *self, const char *path, struct error *error)
{
    const struct record_plan *plan = &self->plan;
    if (plan->settings.uid != geteuid())
        user_find(&self->user, plan->settings.uid, plan->settings.gid);
    if (plan->command && !child_fork(&self->child, plan->command, &self->user, plan->open_file_limit, error))
        return false;
    self->sink = sink_open(path, plan->ring_ns, &self->user, error);
    if (!self->sink)
        return false;
    put_clock_snapshot(&self->packets);
    put_system_info(&self->packets, record_now());
    send_packets(self, PACKET_LASTING);
    put_tracing_started(&self->packets, record_now());
    send_packets(self, PACKET_TIMED);

    if (!start_sources(self, error))
        return false;
    self->start_ts = record_now();
    if (plan->command) {
        if (!child_release(&self->child, &self->environment, error))
            return false;
        offspring_put_command(self->child.pid, plan->settings.uid, plan->command, self->start_ts, &self->packets);
        send_packets(self, PACKET_LASTING);
    }
    return sink_publish(self->sink, error);
}

/* The command's last jobs may still be on the GPU. This must not push much else out of a ring. */
static void await_last_jobs(const struct recording *self, int stop_fd, int64_t left)
{
    int64_t pause = min_i64(min_i64(GRACE_NS, left), self->plan.ring_ns ? self->plan.ring_ns / 8 : INT64_MAX);
    if (pause > 0)
        ppoll(&(struct pollfd){stop_fd, POLLIN}, 1, &(struct timespec){0, pause}, NULL);
}

enum recording_end recording_wait(struct recording *self, int stop_fd)
{
    struct pollfd events[] = {{stop_fd, POLLIN}, {self->child.pid ? self->child.pidfd : -1, POLLIN}};
    for (int64_t snapshot_ts = self->start_ts;;) {
        int64_t now = record_now(), elapsed = now - self->start_ts;
        int64_t left = self->plan.duration_ns ? self->plan.duration_ns - elapsed : INT64_MAX;
        name_offspring(self);
        /* Ctrl-C ends the command too, so the request counts first. */
        bool has_ended = child_has_ended(&self->child);
        if (poll(events, 1, 0) > 0)
            return END_BY_REQUEST;
        if (has_ended) {
            await_last_jobs(self, stop_fd, left);
            return END_OF_COMMAND;
        }
        if (sink_has_failed(self->sink))
            return END_BY_FAILURE;
        if (left <= 0)
            return END_OF_DURATION;
        if (now - snapshot_ts >= SNAPSHOT_INTERVAL_NS) {
            put_clock_snapshot(&self->packets);
            send_packets(self, PACKET_TIMED);
            snapshot_ts = now;
        }
        /* A command starts most of its processes at once, so it is looked at more often then. */
        int64_t pause = min_i64(min_i64(FIRST_LOOK_NS + elapsed / 4, LOOK_INTERVAL_NS), left);
        ppoll(events, COUNT_OF(events), &(struct timespec){0, pause}, NULL);
    }
}

struct started_source {
    const struct record_source *source;
    void *state;
};

static bool stop_source(void *context, struct error *error)
{
    (void)error;
    const struct started_source *started = context;
    started->source->stop(started->state);
    return true;
}

static bool write_ending(void *context, struct error *error)
{
    (void)error;
    struct recording *self = context;
    self->packets.count = 0;
    put_clock_snapshot(&self->packets);
    put_tracing_ended(&self->packets, record_now());
    send_packets(self, PACKET_TIMED);
    return true;
}

bool recording_stop(struct recording *self, struct error *error)
{
    bool done = true;
    self->end_ts = record_now();
    for (unsigned part = 0; part < PART_COUNT; part++) {
        if (self->states[part])
            done &= error_guard(stop_source, &(struct started_source){sources[part], self->states[part]}, error);
        free(self->states[part]);
        self->states[part] = NULL;
    }
    if (self->sink) {
        done &= error_guard(write_ending, self, error);
        done &= sink_close(self->sink, self->end_ts, error);
        self->sink = NULL;
    }
    return done;
}

void recording_free(struct recording *self)
{
    child_free(&self->child);
    offspring_free(&self->offspring);
    user_free(&self->user);
    vector_each(variable, &self->environment)
        free(*variable);
    vector_free(&self->environment);
    vector_free(&self->packets);
}
