/* The GPUs' hardware counters, in one pass over `counter`, or two if several files hold one counter. */
#include "analysis/report/report.h"
#include "base/sort.h"

/* A value holds until the next on its track. */
struct tally {
    bool is_wanted, is_sampled;
    int64_t ts;
    double value;
    int64_t ns, nonzero_ns;
    double value_ns, max;

    const struct window *window;
    int64_t first_ts;
    int64_t counts_from; /* before this, another file's track speaks for the counter */
    uint32_t leader;     /* the counter's first track */
};

static ALWAYS_INLINE void add_sample(struct tally *tally, int64_t ts, double value)
{
    int64_t ns = tally->is_sampled && isfinite(tally->value)
                     ? window_overlap(tally->window, max_i64(tally->ts, tally->counts_from), ts)
                     : 0;
    if (ns > 0) {
        tally->ns += ns;
        tally->nonzero_ns += tally->value != 0 ? ns : 0;
        tally->value_ns += tally->value * (double)ns;
        tally->max = tally->value > tally->max ? tally->value : tally->max;
    }
    tally->first_ts = tally->is_sampled ? tally->first_ts : ts;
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
                add_sample(tally, scan.cells[0][i], cell == CELL_NULL ? NAN : cell_real(cell));
        }
    }
}

/* A last 0 only closes the interval that the last reading described. Any other value holds to the end of its file. */
static void add_last_value(const struct report *report, struct tally *tally, int64_t file)
{
    const struct table *files = store_table(report->store, TABLE_TRACE_FILE);
    if (tally->value != 0 && is_row_of(files, file))
        add_sample(tally, table_get(files, FILE_END_TS, (uint32_t)file), 0);
}

static void add_counter(struct report *report, const struct table *tracks, uint32_t track, struct tally *tally)
{
    struct report_gpu *gpu = &report->gpus.items[table_get(tracks, TRACK_UGPU, track)];
    if (!tally->is_sampled) {
        gpu->unsampled_counters++;
        return;
    }
    report->has_counters = true;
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

static void tally_tracks(const struct report *report, const struct table *tracks, struct tally *tallies)
{
    tally_samples(report, tallies);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (tallies[track].is_sampled)
            add_last_value(report, &tallies[track], table_get(tracks, TRACK_TRACE_FILE_ID, track));
    }
}

/* Tracks of one name on one GPU are one counter, unless they are of one file. Returns whether any two are. */
static bool find_leaders(const struct table *tracks, struct tally *tallies)
{
    struct map namesakes = {0}, leaders = {0};
    bool any_shared = false;
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (!tallies[track].is_wanted)
            continue;
        uint64_t key =
            (uint64_t)table_get(tracks, TRACK_UGPU, track) << 32 | cell_string(table_get(tracks, TRACK_NAME, track));
        uint64_t file = (uint64_t)table_get(tracks, TRACK_TRACE_FILE_ID, track);
        uint32_t place = map_get(&namesakes, key, file) + 1; /* 0 for the file's first */
        map_put(&namesakes, key, file, place);
        uint64_t which = (uint64_t)place << 32 | cell_string(table_get(tracks, TRACK_UNIT, track));
        if (map_get(&leaders, key, which) == MAP_MISSING)
            map_put(&leaders, key, which, track);
        tallies[track].leader = map_get(&leaders, key, which);
        any_shared |= tallies[track].leader != track;
    }
    map_free(&namesakes);
    map_free(&leaders);
    return any_shared;
}

/* Lets each track count only from where the counter's earlier ones end, and clears the tallies for another pass. */
static void share_out_time(struct tally *tallies, uint32_t count)
{
    int64_t *times = NEW_ARRAY(int64_t, count);
    for (uint32_t track = 0; track < count; track++)
        times[track] = tallies[track].first_ts;
    uint32_t *order = sort_indexes(times, count);
    for (uint32_t track = 0; track < count; track++)
        times[track] = INT64_MIN; /* From here on, by leader: the end of its tracks so far. */
    for (uint32_t i = 0; i < count; i++) {
        struct tally *tally = &tallies[order[i]];
        if (!tally->is_sampled)
            continue;
        int64_t reach = times[tally->leader];
        times[tally->leader] = max_i64(reach, tally->ts);
        *tally = (struct tally){true, .max = -INFINITY, .window = tally->window, .counts_from = reach,
                                .leader = tally->leader};
    }
    free(order);
    free(times);
}

static void add_to_leaders(struct tally *tallies, uint32_t count)
{
    for (struct tally *tally = tallies; tally < tallies + count; tally++) {
        struct tally *leader = &tallies[tally->leader];
        if (!tally->is_wanted || leader == tally)
            continue;
        leader->is_sampled |= tally->is_sampled;
        leader->ns += tally->ns;
        leader->nonzero_ns += tally->nonzero_ns;
        leader->value_ns += tally->value_ns;
        leader->max = fmax(leader->max, tally->max);
        tally->is_wanted = false;
    }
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
        uint64_t ugpu = (uint64_t)table_get(tracks, TRACK_UGPU, track);
        if (table_get(tracks, TRACK_TYPE, track) != type || ugpu >= report->gpus.count)
            continue;
        tallies[track] =
            (struct tally){true, .max = -INFINITY, .window = report->gpus.items[ugpu].window, .counts_from = INT64_MIN};
        any_wanted = true;
    }
    if (any_wanted)
        tally_tracks(report, tracks, tallies);
    if (find_leaders(tracks, tallies)) {
        share_out_time(tallies, tracks->row_count);
        tally_tracks(report, tracks, tallies);
        add_to_leaders(tallies, tracks->row_count);
    }
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (tallies[track].is_wanted)
            add_counter(report, tracks, track, &tallies[track]);
    }
    free(tallies);
}
