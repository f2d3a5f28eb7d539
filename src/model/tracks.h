/* Tracks, made on first use. Each belongs to one file. */
#pragma once

#include "base/map.h"
#include "store/store.h"

/* What a track's `owner` is: nothing, a utid, a upid, a CPU's number or a ugpu. */
enum track_scope { SCOPE_GLOBAL, SCOPE_THREAD, SCOPE_PROCESS, SCOPE_CPU, SCOPE_GPU };

/* Declare each as a static constant: its address is part of a track's identity. */
struct track_type {
    const char *type; /* Perfetto's, where it has one */
    enum track_scope scope;
    bool is_counter;
    const char *name; /* for tracks that are given none */
    const char *unit;
    const char *uri_stem; /* by default "counter" or "slice" */
    /* A value describes the time since the one before, so it is moved there. The counter ends with a 0. */
    bool looks_back;
};

struct track_key {
    const struct track_type *type;
    uint32_t file, owner;
    string_id name;
    int64_t detail; /* whatever else tells two tracks apart */
};

/* A track, kept by a model that is too busy to look it up each time. All zeros is none. */
struct cached_track {
    uint32_t file_plus_1, track;
};

struct tracks {
    struct store *store;
    VECTOR(struct track_key) keys; /* by track id */
    VECTOR(uint32_t) slots;        /* likewise; see machine.h */
    VECTOR(uint32_t) counts;       /* by machine */
    struct map by_hash;
};

/* Returns the id of the track, whose row in TABLE_TRACK the caller may add to. */
uint32_t tracks_get(struct tracks *tracks, const struct track_key *key);

/* The track of the slices that a thread runs. */
uint32_t tracks_of_thread(struct tracks *tracks, uint32_t file, uint32_t utid);

/* Counter values may be added in any order. */
static inline void tracks_add_value(struct tracks *tracks, uint32_t track, int64_t ts, double value)
{
    struct row row = table_append(&tracks->store->tables[TABLE_COUNTER]);
    row_set(row, COUNTER_TS, ts);
    row_set(row, COUNTER_TRACK_ID, track);
    row_set(row, COUNTER_VALUE, cell_from_real(value));
}

/* Puts `counter` in order, and gives each track its dimensions and uri. */
void tracks_finish(struct tracks *tracks);
void tracks_free(struct tracks *tracks);
