/* Sorts a window's frames into series, sums each up, and ranks the frames. */
#include "analysis/pacing/pacer.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "base/sort.h"

/* With nothing drawn for longer than this, a program is taken to have had nothing to draw. */
enum { PAUSE_NS = 100000000, MAX_SERIES_WITH_MARKERS = 8 };

const char *frame_bound_name(enum frame_bound bound)
{
    static const char *const names[] = {"cpu", "gpu", "neither", "unknown"};
    return names[bound];
}

struct distribution distribution_of(figure_list *values)
{
    struct distribution distribution = {(uint32_t)values->count};
    vector_sort_by_first(values);
    vector_each(value, values)
        distribution_add(&distribution, *value);
    return distribution;
}

static uint32_t series_of(struct pacer *pacer, struct map *index_of, uint32_t row, uint32_t owner, int64_t machine)
{
    const struct table *table = store_table(pacer->store, TABLE_FRAME);
    string_id name = cell_string(table_get(table, FRAME_NAME, row));
    string_id source = cell_string(table_get(table, FRAME_SOURCE, row));
    uint64_t who = (uint64_t)machine << 32 | owner, what = (uint64_t)name << 32 | source;
    uint32_t index = map_get(index_of, who, what);
    if (index == MAP_MISSING) {
        index = (uint32_t)pacer->pacing->series.count;
        map_put(index_of, who, what, index);
        vector_push(&pacer->pacing->series,
                    (struct frame_series){.who = owners_label(pacer->owners, owner),
                                          .name = text_or_null(pacer->store, name),
                                          .source = text_or_null(pacer->store, source),
                                          .machine = machine,
                                          .is_display = table_get(table, FRAME_IS_DISPLAY, row) == 1,
                                          .missed = UNKNOWN,
                                          .gpu_busy_ns = UNKNOWN,
                                          .window_ns = pacer_window(pacer, machine)->ns});
    }
    return index;
}

static void gather_frames(struct pacer *pacer)
{
    const struct table *table = store_table(pacer->store, TABLE_FRAME);
    struct map index_of = {0};
    for (uint32_t row = 0; row < table->row_count; row++) {
        int64_t ts = table_get(table, FRAME_TS, row), dur = table_get(table, FRAME_DUR, row);
        int64_t machine = max_i64(table_get(table, FRAME_MACHINE_ID, row), 0);
        uint32_t owner =
            owners_find(pacer->owners, table_get(table, FRAME_UPID, row), table_get(table, FRAME_UTID, row));
        if (dur < 0 || !owners_include(pacer->owners, owner) || !window_contains(pacer_window(pacer, machine), ts))
            continue;
        int64_t deadline = table_get(table, FRAME_DEADLINE_TS, row), missed = table_get(table, FRAME_MISSED, row);
        struct paced_frame frame = {
            .id = row,
            .series = series_of(pacer, &index_of, row, owner, machine),
            .ts = ts,
            .end = time_after(ts, dur),
            .overrun_ns = deadline == UNKNOWN ? UNKNOWN : time_between(deadline, time_after(ts, dur)),
            .period_ns = UNKNOWN,
            .is_missed = missed == 1,
            .is_stuffed = table_get(table, FRAME_IS_STUFFED, row) == 1,
        };
        struct frame_series *series = &pacer->pacing->series.items[frame.series];
        series->frames++;
        series->stuffed += frame.is_stuffed;
        if (missed != UNKNOWN)
            figure_add(&series->missed, missed);
        vector_push(&pacer->pacing->frames, frame);
    }
    map_free(&index_of);
}

struct series_rank {
    struct frame_series series;
    uint32_t index;
};

static int compare_series(const void *left, const void *right)
{
    const struct series_rank *x = left, *y = right;
    const struct frame_series *a = &x->series, *b = &y->series;
    if (a->is_display != b->is_display)
        return COMPARE(a->is_display, b->is_display);
    if (max_i64(a->missed, 0) != max_i64(b->missed, 0))
        return COMPARE(b->missed, a->missed);
    return a->frames != b->frames ? COMPARE(b->frames, a->frames) : COMPARE(x->index, y->index);
}

static void order_series(struct pacing *pacing)
{
    VECTOR(struct series_rank) ranks = {0};
    vector_each(series, &pacing->series)
        vector_push(&ranks, (struct series_rank){*series, (uint32_t)ranks.count});
    vector_sort(&ranks, compare_series);
    uint32_t *place = NEW_ARRAY(uint32_t, ranks.count);
    for (uint32_t i = 0; i < ranks.count; i++) {
        pacing->series.items[i] = ranks.items[i].series;
        place[ranks.items[i].index] = i;
    }
    vector_each(frame, &pacing->frames)
        frame->series = place[frame->series];
    free(place);
    vector_free(&ranks);
}

