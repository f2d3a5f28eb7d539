/* What the parts of the i915 driver share: its rings, timelines and requests, as the events left them. */
#pragma once

#include "gpu/drivers/i915_events.h"
#include "store/tables/i915_log.h"

/* An interrupt that said how far a ring's global count had come. */
struct i915_notify {
    int64_t ts;
    uint32_t global;
};

/* An engine as the events name it. All virtual engines of a class go by one name. */
struct i915_ring {
    uint32_t ugpu;
    uint32_t engine; /* NO_ID if it is virtual */
    string_id label; /* as printed: "2:0" */
    VECTOR(struct i915_notify) notifies;
};

/* The requests of one context, which run in the order of their seqnos. */
struct i915_timeline {
    int64_t context; /* CELL_NULL until Linux 4.10, when each ring was one timeline */
    uint32_t engine; /* of its latest request, or NO_ID */
    uint32_t first_seqno, queued_seqno;
    bool has_queued;
};

struct i915_request {
    int64_t execute_ts;  /* the first, or CELL_NULL */
    int64_t numbered_ts; /* it cannot have ended earlier under its last global number */
    int64_t out_ts, retire_ts;
    uint32_t job, fence, timeline, ring;
    uint32_t global;   /* 0 if it has none */
    uint32_t out_step; /* of an `out` that did not say whether it had completed, or NO_ID */
    bool was_added;
};

enum i915_step_kind { STEP_IN_FIRST_PORT, STEP_IN_LATER_PORT, STEP_OUT_UNFINISHED, STEP_OUT_COMPLETED };

/* A request enters or leaves a port. */
struct i915_step {
    int64_t ts;
    uint32_t request, engine;
    enum i915_step_kind kind;
};

/* The end of a request that is not in the trace. */
struct i915_stray {
    int64_t ts;
    uint64_t context;
    uint32_t timeline, engine; /* NO_ID while unknown */
};

struct i915_waiter {
    uint32_t own_wait; /* what gpus->open_waits held after our last wait_begin */
    bool is_nested;
};

struct i915 {
    struct gpus *gpus;
    string_id name, signaled;
    VECTOR(struct i915_ring) rings;
    VECTOR(struct i915_timeline) timelines;
    VECTOR(struct i915_request) requests;
    VECTOR(struct i915_step) steps;
    VECTOR(struct i915_stray) strays;
    VECTOR(struct i915_waiter) waiters; /* by thread_slot() */
    struct map card_by_minor, ring_by_key, timeline_by_key, timeline_by_context, request_by_key, stray_by_key;
    uint32_t first_ugpu;
    uint64_t frequency_count;
    int64_t last_frequency_ts;
    bool ctx_is_hw_id; /* a context was seen on two old rings, so its number is not that of its fences */
};

static inline struct gpu_job *i915_job(const struct i915 *i915, const struct i915_request *request)
{
    return &i915->gpus->jobs.items[request->job];
}

/* The keys that an event gives, resolved. */
struct i915_names {
    uint32_t ring, timeline, seqno;
};

/* i915_requests.c. Cards, rings and timelines are made on first use. */
uint32_t i915_first_card(struct i915 *i915); /* for events that name none */
uint32_t i915_card(struct i915 *i915, int64_t minor);
uint32_t i915_ring(struct i915 *i915, const struct kernel_event *event);
struct i915_names i915_names(struct i915 *i915, const struct kernel_event *event);

/* Gives the event's context a new timeline. */
uint32_t i915_timeline_add(struct i915 *i915, uint32_t ring, const struct kernel_event *event);

/* NULL if the request is not in the trace. A pointer lasts until the next request is added. */
struct i915_request *i915_request_find(const struct i915 *i915, uint32_t timeline, uint32_t seqno);
struct i915_request *i915_request_add(struct i915 *i915, struct i915_names names, int64_t ts);

/* Adds a row to _i915_log. The ring may be NO_ID. */
void i915_log(struct i915 *i915, enum i915_log_kind kind, struct i915_names names, int64_t ts);

/* i915_ends.c. Gives each request the earliest end that any event shows, and each stray its engine. */
void i915_settle_ends(struct i915 *i915);

/* i915_runs.c. Works out from the steps and the ends when each request ran. */
void i915_find_runs(struct i915 *i915);
