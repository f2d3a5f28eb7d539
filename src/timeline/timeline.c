#include "timeline/timeline.h"

#include "analysis/figure.h"
#include "timeline/outline.h"
#include "timeline/query_tracks.h"
#include "timeline/search.h"
#include "timeline/summaries.h"

static bool fill(void *context, struct error *error)
{
    (void)error;
    struct timeline *timeline = context;
    const struct table *bounds = store_table(timeline->store, TABLE_TRACE_BOUNDS);
    if (bounds->row_count && table_get(bounds, BOUNDS_START_TS, 0) != CELL_NULL) {
        timeline->origin = table_get(bounds, BOUNDS_START_TS, 0);
        timeline->duration = time_between(timeline->origin, table_get(bounds, BOUNDS_END_TS, 0));
    }
    timeline->summaries = summaries_new(timeline);
    outline_build(timeline);
    timeline->query_tracks = query_tracks_new();
    timeline->search = search_new();
    return true;
}

struct timeline *timeline_new(struct store *store)
{
    struct timeline *timeline = NEW(struct timeline);
    timeline->store = timeline->explainer.store = store;
    pthread_mutex_init(&timeline->explainer_lock, NULL);
    struct error error;
    if (!error_guard(fill, timeline, &error)) {
        timeline_free(timeline);
        error_raise("%s", error.message);
    }
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    explainer_free(&timeline->explainer);
    pthread_mutex_destroy(&timeline->explainer_lock);
    search_free(timeline->search);
    query_tracks_free(timeline->query_tracks);
    summaries_free(timeline->summaries);
    outline_free(timeline->outline);
    vector_free(&timeline->rows);
    free(timeline->slice_jobs);
    free(timeline);
}

int64_t timeline_schedule_end(const struct timeline *timeline, int64_t machine, int64_t ts)
{
    const struct table *files = store_table(timeline->store, TABLE_TRACE_FILE);
    int64_t soonest = time_after(timeline->origin, timeline->duration);
    for (uint32_t file = 0; file < files->row_count; file++) {
        int64_t end = table_get(files, FILE_SCHED_END_TS, file);
        if (end >= ts && table_get(files, FILE_MACHINE_ID, file) == machine)
            soonest = min_i64(soonest, end);
    }
    return soonest;
}
