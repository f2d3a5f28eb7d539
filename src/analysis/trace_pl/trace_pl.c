/* trace.pl's sums, and its lines. */

#include "analysis/trace_pl/trace_pl.h"

#include <inttypes.h>

/* The length of a union of intervals that come in the order of their starts. */
struct cover {
    int64_t reach, us;
};

/* Of a ring, or of a virtual context. Doubles hold the sums of any real trace exactly, and cannot overflow. */
struct sums {
    char name[16];
    uint64_t count;
    double to_signal, to_end, busy, runnable, queued, wait, submit_delay, execute_delay, save_delay;
    struct cover cover;
};

struct accounts {
    struct sums *rings, *virtuals;
    struct cover gpu;
    double elapsed;
};

static void cover_add(struct cover *cover, const struct pl_batch *batch)
{
    cover->us += max_i64(batch->end - max_i64(batch->start, cover->reach), 0);
    cover->reach = max_i64(cover->reach, batch->end);
}

static void add_delays(struct sums *sums, const struct pl_batch *batch)
{
    sums->queued += (double)(batch->ready - batch->queued);
    sums->runnable += (double)(batch->start - batch->ready);
}

static void add_batch(struct sums *sums, const struct pl_batch *batch, bool split_requests)
{
    sums->count++;
    sums->to_signal += batch->is_unsignalled ? 0 : (double)(batch->signal - batch->start);
    sums->to_end += (double)(batch->end - batch->start);
    sums->busy += split_requests || !batch->is_merged ? (double)(batch->end - batch->start) : 0;
    sums->submit_delay += (double)(batch->ready - batch->queued);
    sums->execute_delay += (double)(batch->start - batch->ready);
    sums->save_delay += batch->is_merged ? 0 : (double)(batch->end - batch->signal);
    if (!batch->is_virtual)
        add_delays(sums, batch);
    cover_add(&sums->cover, batch);
}

/* Every batch is corrected by now, so this is the true span. */
static int64_t find_elapsed(const struct batch_log *log)
{
    int64_t first = INT64_MAX, last = 0;
    vector_each(index, &log->counted) {
        first = min_i64(first, log->batches.items[*index].queued);
        last = max_i64(last, log->batches.items[*index].end);
    }
    return last - first;
}

static void add_waits_and_virtuals(struct accounts *accounts, const struct batch_log *log)
{
    vector_each(batch, &log->batches) {
        uint32_t number = map_get(&log->virtual_by_timeline, batch->timeline, 0);
        struct sums *virtual = number != MAP_MISSING ? &accounts->virtuals[number] : NULL;
        if (batch->wait_to != CELL_NULL) {
            accounts->rings[batch->ring].wait += (double)(batch->wait_to - batch->wait_from);
            if (virtual)
                virtual->wait += (double)(batch->wait_to - batch->wait_from);
        }
        if (virtual && batch->ring == VIRTUAL_RING && batch->start != CELL_NULL) {
            virtual->count++;
            add_delays(virtual, batch);
        }
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct sums *)a)->name, ((const struct sums *)b)->name);
}

static void write_delays(const struct sums *sums, double elapsed, FILE *out)
{
    fprintf(out, "%.2f%% runnable, %.2f%% queued, %.2f%% wait", sums->runnable / elapsed * 100,
            sums->queued / elapsed * 100, sums->wait / elapsed * 100);
}

static void write_ring(const struct sums *sums, double elapsed, bool avg_delay_stats, FILE *out)
{
    double count = (double)sums->count;
    fprintf(out, "Ring%s: %" PRIu64 " batches, %.2f (%.2f) avg batch us, %.2f%% idle, %.2f%% busy, ", sums->name,
            sums->count, sums->to_signal / count, sums->to_end / count, (1 - (double)sums->cover.us / elapsed) * 100,
            sums->busy / elapsed * 100);
    write_delays(sums, elapsed, out);
    if (avg_delay_stats)
        fprintf(out, ", submit/execute/save-avg=(%.2f/%.2f/%.2f)", sums->submit_delay / count,
                sums->execute_delay / count, sums->save_delay / count);
    fputc('\n', out);
}

static void write_lines(struct accounts *accounts, const struct batch_log *log, bool avg_delay_stats, FILE *out)
{
    double busy = (double)accounts->gpu.us / accounts->elapsed;
    fprintf(out, "GPU: %.2f%% idle, %.2f%% busy\n", (1 - busy) * 100, busy * 100);

    for (size_t i = 0; i < log->rings.count; i++)
        snprintf(accounts->rings[i].name, sizeof(accounts->rings[i].name), "%.*s",
                 STR_ARG(store_text(log->store, log->rings.items[i].label)));
    qsort(accounts->rings, log->rings.count, sizeof(struct sums), compare_names);
    for (size_t i = 0; i < log->rings.count; i++) {
        if (accounts->rings[i].count)
            write_ring(&accounts->rings[i], accounts->elapsed, avg_delay_stats, out);
    }

    for (uint32_t i = 0; i < log->virtual_timelines.count; i++)
        snprintf(accounts->virtuals[i].name, sizeof(accounts->virtuals[i].name), "%" PRIu32, i);
    qsort(accounts->virtuals, log->virtual_timelines.count, sizeof(struct sums), compare_names);
    for (size_t i = 0; i < log->virtual_timelines.count; i++) {
        fprintf(out, "Virtual%s: %" PRIu64 " batches, ", accounts->virtuals[i].name, accounts->virtuals[i].count);
        write_delays(&accounts->virtuals[i], accounts->elapsed, out);
        fputc('\n', out);
    }
}

static bool explain_nothing_counted(const struct batch_log *log, struct error *error)
{
    if (log->rings.count == 1)
        return error_set(error, "the trace has no i915 requests, and trace.pl's format is for those alone");
    vector_each(ring, &log->rings) {
        if (ring->is_ignored)
            return error_set(error, "no i915 request ran on a ring that is not ignored");
    }
    return error_set(error, "no i915 request in the trace reached an engine: trace.pl's figures need i915_request_in, "
                            "which only a kernel with CONFIG_DRM_I915_LOW_LEVEL_TRACEPOINTS logs");
}

bool trace_pl_write(struct batch_log *log, struct store *store, const struct trace_pl_options *options, FILE *out,
                    struct error *error)
{
    batch_log_read(log, store, options);
    batch_log_correct(log, options->split_requests);
    if (log->counted.count == 0)
        return explain_nothing_counted(log, error);
    struct accounts accounts = {.elapsed = (double)find_elapsed(log)};
    if (accounts.elapsed <= 0)
        return error_set(error, "the trace's i915 requests span no time");

    accounts.rings = NEW_ARRAY(struct sums, log->rings.count + log->virtual_timelines.count);
    accounts.virtuals = accounts.rings + log->rings.count;
    vector_each(index, &log->counted) {
        const struct pl_batch *batch = &log->batches.items[*index];
        add_batch(&accounts.rings[batch->ring], batch, options->split_requests);
        cover_add(&accounts.gpu, batch);
    }
    add_waits_and_virtuals(&accounts, log);
    write_lines(&accounts, log, options->avg_delay_stats, out);
    free(accounts.rings);
    return true;
}
