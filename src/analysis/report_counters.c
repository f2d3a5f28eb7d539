/* The GPUs' hardware counters, in one pass over `counter`. */
#include "analysis/report.h"

/* A value holds until the next on its track. */
struct tally {
    bool is_wanted, is_sampled;
    int64_t ts;
    double value;
    int64_t ns, nonzero_ns;
    double value_ns, max;
};

static ALWAYS_INLINE void add_sample(struct tally *tally, const struct window *window, int64_t ts, double value)
{
    int64_t ns = tally->is_sampled && isfinite(tally->value) ? window_overlap(window, tally->ts, ts) : 0;
    if (ns > 0) {
        tally->ns += ns;
        tally->nonzero_ns += tally->value != 0 ? ns : 0;
        tally->value_ns += tally->value * (double)ns;
        tally->max = tally->value > tally->max ? tally->value : tally->max;
    }
    tally->is_sampled = true;
    tally->ts = ts;
    tally->value = value;
}

static void tally_samples(const struct report *report, struct tally *tallies)
{
    struct scan scan = {store_table(report->store, TABLE_COUNTER), 3, {COUNTER_TS, COUNTER_TRACK_ID, COUNTER_VALUE}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            struct tally *tally = &tallies[scan.cells[1][i]];
            int64_t cell = scan.cells[2][i];
            if (tally->is_wanted)
                add_sample(tally, &report->window, scan.cells[0][i], cell == CELL_NULL ? NAN : cell_real(cell));
        }
    }
}

/* A last 0 only closes the interval that the last reading described. Any other value holds to the end of its file. */
static void add_last_value(const struct report *report, struct tally *tally, int64_t file)
{
    const struct table *files = store_table(report->store, TABLE_TRACE_FILE);
    if (tally->value != 0 && is_row_of(files, file))
        add_sample(tally, &report->window, table_get(files, FILE_END_TS, (uint32_t)file), 0);
}

static void add_counter(struct report *report, const struct table *tracks, uint32_t track, struct tally *tally)
{
    struct report_gpu *gpu = &report->gpus.items[table_get(tracks, TRACK_UGPU, track)];
    if (!tally->is_sampled) {
        gpu->unsampled_counters++;
        return;
    }
    report->has_counters = true;
    add_last_value(report, tally, table_get(tracks, TRACK_TRACE_FILE_ID, track));
    vector_push(&gpu->counters,
                (struct report_counter){
                    .name = text_or_null(report->store, table_get(tracks, TRACK_NAME, track)),
                    .unit = text_or_null(report->store, table_get(tracks, TRACK_UNIT, track)),
                    .track = track,
                    .sampled_ns = tally->ns,
                    .nonzero_ns = tally->nonzero_ns,
                    .mean = tally->ns ? tally->value_ns / (double)tally->ns : NAN,
                    .nonzero_mean = tally->nonzero_ns ? tally->value_ns / (double)tally->nonzero_ns : NAN,
                    .max = tally->ns ? tally->max : NAN,
                });
}

void report_add_counters(struct report *report)
{
    const struct table *tracks = store_table(report->store, TABLE_TRACK);
    string_id type = string_pool_find(report->store->strings, STR("gpu_counter"));
    if (type == STRING_NONE)
        return;
    struct tally *tallies = NEW_ARRAY(struct tally, tracks->row_count);
    bool any_wanted = false;
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        tallies[track].max = -INFINITY;
        tallies[track].is_wanted = table_get(tracks, TRACK_TYPE, track) == type &&
                                   (uint64_t)table_get(tracks, TRACK_UGPU, track) < report->gpus.count;
        any_wanted |= tallies[track].is_wanted;
    }
    if (any_wanted)
        tally_samples(report, tallies);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (tallies[track].is_wanted)
            add_counter(report, tracks, track, &tallies[track]);
    }
    free(tallies);
}
