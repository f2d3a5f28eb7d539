#include "gpu/drivers/i915_events.h"

static const struct event_field fields[] = {
    [I915_DEV] = {"dev", FIELD_INT},
    [I915_RING] = {"ring", FIELD_INT},
    [I915_CLASS] = {"class", FIELD_INT},
    [I915_INSTANCE] = {"instance", FIELD_INT},
    [I915_CTX] = {"ctx", FIELD_INT},
    [I915_SEQNO] = {"seqno", FIELD_INT},
    [I915_GLOBAL] = {"global", FIELD_INT, .other_name = "global_seqno"},
    [I915_PORT] = {"port", FIELD_INT},
    [I915_PRIO] = {"prio", FIELD_INT},
    [I915_COMPLETED] = {"completed", FIELD_INT},
    {"hw_id", FIELD_INT},
    {"tail", FIELD_INT},
    {"flags", FIELD_INT},
};

/* The ways in which an event names its request, newest first. */
#define BY_ENGINE "dev={dev}, engine={class}:{instance}, ctx={ctx}, seqno={seqno}"
#define BY_ENGINE_HW_ID "dev={dev}, engine={class}:{instance}, hw_id={hw_id}, ctx={ctx}, seqno={seqno}"
#define BY_RING_HW_ID "dev={dev}, hw_id={hw_id}, ring={ring}, ctx={ctx}, seqno={seqno}"
#define BY_RING "dev={dev}, ring={ring}, ctx={ctx}, seqno={seqno}"
#define BY_GLOBAL "dev={dev}, ring={ring}, seqno={seqno}"

#define SINCE_5_1(rest) (BY_ENGINE rest), (BY_ENGINE_HW_ID rest)
#define WITH_GLOBAL(rest) (BY_ENGINE_HW_ID rest), (BY_RING_HW_ID rest), (BY_RING rest), (BY_ENGINE rest)

static const char *const plain[] = {(BY_ENGINE ", tail={tail}"), WITH_GLOBAL(", global={global}"), SINCE_5_1(""),
                                    BY_GLOBAL, NULL};
static const char *const queue[] = {SINCE_5_1(", flags={flags}"), (BY_RING_HW_ID ", flags={flags}"),
                                    (BY_RING ", flags={flags}"), NULL};
static const char *const in[] = {SINCE_5_1(", prio={prio}, port={port}"),
                                 WITH_GLOBAL(", prio={prio}, global={global}, port={port}"),
                                 WITH_GLOBAL(", global={global}, port={port}"), NULL};
static const char *const out[] = {SINCE_5_1(", completed?={completed}"),
                                  WITH_GLOBAL(", global={global}, completed?={completed}"),
                                  (BY_RING ", global={global}"), NULL};
static const char *const wait[] = {SINCE_5_1(", flags={flags}"),
                                   SINCE_5_1(", blocking={blocking}, flags={flags}"),
                                   WITH_GLOBAL(", global={global}, blocking={blocking}, flags={flags}"),
                                   (BY_GLOBAL ", blocking={blocking}"),
                                   BY_GLOBAL,
                                   NULL};

#define EVENT(name, list)                                                                                              \
    {                                                                                                                  \
        "i915", name, EVENT_FIELDS(fields), .patterns = (list)                                                         \
    }
#define BOTH_NAMES(moment, list)                                                                                       \
    {                                                                                                                  \
        EVENT("i915_request_" moment, list), EVENT("i915_gem_request_" moment, list)                                   \
    }

