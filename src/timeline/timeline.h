/*
 * What the timeline's page asks of a trace. Each answer is JSON, in a shape that ui/src/protocol.ts declares. Times are
 * nanoseconds after the trace's start. Any number of threads may ask at once, and every call may raise.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "store/store.h"

struct timeline;

/* Lists the tracks. Their summaries are made when first asked for. */
struct timeline *timeline_new(struct store *store);
void timeline_free(struct timeline *timeline);

/* Makes the summaries that nobody has asked for yet, until done or `*stop` is set. For an idle thread. */
void timeline_warm(struct timeline *timeline, const _Atomic bool *stop);

void timeline_write_outline(struct timeline *timeline, FILE *out);

enum { TILE_BUCKETS = 512 };

struct tile_key {
    struct str uri;
    int level;
    int64_t index;
};

/* Writes null if there is no such tile. Returns whether finer tiles would show nothing more. */
bool timeline_write_tile(struct timeline *timeline, struct tile_key key, FILE *out);

enum item_table {
    ITEM_JOB,
    ITEM_SLICE,
    ITEM_SCHED,
    ITEM_THREAD_STATE,
    ITEM_COUNTER,
    ITEM_VBLANK,
    ITEM_TRACK_STATE,
    ITEM_FRAME,
    ITEM_QUERY
};

struct item_ref {
    enum item_table table;
    int64_t id;
};

/* As the page calls it. */
const char *item_table_name(enum item_table table);

/* The table that holds such items. Not for ITEM_QUERY. */
enum table_id item_table_id(enum item_table table);

/* False if no table has that name. */
bool item_table_from_name(struct str name, enum item_table *table);

/* Fails, having written nothing, if there is no such item. */
bool timeline_write_details(struct timeline *timeline, struct item_ref item, FILE *out, struct error *error);

struct search_request {
    struct str text;
    bool backwards;
    const struct item_ref *after; /* the match to go on from, or NULL to start at `ts` */
    int64_t ts;
};

void timeline_write_match(struct timeline *timeline, const struct search_request *request, FILE *out);

/* A row of a query that becomes a track. Its `ts` is on the trace's clock. */
struct query_row {
    int64_t ts, dur;
    string_id name;
    double value;
};

/* Adds a track of spans or of values, from rows in any order, and writes it. */
void timeline_add_query_track(struct timeline *timeline, struct str name, const struct query_row *rows, size_t count,
                              bool of_values, FILE *out);