/* The frames of one series, in order. */
struct members {
    struct paced_frame *frames;
    const uint32_t *indexes;
    size_t count;
};

static struct paced_frame *member(struct members members, size_t i)
{
    return &members.frames[members.indexes[i]];
}

/* A frame with a deadline was asked for, so a wait before the asking is no slowness. */
static bool is_pause(const struct pacer *pacer, const struct frame_series *series, const struct paced_frame *frame,
                     const struct paced_frame *next)
{
    int64_t expected_ts = table_get(store_table(pacer->store, TABLE_FRAME), FRAME_EXPECTED_TS, next->id);
    if (expected_ts != UNKNOWN)
        return time_between(frame->end, min_i64(expected_ts, next->ts)) > series->period_ns ||
               time_between(frame->end, expected_ts) > PAUSE_NS;
    int64_t gap = time_between(frame->end, next->ts);
    return gap > PAUSE_NS && gap / 4 > series->period_ns;
}

static void measure_times(struct pacer *pacer, struct frame_series *series, struct members members)
{
    figure_list *values = &pacer->values;
    values->count = 0;
    for (size_t i = 0; i < members.count; i++)
        vector_push(values, time_between(member(members, i)->ts, member(members, i)->end));
    series->time = distribution_of(values);
    values->count = 0;
    for (size_t i = 0; i < members.count; i++) {
        struct paced_frame *frame = member(members, i);
        frame->excess_ns = time_between(frame->ts, frame->end) - series->time.p50;
        if (i + 1 < members.count)
            vector_push(values, time_between(frame->ts, member(members, i + 1)->ts));
    }
    series->period_ns = values->count ? distribution_of(values).p50 : UNKNOWN;

    values->count = 0;
    for (size_t i = 0; i + 1 < members.count; i++) {
        struct paced_frame *frame = member(members, i), *next = member(members, i + 1);
        if (!is_pause(pacer, series, frame, next)) {
            frame->period_ns = time_between(frame->ts, next->ts);
            vector_push(values, frame->period_ns);
        }
    }
    /* A last frame that follows straight on from the one before lasts until the next would begin. */
    const struct paced_frame *last = member(members, members.count - 1);
    if (members.count > 1 && member(members, members.count - 2)->end == last->ts)
        vector_push(values, time_between(last->ts, last->end));
    wide_sum all_ns = distribution_of(values).sum, slowest_ns = 0;
    size_t slowest = (values->count + 99) / 100;
    for (size_t i = values->count - slowest; i < values->count; i++)
        slowest_ns += values->items[i];
    series->fps = all_ns > 0 ? (double)values->count * NS_PER_SECOND / (double)all_ns : NAN;
    series->low_fps = slowest_ns > 0 ? (double)slowest * NS_PER_SECOND / (double)slowest_ns : NAN;
}

static int compare_clocked(const void *left, const void *right)
{
    const struct frames_at_clock *a = left, *b = right;
    return a->khz != b->khz ? COMPARE(a->khz, b->khz) : COMPARE(a->gpu_ns, b->gpu_ns);
}

static void measure_gpu(struct pacer *pacer, struct frame_series *series, struct members members)
{
    figure_list *values = &pacer->values;
    values->count = 0;
    pacer->clocked.count = 0;
    bool any_known = false;
    for (size_t i = 0; i < members.count; i++) {
        const struct paced_frame *frame = member(members, i);
        series->bound[frame->bound]++;
        series->missed_bound[frame->bound] += frame->is_missed;
        series->gpu_cleared += frame->clears_gpu;
        if (frame->gpu_ns != UNKNOWN) {
            vector_push(values, frame->gpu_ns);
            vector_push(&pacer->clocked, (struct frames_at_clock){frame->gpu_khz, 1, frame->gpu_ns});
            any_known |= frame->gpu_khz != UNKNOWN;
        }
    }
    series->gpu = distribution_of(values);
    if (any_known)
        vector_sort(&pacer->clocked, compare_clocked);
    for (size_t first = 0, end = 0; any_known && first < pacer->clocked.count; first = end) {
        while (end < pacer->clocked.count && pacer->clocked.items[end].khz == pacer->clocked.items[first].khz)
            end++;
        struct frames_at_clock level = pacer->clocked.items[first + (end - first - 1) / 2];
        level.frames = (int64_t)(end - first);
        vector_push(&series->clocks, level);
    }
}

