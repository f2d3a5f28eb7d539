/*
 * When kgsl's batches ran. The GPU stamps each one's start and end with its always-on counter, which A3xx lacks.
 *
 * The driver reads that counter and local_clock() together, with interrupts off, as it submits a batch. `sync` is
 * logged there and then. `submitted` has both readings but comes later, so local_clock() is fitted first, and then says
 * when the counter was read.
 */

#include "gpu/drivers/kgsl.h"
#include "gpu/preemption.h"

#define TICKS_HZ 19.2e6
#define CPU_CLOCK_HZ 1e6

enum {
    SYNC_REACH_NS = 20000000, /* an older sync with the same ticks is from before a restart */
    SLACK_NS = 100000,        /* how far a batch may seem to run outside its events */
};

void kgsl_clock_synced(struct kgsl_clock *clock, int64_t ts, uint64_t ticks)
{
    if (ticks == 0)
        return;
    clock->readings++;
    tick_fit_add(&clock->gpu, ts, ticks, TICK_TIGHT);
    map_put(&clock->sync_by_ticks, ticks, 0, (uint32_t)clock->sync_times.count);
    vector_push(&clock->sync_times, ts);
}

/* The ticks join the two events. The sync's key may be that of a later batch, the newest that its context has queued.
 */
void kgsl_clock_submitted(struct kgsl_clock *clock, struct kgsl_batch *batch)
{
    if (batch->submitted_ticks == 0)
        return;
    uint32_t sync = map_remove(&clock->sync_by_ticks, batch->submitted_ticks, 0);
    batch->is_synced = sync != MAP_MISSING && batch->submitted_ts - clock->sync_times.items[sync] < SYNC_REACH_NS;
    clock->readings += !batch->is_synced;
    if (batch->submitted_cpu_us == 0)
        return;
    if (batch->is_synced)
        tick_fit_add(&clock->cpu, clock->sync_times.items[sync], batch->submitted_cpu_us, TICK_TIGHT);
    else
        tick_fit_add(&clock->cpu, batch->submitted_ts, batch->submitted_cpu_us, TICK_LOOSE);
}

void kgsl_clock_retired(struct kgsl_clock *clock, const struct kgsl_batch *batch)
{
    if (batch->retire_ticks == 0)
        return;
    clock->readings++;
    tick_fit_add(&clock->gpu, batch->retired_ts, batch->retire_ticks, TICK_BOUND);
}

static bool lacks_sync(const struct kgsl_batch *batch)
{
    return batch->submitted_ticks != 0 && !batch->is_synced;
}

/* Returns the worst error that local_clock() brought in. */
static int64_t add_unsynced_readings(struct kgsl *kgsl)
{
    struct kgsl_clock *clock = &kgsl->clock;
    int64_t worst_ns = 0;
    bool is_solved = false;
    vector_each(batch, &kgsl->batches) {
        if (!lacks_sync(batch))
            continue;
        if (!is_solved)
            tick_fit_solve(&clock->cpu, CPU_CLOCK_HZ);
        is_solved = true;
        struct tick_time read;
        if (!batch->submitted_cpu_us ||
            !tick_fit_convert(&clock->cpu, batch->submitted_cpu_us, batch->submitted_ts, &read))
            read = (struct tick_time){batch->submitted_ts, TICK_ERROR_UNMEASURED_NS};
        bool is_tight = read.error_ns < TICK_ERROR_UNMEASURED_NS;
        tick_fit_add(&clock->gpu, read.ts, batch->submitted_ticks, is_tight ? TICK_TIGHT : TICK_LOOSE);
        worst_ns = is_tight ? max_i64(worst_ns, read.error_ns) : worst_ns;
    }
    return worst_ns;
}

/* False for ticks that cannot be this batch's: one that was skipped after a fault retires with stale ones. */
static bool find_span(const struct kgsl_clock *clock, const struct kgsl_batch *batch, struct job_span *span,
                      int64_t *error_ns)
{
    if (!batch->submitted_ticks && (!batch->start_ticks || !batch->retire_ticks))
        return false;
    int64_t near_ts = batch->submitted_ticks ? batch->submitted_ts : batch->retired_ts;
    struct tick_time start, end, read = {.ts = batch->queued_ts};
    if (!tick_fit_convert(&clock->gpu, batch->start_ticks, near_ts, &start) ||
        !tick_fit_convert(&clock->gpu, batch->retire_ticks, near_ts, &end) ||
        (batch->submitted_ticks && !tick_fit_convert(&clock->gpu, batch->submitted_ticks, near_ts, &read)))
        return false;
    *span = (struct job_span){start.ts, max_i64(start.ts, end.ts), batch->job};
    *error_ns = max_i64(start.error_ns, end.error_ns);
    return start.ts + SLACK_NS >= read.ts && end.ts + SLACK_NS >= start.ts && end.ts - SLACK_NS <= batch->retired_ts;
}

static bool has_ticks(const struct kgsl_batch *batch)
{
    return batch->job != NO_ID && (batch->start_ticks || batch->retire_ticks);
}

void kgsl_clock_finish(struct kgsl *kgsl)
{
    struct kgsl_clock *clock = &kgsl->clock;
    struct gpus *gpus = kgsl->gpus;
    if (clock->readings == 0)
        return;
    int64_t cpu_error_ns = add_unsynced_readings(kgsl), worst_ns = CELL_NULL;
    tick_fit_solve(&clock->gpu, TICKS_HZ);

    struct job_span *spans = NEW_ARRAY(struct job_span, kgsl->batches.count);
    bool *is_adrift = NEW_ARRAY(bool, kgsl->batches.count);
    size_t count = 0;
    vector_each(batch, &kgsl->batches) {
        int64_t error_ns;
        if (!has_ticks(batch) || !find_span(clock, batch, &spans[count], &error_ns))
            continue;
        /* With only ends to go by, its length is the GPU's but its place is not. */
        is_adrift[count] = !batch->submitted_ticks && error_ns >= TICK_ERROR_UNMEASURED_NS;
        worst_ns = is_adrift[count] ? worst_ns : max_i64(worst_ns, error_ns + cpu_error_ns);
        count++;
    }
    gpu_add_nested_runs(gpus, spans, count);
    for (size_t i = 0; i < count; i++) {
        struct gpu_job *job = &gpus->jobs.items[spans[i].job];
        job->timing = is_adrift[i] ? TIMING_INFERRED : TIMING_GPU;
        job->retired_together = false;
        /* `submitted` may be logged after the GPU has begun. */
        job->submit_ts = min_i64(job->submit_ts, max_i64(job->ts, job->queued_ts));
    }
    if (count > 0)
        gpu_add_clock_fit(gpus, gpu_by_number(gpus, 0), (int64_t)clock->gpu.pieces.count, (int64_t)clock->readings,
                          worst_ns, tick_fit_rate_error_ppm(&clock->gpu));
    free(is_adrift);
    free(spans);
}

void kgsl_clock_free(struct kgsl_clock *clock)
{
    tick_fit_free(&clock->gpu);
    tick_fit_free(&clock->cpu);
    map_free(&clock->sync_by_ticks);
    vector_free(&clock->sync_times);
}
