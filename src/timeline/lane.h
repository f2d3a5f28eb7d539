/*
 * One line of a row: spans that never overlap, or the steps of a value, in the order of time. Items are packed in
 * groups, at about 7 bytes each, under a tree of summaries, so that any stretch is summed up in logarithmic time.
 */
#pragma once

#include "base/vector.h"
#include "store/cell.h"

/* Times are after the trace's start, and held to this so that no sum of two or three overflows. */
#define LANE_TIME_LIMIT (INT64_C(1) << 60)
#define LANE_NO_ID UINT32_MAX

enum { LANE_GROUP = 32 };

struct lane_item {
    int64_t ts;
    int64_t cell; /* a step's real; for a span, see span_dur() */
    uint32_t id;
};

static inline int64_t span_dur(int64_t cell)
{
    return cell >> 1;
}

static inline bool span_is_unfinished(int64_t cell)
{
    return cell & 1;
}

/* NaN where it is unknown. */
static inline double step_value(int64_t cell)
{
    return cell == CELL_NULL ? NAN : cell_real(cell);
}

/* Of consecutive items. All zeros is that of none. */
struct lane_summary {
    int64_t first_ts, last_ts;
    uint32_t count;
    uint32_t id; /* of the longest span, or the last step */
    union {
        struct {
            int64_t end, busy, longest_cell;
        };
        struct {
            double min, max, last;
            double integral; /* from first_ts to last_ts, over the time in which the value is `known` */
            int64_t known;
        };
    };
};

struct lane_group {
    struct lane_summary summary;
    size_t start; /* in `bytes` */
};

struct lane {
    VECTOR(uint8_t) bytes;
    size_t group_start;               /* of the newest */
    VECTOR(struct lane_group) groups; /* the full ones */
    struct lane_summary rest;         /* of the items after them */
    struct lane_summary *upper;       /* the tree above the groups, level by level */
    struct lane_item waiting;         /* the newest span, which the next may cut short */
    uint32_t last_id;
    bool is_waiting, of_values;
};

/* A row's lanes, by depth. All zeros has none. */
struct row_lanes {
    struct lane *items;
    size_t count, capacity;
};

/* Adds empty lanes up to it if need be. */
struct lane *row_lanes_add(struct row_lanes *lanes, size_t depth);
static inline struct lane *row_lanes_at(struct row_lanes *lanes, size_t depth)
{
    return likely(depth < lanes->count) ? &lanes->items[depth] : row_lanes_add(lanes, depth);
}

/* After the last item, and before any reading. */
void row_lanes_finish(struct row_lanes *lanes);
void row_lanes_free(struct row_lanes *lanes);

static inline int64_t lane_time(int64_t ts, int64_t origin)
{
    int64_t since;
    if (unlikely(__builtin_sub_overflow(ts, origin, &since)))
        since = ts < origin ? INT64_MIN : INT64_MAX;
    return max_i64(min_i64(since, LANE_TIME_LIMIT), -LANE_TIME_LIMIT);
}

static inline int64_t lane_end(int64_t ts, int64_t dur)
{
    return min_i64(ts + min_i64(max_i64(dur, 0), 2 * LANE_TIME_LIMIT), LANE_TIME_LIMIT);
}

/* No item may begin before the one before it. A span ends where the next begins, if not sooner. */
void lane_add_span(struct lane *lane, int64_t ts, int64_t end, uint32_t id, bool is_unfinished);
void lane_add_step(struct lane *lane, int64_t ts, int64_t cell, uint32_t id);

/* Ends the newest span by `ts`, for a span that is left out. */
void lane_cut(struct lane *lane, int64_t ts);

/* For a lane that holds the union of the spans that it is given. */
void lane_cover(struct lane *lane, int64_t ts, int64_t end);

/* Stacks a span in the first lane that is free, and returns its depth. If too many overlap, one is cut short. */
uint8_t row_lanes_stack(struct row_lanes *lanes, int64_t ts, int64_t end, uint32_t id, bool is_unfinished);

struct lane_cursor {
    const struct lane *lane;
    size_t next_group;
    unsigned at, count;
    struct lane_item items[LANE_GROUP];
};

/* Goes to the last item that begins before `ts`, or else to the first. Returns how many begin before `ts`. */
size_t lane_seek(struct lane_cursor *cursor, const struct lane *lane, int64_t ts);

bool lane_read_group(struct lane_cursor *cursor);

/* NULL after the last. `cursor->at++` then goes on. */
static inline const struct lane_item *lane_peek(struct lane_cursor *cursor)
{
    return likely(cursor->at < cursor->count) || lane_read_group(cursor) ? &cursor->items[cursor->at] : NULL;
}

/* Both go past the items that begin before `end`, and add them to `sum`. This stops at a span of `too_long`. */
void lane_take_spans(struct lane_cursor *cursor, int64_t end, int64_t too_long, struct lane_summary *sum);
void lane_take_steps(struct lane_cursor *cursor, int64_t end, struct lane_summary *sum);

/* Adds a step that is not in a lane. */
void lane_summary_add_step(struct lane_summary *sum, struct lane_item step);
