/* What else bears on an explanation: incidents, a GPU below its top frequency, and times that are inferred. */

#include "analysis/scan.h"
#include "analysis/why/job_stages.h"

struct gpu_seen {
    bool is_named;
    int64_t first_slow_ts, first_slow_job, slow_ns;
    wide_sum khz_ns;
};

/* 0 for what is no frequency. */
static int64_t khz_at(struct rows values, uint32_t at)
{
    int64_t cell = rows_get(values, COUNTER_VALUE, at);
    double khz = cell == CELL_NULL ? 0 : cell_real(cell);
    return khz > 0 && khz < MAX_KHZ ? (int64_t)khz : 0;
}

static void index_frequencies(struct job_index *index)
{
    static const struct table no_rows;
    struct store *store = index->store;
    const struct table *tracks = store_table(store, TABLE_TRACK), *gpus = store_table(store, TABLE_GPU);
    string_id type = store_intern(store, "gpu_frequency");
    uint32_t *gpu_of = NEW_ARRAY(uint32_t, tracks->row_count + 1);
    bool any = false;
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        int64_t ugpu = table_get(tracks, TRACK_UGPU, track);
        bool is_clock = table_get(tracks, TRACK_TYPE, track) == type && is_row_of(gpus, ugpu);
        gpu_of[track] = is_clock ? (uint32_t)ugpu : NO_GROUP;
        any |= is_clock;
    }
    row_groups_build(&index->frequencies, any ? store_table(store, TABLE_COUNTER) : &no_rows, COUNTER_TRACK_ID, gpu_of,
                     gpus->row_count);
    free(gpu_of);
    index->top_khz = NEW_ARRAY(int64_t, gpus->row_count + 1);
    for (uint32_t ugpu = 0; ugpu < gpus->row_count; ugpu++) {
        struct rows values = row_groups_get(&index->frequencies, ugpu);
        for (uint32_t at = 0; at < values.count; at++)
            index->top_khz[ugpu] = max_i64(index->top_khz[ugpu], khz_at(values, at));
    }
}

/* A value holds until the next, and no longer than its file. */
static int64_t holds_until(struct store *store, struct rows values, uint32_t at)
{
    const struct table *files = store_table(store, TABLE_TRACE_FILE);
    int64_t file = table_get(store_table(store, TABLE_TRACK), TRACK_TRACE_FILE_ID,
                             (uint32_t)rows_get(values, COUNTER_TRACK_ID, at));
    return min_i64(at + 1 < values.count ? rows_get(values, COUNTER_TS, at + 1) : INT64_MAX,
                   is_row_of(files, file) ? table_get(files, FILE_END_TS, (uint32_t)file) : INT64_MAX);
}

static void measure_slowness(struct job_index *index, const struct part *part, int64_t ugpu, struct gpu_seen *gpu)
{
    if (!index->top_khz)
        index_frequencies(index);
    struct rows values = row_groups_get(&index->frequencies, ugpu);
    for (uint32_t at = rows_seek(values, COUNTER_TS, part->start); at < values.count; at++) {
        int64_t start = max_i64(rows_get(values, COUNTER_TS, at), part->start), khz = khz_at(values, at);
        if (start >= part->end)
            return;
        int64_t ns = time_between(start, min_i64(holds_until(index->store, values, at), part->end));
        if (ns <= 0 || khz == 0 || khz == index->top_khz[ugpu])
            continue;
        if (gpu->slow_ns == 0) {
            gpu->first_slow_ts = start;
            gpu->first_slow_job = part->job;
        }
        gpu->slow_ns = time_after(gpu->slow_ns, ns);
        gpu->khz_ns += (wide_sum)ns * khz;
    }
}

/* At best, the same cycles at the top frequency. */
static struct remark slowness_remark(const struct gpu_seen *gpu, int64_t top_khz)
{
    struct remark remark = remark_of(REMARK_LOW_FREQUENCY, gpu->first_slow_ts, gpu->first_slow_job);
    remark.khz = figure_from(gpu->khz_ns / gpu->slow_ns);
    remark.top_khz = top_khz;
    remark.cost_ns = figure_from(gpu->slow_ns - gpu->khz_ns / top_khz);
    return remark;
}

/* The first of each kind on each GPU: an eviction seldom comes alone. With no job named, any GPU's. */
static void add_incidents(struct store *store, const struct gpu_seen *gpus, bool any_named,
                          struct explanation *explanation)
{
    const struct table *incidents = store_table(store, TABLE_GPU_INCIDENT);
    struct map told = {};
    for (uint32_t row = table_lower_bound(incidents, INCIDENT_TS, explanation->start); row < incidents->row_count;
         row++) {
        int64_t ts = table_get(incidents, INCIDENT_TS, row), ugpu = table_get(incidents, INCIDENT_UGPU, row);
        uint64_t kind = (uint64_t)table_get(incidents, INCIDENT_KIND, row);
        if (ts > explanation->end)
            break;
        if ((any_named && ugpu != CELL_NULL && !gpus[ugpu].is_named) ||
            map_get(&told, (uint64_t)ugpu, kind) != MAP_MISSING)
            continue;
        map_put(&told, (uint64_t)ugpu, kind, row);
        struct remark remark = remark_of(REMARK_INCIDENT, ts, table_get(incidents, INCIDENT_JOB_ID, row));
        remark.incident = row;
        vector_push(&explanation->remarks, remark);
    }
    map_free(&told);
}

static bool is_gpu_time(const struct part *part)
{
    return part->cause == CAUSE_GPU_RUNNING || part->cause == CAUSE_ENGINE_BUSY || part->cause == CAUSE_PREEMPTED;
}

void explain_circumstances(struct explainer *explainer, struct explanation *explanation)
{
    const struct table *gpu_table = store_table(explainer->store, TABLE_GPU);
    struct gpu_seen *gpus = NEW_ARRAY(struct gpu_seen, gpu_table->row_count + 1);
    struct remark inferred = remark_of(REMARK_INFERRED, UNKNOWN, UNKNOWN);
    bool any_named = false;
    explanation->remarks.count = 0;
    vector_each(part, &explanation->parts) {
        int64_t job = part->job != UNKNOWN ? part->job : part->other_job;
        if (job == UNKNOWN)
            continue;
        struct job_index *index = explainer_jobs(explainer);
        int64_t ugpu = table_get(index->jobs, JOB_UGPU, (uint32_t)job);
        any_named = gpus[ugpu].is_named = true;
        if (!is_gpu_time(part))
            continue;
        /* Parts within this one cover the same time again. */
        if (part == vector_last(&explanation->parts) || part[1].depth <= part->depth)
            measure_slowness(index, part, ugpu, &gpus[ugpu]);
        if (inferred.job == UNKNOWN && table_get(index->jobs, JOB_TIMING, (uint32_t)job) == index->inferred)
            inferred = remark_of(REMARK_INFERRED, part->start, job);
    }
    add_incidents(explainer->store, gpus, any_named, explanation);
    for (uint32_t ugpu = 0; ugpu < gpu_table->row_count; ugpu++) {
        if (gpus[ugpu].slow_ns)
            vector_push(&explanation->remarks, slowness_remark(&gpus[ugpu], explainer->jobs->top_khz[ugpu]));
    }
    if (inferred.job != UNKNOWN)
        vector_push(&explanation->remarks, inferred);
    free(gpus);
}