static const struct event_type request_types[REQUEST_MOMENT_COUNT][2] = {
    [REQUEST_QUEUE] = BOTH_NAMES("queue", queue),
    [REQUEST_ADD] = BOTH_NAMES("add", plain),
    [REQUEST_SUBMIT] = BOTH_NAMES("submit", plain),
    [REQUEST_EXECUTE] = BOTH_NAMES("execute", plain),
    [REQUEST_IN] = BOTH_NAMES("in", in),
    [REQUEST_OUT] = BOTH_NAMES("out", out),
    [REQUEST_RETIRE] = BOTH_NAMES("retire", plain),
    [REQUEST_WAIT_BEGIN] = BOTH_NAMES("wait_begin", wait),
    [REQUEST_WAIT_END] = BOTH_NAMES("wait_end", plain),
};

static const char *const notify[] = {"dev={dev}, engine={class}:{instance}, seqno={seqno}, waiters={waiters}",
                                     (BY_GLOBAL ", waiters={waiters}"), BY_GLOBAL, NULL};
static const struct event_type engine_notify = EVENT("intel_engine_notify", notify);
static const struct event_type request_notify = EVENT("i915_gem_request_notify", notify);
static const struct event_type request_complete = EVENT("i915_gem_request_complete", plain);

static const struct event_field frequency_fields[] = {[I915_FREQ_MHZ] = {"freq", FIELD_INT}};
static const struct event_type freq_change = {"i915", "intel_gpu_freq_change", EVENT_FIELDS(frequency_fields),
                                              EVENT_PATTERNS("new_freq={freq}")};

static const struct event_field eviction_fields[] = {
    [I915_DEV] = {"dev", FIELD_INT},
    {"vm", FIELD_POINTER},
    {"size", FIELD_INT},
    {"align", FIELD_INT},
    {"start", FIELD_INT},
    {"color", FIELD_INT},
    {"flags", FIELD_INT},
};
static const char *const eviction[] = {
    "dev={dev}, vm={vm}, size={size}, align={align}",
    "dev={dev}, vm={vm}, start=0x{start:x} size={size}, color={color}, flags={flags:x}",
    "dev={dev}, vm={vm}",
    "dev={dev}",
    NULL,
};
static const struct event_type evictions[] = {
    {"i915", "i915_gem_evict", EVENT_FIELDS(eviction_fields), .patterns = eviction},
    {"i915", "i915_gem_evict_node", EVENT_FIELDS(eviction_fields), .patterns = eviction},
    {"i915", "i915_gem_evict_vm", EVENT_FIELDS(eviction_fields), .patterns = eviction},
    {"i915", "i915_gem_evict_everything", EVENT_FIELDS(eviction_fields), .patterns = eviction},
};

static const struct event_field context_fields[] = {
    {"guc_id", FIELD_INT}, {"pin_count", FIELD_INT}, {"sched_state", FIELD_INT}, {"guc_prio", FIELD_INT}};
static const char *const context[] = {
    "guc_id={guc_id}, pin_count={pin_count} sched_state={sched_state}, guc_prio={guc_prio}",
    "guc_id={guc_id}, pin_count={pin_count} sched_state={sched_state}", NULL};
static const struct event_type context_reset = {"i915", "intel_context_reset", EVENT_FIELDS(context_fields),
                                                .patterns = context};

void i915_subscribe(struct gpus *gpus, const struct i915_handlers *handlers, void *state)
{
    for (size_t moment = 0; moment < REQUEST_MOMENT_COUNT; moment++) {
        const struct subscription both[] = {{&request_types[moment][0], handlers->request[moment]},
                                            {&request_types[moment][1], handlers->request[moment]}};
        machine_subscribe(gpus->machine, both, COUNT_OF(both), state);
    }
    for (size_t i = 0; i < COUNT_OF(evictions); i++)
        machine_subscribe(gpus->machine, &(struct subscription){&evictions[i], handlers->eviction}, 1, state);
    const struct subscription others[] = {
        {&engine_notify, handlers->notify},      {&request_notify, handlers->notify},
        {&request_complete, handlers->complete}, {&freq_change, handlers->frequency, PER_FILE},
        {&context_reset, handlers->reset},
    };
    machine_subscribe(gpus->machine, others, COUNT_OF(others), state);
}
