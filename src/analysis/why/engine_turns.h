/* Which job had each engine when: turns that never overlap, with running totals to measure any stretch at once. */
#pragma once

#include "base/map.h"
#include "store/store.h"

enum turn_kind {
    TURN_TIMED,   /* a run; on a stream, with the time before it in which its job was next in line */
    TURN_UNTIMED, /* the job was on the hardware, and the trace has no run for it */
    TURN_UNSURE,  /* the same, but it may have ended: its end is missing */
};

struct turn {
    int64_t start, end;
    int64_t busy_before, unsure_before; /* on its engine */
    uint32_t job;
    enum turn_kind kind;
};

struct engine_turns {
    VECTOR(struct turn) list;
    size_t last_found;
    bool is_stream, is_queue, logs_ends;
    int64_t machine;
};

struct all_turns {
    struct engine_turns *engines;
    uint32_t engine_count;
    bool any_preempted;
    struct map endless; /* by job: the index in `endless_until` */
    VECTOR(int64_t) endless_until;
};

void all_turns_find(struct all_turns *turns, struct store *store);
void all_turns_free(struct all_turns *turns);

/* For a job that was submitted and has no end: until when it may have had its engine. Otherwise UNKNOWN. */
int64_t all_turns_endless_until(const struct all_turns *turns, uint32_t job);

/* The index of the first turn that ends after `ts`. Quickest near the last answer. */
size_t engine_turn_after(struct engine_turns *engine, int64_t ts);

struct engine_reading {
    size_t turn; /* as engine_turn_after() */
    int64_t busy_ns, unsure_ns;
};

/* The totals up to `ts`. */
struct engine_reading engine_read(struct engine_turns *engine, int64_t ts);