static void find_markers(const struct pacer *pacer, struct frame_series *series, struct members members)
{
    stretch_list intervals = {0};
    for (size_t i = 0; i < min_u64(members.count, MAX_MARKER_INTERVALS); i++) {
        const struct paced_frame *frame = member(members, i);
        int64_t end = frame->period_ns == UNKNOWN ? frame->end : time_after(frame->ts, frame->period_ns);
        vector_push(&intervals, (struct stretch){frame->ts, end});
    }
    pacer_find_markers(pacer, &intervals, series->machine, series->who.owner, &series->markers);
    vector_free(&intervals);
}

static void measure_series(struct pacer *pacer)
{
    struct pacing *pacing = pacer->pacing;
    int64_t *keys = NEW_ARRAY(int64_t, pacing->frames.count);
    for (size_t i = 0; i < pacing->frames.count; i++)
        keys[i] = pacing->frames.items[i].series;
    const uint32_t *order = pacer->by_series = sort_indexes(keys, pacing->frames.count);
    free(keys);

    struct members members = {pacing->frames.items, order};
    vector_each(series, &pacing->series) {
        members = (struct members){members.frames, members.indexes + members.count, (size_t)series->frames};
        measure_times(pacer, series, members);
    }
    pacer_find_bounds(pacer);
    members = (struct members){pacing->frames.items, order};
    vector_each(series, &pacing->series) {
        members = (struct members){members.frames, members.indexes + members.count, (size_t)series->frames};
        measure_gpu(pacer, series, members);
        if (series - pacing->series.items < MAX_SERIES_WITH_MARKERS)
            find_markers(pacer, series, members);
    }
}

static void run_pacer(void *context)
{
    struct pacer *pacer = context;
    for (uint32_t machine = 0; machine < store_table(pacer->store, TABLE_MACHINE)->row_count; machine++)
        window_init_machine(vector_at(&pacer->windows, machine), pacer->all, pacer->store, machine);
    pacer_add_crtcs(pacer);
    gather_frames(pacer);
    if (pacer->pacing->frames.count) {
        order_series(pacer->pacing);
        measure_series(pacer);
    }
}

static void release_pacer(void *context)
{
    struct pacer *pacer = context;
    vector_each(own, &pacer->windows)
        window_free(own);
    vector_free(&pacer->windows);
    vector_free(&pacer->values);
    vector_free(&pacer->clocked);
    free(pacer->by_series);
}

void pacing_compute(struct pacing *pacing, struct store *store, const struct window *window,
                    const struct owners *owners)
{
    pacing->store = store;
    if (store_table(store, TABLE_FRAME)->row_count || store_table(store, TABLE_VBLANK)->row_count)
        with_cleanup(run_pacer, release_pacer, &(struct pacer){pacing, store, owners, .all = window});
}

void pacing_free(struct pacing *pacing)
{
    vector_each(series, &pacing->series) {
        vector_free(&series->clocks);
        vector_free(&series->markers);
    }
    vector_each(crtc, &pacing->crtcs) {
        vector_free(&crtc->phases);
        vector_free(&crtc->markers);
    }
    vector_free(&pacing->frames);
    vector_free(&pacing->series);
    vector_free(&pacing->crtcs);
}

static int compare_id(const void *id, const void *frame)
{
    return COMPARE(*(const uint32_t *)id, ((const struct paced_frame *)frame)->id);
}

const struct paced_frame *pacing_find(const struct pacing *pacing, uint32_t frame)
{
    if (pacing->frames.count == 0)
        return NULL;
    return bsearch(&frame, pacing->frames.items, pacing->frames.count, sizeof(struct paced_frame), compare_id);
}

struct frame_rank {
    int tier;
    uint32_t id;
    int64_t ns;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct frame_rank *a = left, *b = right;
    if (a->tier != b->tier)
        return COMPARE(a->tier, b->tier);
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->id, b->id);
}

size_t pacing_worst(const struct pacing *pacing, uint32_t *frames, size_t limit)
{
    VECTOR(struct frame_rank) ranks = {0};
    vector_each(frame, &pacing->frames) {
        bool is_apart = pacing->series.items[frame->series].is_display && !pacing->series.items[0].is_display;
        if (is_apart || (frame->is_stuffed && !frame->is_missed))
            continue;
        bool has_deadline = frame->overrun_ns != UNKNOWN;
        bool has_median = pacing->series.items[frame->series].frames >= MIN_FRAMES_FOR_MEDIAN;
        int tier = frame->is_missed ? 0 : has_deadline ? 2 : has_median ? 1 : 3;
        vector_push(&ranks, (struct frame_rank){tier, frame->id, has_deadline ? frame->overrun_ns : frame->excess_ns});
    }
    vector_sort(&ranks, compare_ranks);
    size_t count = min_u64(ranks.count, limit);
    for (size_t i = 0; i < count; i++)
        frames[i] = ranks.items[i].id;
    vector_free(&ranks);
    return count;
}
