/*
 * The part of a trace that an export keeps.
 *
 * Time. A span that overlaps the range is kept whole, with its true start and length, so the slices that are open at
 * `from` come along and no duration is falsified. A job counts from its earliest known time to its last. Each counter
 * brings the value that it had at `from`, and processes, threads and tracks bring their names.
 *
 * --process keeps the chosen processes: their threads, scheduling, slices, counters and GPU work. What belongs to no
 * process stays too: the machine's counters, GPU frequency, interrupts, vblanks. An arrow needs both its ends.
 */
#pragma once

#include "analysis/owners.h"
#include "base/error.h"

struct cut {
    int64_t from, to; /* the first and last instants kept; INT64_MIN and INT64_MAX where the trace is not cut */
    struct store *store;
    struct owners owners;
    bool *foreign_tracks, *foreign_slices; /* by id, those of other processes; NULL without --process */
};

/* Each text is as for the report, or NULL. Start with all zeros, and free the cut either way. */
bool cut_init(struct cut *cut, struct store *store, const char *from, const char *to, const char *process,
              struct error *error);
void cut_free(struct cut *cut);

static inline bool cut_has_range(const struct cut *cut)
{
    return cut->from != INT64_MIN || cut->to != INT64_MAX;
}

static inline bool cut_has_process(const struct cut *cut)
{
    return cut->owners.selected != NULL;
}

static inline bool cut_keeps_instant(const struct cut *cut, int64_t ts)
{
    return ts >= cut->from && ts <= cut->to;
}

/* A `dur` that is -1 or NULL has no end. A span that ends just at `from` is left out. */
static inline bool cut_keeps_span(const struct cut *cut, int64_t ts, int64_t dur)
{
    return ts <= cut->to && (ts >= cut->from || dur < 0 || time_after(ts, dur) > cut->from);
}

/* These three ask only whose it is. With --process a NULL upid or utid is not kept, nor is the idle thread. */
static inline bool cut_keeps_process(const struct cut *cut, int64_t upid)
{
    return !cut_has_process(cut) || owners_include(&cut->owners, owners_find(&cut->owners, upid, CELL_NULL));
}

static inline bool cut_keeps_thread(const struct cut *cut, int64_t utid)
{
    return !cut_has_process(cut) || owners_include(&cut->owners, owners_find(&cut->owners, CELL_NULL, utid));
}

static inline bool cut_keeps_track(const struct cut *cut, int64_t track_id)
{
    return !cut->foreign_tracks || !cut->foreign_tracks[track_id];
}

/* These two ask both whose it is and when. A GPU's track is shared, so its slices are judged one by one. */
bool cut_keeps_slice(const struct cut *cut, uint32_t slice_id);
bool cut_keeps_job(const struct cut *cut, uint32_t job_id);

/*
 * The rows of `counter` that hold the kept tracks' values at `from`: for each, its last before `from`, unless it has
 * one just then or its file has ended. They are in order, and to be freed. Write them with the time `from`.
 */
uint32_t *cut_carried_counters(const struct cut *cut, size_t *count);

/* Perfetto's kernel events, and the ftrace text in JSON, have no times below 0. Counts the kept events that have. */
uint32_t cut_count_early_events(const struct cut *cut);
#define EARLY_EVENTS_DESCRIPTION "Kernel events before time 0, which the export leaves out with their scheduling"
