/* Where items are drawn, and where arrows begin and end. */
#pragma once

#include "analysis/json_writer.h"
#include "timeline/rows.h"
#include "timeline/timeline.h"

/* Its `ts` is on the trace's clock. */
struct place {
    struct item_ref item;
    const char *uri; /* NULL if it is on no row */
    int64_t ts, dur;
    uint32_t depth;
    const char *name;
};

/* As the page counts time. NULL stays NULL. */
static inline int64_t timeline_time(const struct timeline *timeline, int64_t ts)
{
    return ts == CELL_NULL ? CELL_NULL : time_between(timeline->origin, ts);
}

/* What has no end in the trace lasts until the trace's. */
static inline int64_t timeline_length(const struct timeline *timeline, int64_t ts, int64_t dur)
{
    return dur >= 0 ? dur : max_i64(time_between(timeline_time(timeline, ts), timeline->duration), 0);
}

/* The item must exist. A slice that only its engine's row shows has the place of its job. */
struct place place_of(struct timeline *timeline, enum item_table table, int64_t id);

/* A moment on a thread's row. `utid` may be NULL. */
struct place place_on_thread(const struct timeline *timeline, int64_t utid, int64_t ts);

/* When a job is drawn: its start, or else the first that is known of it. */
int64_t job_shown_ts(const struct timeline *timeline, uint32_t job);

/* The job's next row in gpu_job_run after `previous`, or its first if that is NO_RUN. */
#define NO_RUN UINT32_MAX
uint32_t job_next_run(struct store *store, uint32_t job, uint32_t previous);

/* What a list of pairs gives for `word`, or else `word`, which may be NULL. */
const char *in_words(const char *word, const char *const (*words)[2], size_t count);

/* As in "Sleeping", for "S". */
const char *state_in_words(const char *state);

void place_write(const struct timeline *timeline, struct json_writer *json, const char *key, const struct place *place);
