/* What the parts of the JSON export share. */
#pragma once

#include "base/map.h"
#include "export/cut.h"
#include "export/json/tokens.h"
#include "store/args.h"

/* The format has only processes and threads, so a track that is no thread's gets a made-up one. */
struct lane {
    int32_t pid, tid;
    bool is_known;
};

struct lanes_out {
    struct lane *of_processes, *of_threads, *of_tracks; /* by id */
    struct map groups;                                  /* made-up processes, by kind and id, to their pids */
    struct map real_ids, used_pids, used_tids;
    bool *has_track; /* by utid: whether a track has taken the thread's lane */
    int32_t last_made_up;
};

struct slice_note {
    uint32_t job;        /* 1 more than the job that it shows, or 0 */
    bool has_arrow;      /* from or to it */
    bool is_from_launch; /* a row of `flow` already joins it to its job's launch */
    int64_t bare_ts;     /* the first time at which it is the innermost slice */
};

struct track_note {
    enum { SHAPE_UNKNOWN, SHAPE_LANE, SHAPE_ASYNC, SHAPE_PROCESS_INSTANT, SHAPE_GLOBAL_INSTANT } shape;
    bool has_namesake;     /* another counter of its process has its name */
    VECTOR(uint32_t) open; /* the async slices whose ends are yet to be written, outermost first */
};

struct cpu_now {
    int64_t utid, end, state, priority; /* of the stretch last begun; `end` is NULL if it is not known */
    bool is_running;
};

struct json_export {
    struct store *store;
    const struct cut *cut;
    struct output *out;
    const struct table *slices, *tracks, *threads, *processes, *jobs;
    bool has_events, has_args;
    struct arg_reader args;
    struct lanes_out lanes;
    struct slice_note *slice_notes; /* NULL if there are neither jobs nor flows */
    struct track_note *track_notes;
    struct map counter_names;
    uint32_t *carried_counters;
    VECTOR(struct cpu_now) cpus;
    VECTOR(int64_t) last_cpus; /* by utid */
};

static inline struct str json_text(const struct json_export *json, const struct table *table, unsigned column,
                                   uint32_t row)
{
    return store_text(json->store, table_get(table, column, row));
}

/* Leaves the event open for more members. */
void json_begin_event(struct json_export *json, char phase, struct lane lane);
void json_begin_event_at(struct json_export *json, char phase, struct lane lane, int64_t ts);

/* Each of these writes the lane's name when it is first asked for, so never call one inside an event. */
void json_lanes_start(struct json_export *json);
struct lane json_thread_lane(struct json_export *json, uint32_t utid);
struct lane json_track_lane(struct json_export *json, uint32_t track);
struct lane json_track_process(struct json_export *json, uint32_t track);
void json_lanes_free(struct lanes_out *lanes);

void json_note_arrows(struct json_export *json);
void json_write_slices(struct json_export *json);
void json_write_arrows(struct json_export *json);
void json_write_counters(struct json_export *json);

/* The member "job" of a slice's arguments. */
void json_put_job(struct json_export *json, uint32_t job);

/* Names the threads that the scheduling will mention, and returns whether there is any. */
bool json_name_scheduled_threads(struct json_export *json);

/* As ftrace text, inside a string. */
void json_write_scheduling(struct json_export *json);
