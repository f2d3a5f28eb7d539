/* The source of GPU counters: lists the GPUs in the trace, and samples them on a thread of its own. */
#include <inttypes.h>
#include <signal.h>

#include "format/proto/listed_gpus.h"
#include "format/proto/tags.h"
#include "layer/protocol.h"
#include "record/background.h"
#include "record/counters/clients.h"
#include "record/counters/offers.h"

/*
 * Slow sensors and processes are read in every fifth round, or more often if that is under 20 times a second. They cost
 * the kernel more, and many drivers add a job's time only when it ends, so intervals below a frame show only noise.
 */
enum { MAX_STRIDE = 5, FULL_ROUND_HZ = 20 };

struct counters {
    struct record_notes notes;
    struct devices devices;
    struct clients clients;
    struct series_writer writer;
    const char *addresses; /* for the Vulkan layer */
    int64_t period_ns;
    unsigned stride;
    struct background sampler;
};

static void put_text(struct proto_writer *to, uint32_t tag, const char *text)
{
    if (*text)
        proto_put_bytes(to, tag, str_from(text));
}

static void put_extra(struct proto_writer *to, const char *key, const char *value)
{
    if (!*value)
        return;
    size_t extra = proto_begin(to, WIRE_LEN(INFO_EXTRA));
    put_text(to, WIRE_LEN(EXTRA_KEY), key);
    put_text(to, WIRE_LEN(EXTRA_VALUE), value);
    proto_end(to, extra);
}

static void describe_gpus(struct counters *self)
{
    struct proto_writer *to = &self->writer.lasting;
    size_t packet = proto_begin(to, TRACE_PACKET);
    proto_put_uint(to, PACKET_SEQUENCE_ID, self->writer.sequence);
    proto_put_uint(to, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_STATE_CLEARED);
    size_t info = proto_begin(to, WIRE_LEN(GPU_INFO_PACKET));
    vector_each(device, &self->devices.all) {
        size_t gpu = proto_begin(to, WIRE_LEN(INFO_GPUS));
        put_text(to, WIRE_LEN(INFO_NAME), *device->name ? device->name : device->address);
        put_text(to, WIRE_LEN(INFO_VENDOR), device->ops->vendor);
        put_text(to, WIRE_LEN(INFO_PCI_BDF), device_is_pci(device) ? device->address : "");
        put_extra(to, LISTED_DEVICE_KEY, device->address);
        put_extra(to, LISTED_DRIVER_KEY, device->driver);
        put_extra(to, LISTED_CARD_KEY, last_part(device->card));
        proto_end(to, gpu);
    }
    proto_end(to, info);
    proto_end(to, packet);
}

static void sample(struct counters *self, bool is_full)
{
    struct round round = {&self->writer, 0, is_full};
    vector_each(device, &self->devices.all) {
        round.ts = record_now();
        device_sample(device, &round);
    }
    if (!is_full)
        return;
    round.ts = record_now();
    clients_sample(&self->clients, &round);
    series_flush(&self->writer);
    clients_search(&self->clients, round.ts);
}

static bool sample_until_stopped(void *context, struct error *error)
{
    (void)error;
    struct counters *self = context;
    int64_t due = monotonic_now() + self->period_ns;
    for (uint64_t round = 1; background_sleep_until(&self->sampler, due); round++) {
        sample(self, round % self->stride == 0);
        /* Rounds that were missed are not made up for. */
        due += (max_i64(monotonic_now() - due, 0) / self->period_ns + 1) * self->period_ns;
    }
    self->writer.is_ending = true;
    sample(self, true);
    return true;
}

static bool start_sampling(void *context, struct error *error)
{
    (void)error;
    struct counters *self = context;
    devices_open(&self->devices);
    self->addresses = "";
    vector_each(device, &self->devices.all)
        self->addresses = arena_format(device->arena, "%s%s%s", self->addresses, device->id ? " " : "",
                                       device_is_pci(device) ? device->address : "-");
    if (self->devices.all.count == 0)
        return true;
    describe_gpus(self);
    series_flush(&self->writer);
    if (self->period_ns == 0)
        return true;
    clients_open(&self->clients, &self->devices);
    clients_search(&self->clients, record_now());
    sample(self, true);
    background_start(&self->sampler, "fl-counters", sample_until_stopped, self);
    return true;
}

static bool start(void *state, const struct record_settings *settings, struct sink *sink,
                  const struct record_notes *notes, struct error *error)
{
    struct counters *self = state;
    self->notes = *notes;
    self->devices.root = settings->root;
    self->writer = (struct series_writer){sink, settings->root, sink_new_sequence(sink)};
    self->period_ns = settings->sample_hz ? max_i64(NS_PER_SECOND / settings->sample_hz, 1) : 0;
    self->stride = (unsigned)min_u64(max_u64(settings->sample_hz / FULL_ROUND_HZ, 1), MAX_STRIDE);

    /* Threads that a vendor's library starts must block the signals too. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool is_started = error_guard(start_sampling, self, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_started;
}

static void prepare_command(void *state, environment_list *environment)
{
    const struct counters *self = state;
    vector_push(environment, memory_format("%s=%s", LAYER_GPUS_VARIABLE, self->addresses));
}

static void warn_of_losses(struct counters *self)
{
    const struct record_notes *notes = &self->notes;
    if (self->sampler.has_failed)
        notes_warn(notes, "GPU counters ended early: %s", self->sampler.failure.message);
    vector_each(device, &self->devices.all) {
        const char *title = device_title(device);
        if (device->lack)
            notes_warn(notes, "%s: %s were not recorded; %s", title, device->lack, device->remedy);
        if (device->failed_reads)
            notes_warn(notes, "%s: %" PRIu64 " of its counters' readings failed", title, device->failed_reads);
    }
}

static void stop(void *state)
{
    struct counters *self = state;
    if (self->sampler.is_running) {
        background_stop(&self->sampler);
        warn_of_losses(self);
    }
    clients_close(&self->clients);
    devices_close(&self->devices);
    series_writer_free(&self->writer);
}

const struct record_source counters_source = {counters_list, sizeof(struct counters), start, prepare_command, stop};
