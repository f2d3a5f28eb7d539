/* What the files of the kgsl driver share. */
#pragma once

#include "clock/tick_fit.h"
#include "gpu/driver.h"

/* Anything with a timestamp of its own. It gets a job once it is known to be work for the GPU. */
struct kgsl_batch {
    int64_t queued_ts, retired_ts, priority;
    int64_t submitted_ts; /* of its last adreno_cmdbatch_submitted, as are the next two */
    uint64_t submitted_ticks, submitted_cpu_us;
    uint64_t start_ticks, retire_ticks;
    int64_t known_since_ts; /* all that is ahead of it in its context's queue was queued since */
    uint32_t context, timestamp;
    uint32_t job, utid, file;
    uint32_t work;   /* the batch that a wait for this timestamp is for: itself, or for a marker the one before */
    uint32_t gate;   /* the last that its context queued before it */
    uint32_t faults; /* how many the GPU had had when it was submitted */
    bool is_marker, ends_frame, is_synced, is_behind_gate, has_hung, is_lpac;
};

struct kgsl_context {
    uint32_t generation;                           /* counts the uses of its id */
    uint32_t last_queued, last_retired, last_work; /* batches */
    uint32_t gate;
    uint32_t entries; /* how many it has queued, of any kind */
    int64_t known_since_ts;
    bool is_lpac;
};

struct kgsl_clock {
    struct tick_fit gpu, cpu;
    struct map sync_by_ticks;
    VECTOR(int64_t) sync_times;
    size_t readings;
};

struct kgsl {
    struct gpus *gpus;
    uint32_t engine, lpac_engine; /* NO_ID until it has a job */
    VECTOR(struct kgsl_batch) batches;
    VECTOR(struct kgsl_context) contexts;
    struct map batch_by_key, context_by_id;
    int64_t last_retired_ts;
    uint32_t faults;

    struct kgsl_clock clock;

    string_id signaled;
    VECTOR(struct kgsl_gate) gates;
    VECTOR(struct kgsl_syncpoint) syncpoints;
    struct map first_open_syncpoint, last_open_syncpoint;
    VECTOR(struct kgsl_wait) waits;
    VECTOR(uint32_t) open_waits; /* by thread_slot(): an index in `waits`, plus 1 */
};

/* kgsl.c. Batches are named by index, and NO_ID is none. */

struct kgsl_context *kgsl_context(struct kgsl *kgsl, uint32_t id);
uint32_t kgsl_find_batch(struct kgsl *kgsl, uint32_t context, uint32_t timestamp);

/* kgsl_clock.c */

void kgsl_clock_synced(struct kgsl_clock *clock, int64_t ts, uint64_t ticks);
void kgsl_clock_submitted(struct kgsl_clock *clock, struct kgsl_batch *batch);
void kgsl_clock_retired(struct kgsl_clock *clock, const struct kgsl_batch *batch);
void kgsl_clock_finish(struct kgsl *kgsl);
void kgsl_clock_free(struct kgsl_clock *clock);

/* kgsl_syncs.c. `depth` is the length of the context's queue, the new entry included. */

void kgsl_syncs_start(struct kgsl *kgsl);
void kgsl_syncs_queue_object(struct kgsl *kgsl, struct kgsl_context *context);
void kgsl_syncs_queue_batch(struct kgsl *kgsl, struct kgsl_context *context, struct kgsl_batch *batch, uint32_t depth);
void kgsl_syncs_submit(struct kgsl *kgsl, const struct kgsl_batch *batch, int64_t ts);
void kgsl_syncs_finish(struct kgsl *kgsl);

/* kgsl_waits.c */

void kgsl_waits_start(struct kgsl *kgsl);
void kgsl_waits_finish(struct kgsl *kgsl);

/* kgsl_faults.c */

void kgsl_faults_start(struct kgsl *kgsl);
