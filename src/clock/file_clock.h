/* What one file says about its clock, and the shift that takes its times to the trace's. */
#pragma once

#include "base/string_pool.h"
#include "clock/clock_graph.h"

/* The range of shifted times. Any two of them can be subtracted. */
#define SHIFTED_MIN (-(INT64_C(1) << 61))
#define SHIFTED_MAX (INT64_C(1) << 62)

/* Each step holds until the next, and the first also before itself. Without steps, no time moves. */
struct time_shift {
    struct shift_step {
        int64_t from_ts, add_ns;
    } * items;
    size_t count, capacity;
};

/* What is added to `ts`. */
static inline int64_t time_shift_at(const struct time_shift *shift, int64_t ts)
{
    size_t low = 0, high = shift->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(shift->items[middle].from_ts <= ts ? &low : &high) = middle;
    }
    return high ? shift->items[low].add_ns : 0;
}

/* False if the time leaves the range; it is then put at the nearer end. */
static inline bool time_shift_apply(const struct time_shift *shift, int64_t *ts)
{
    if (likely(shift->count == 0))
        return true;
    __int128 moved = (__int128)*ts + time_shift_at(shift, *ts);
    *ts = moved < SHIFTED_MIN ? SHIFTED_MIN : moved > SHIFTED_MAX ? SHIFTED_MAX : (int64_t)moved;
    return *ts == moved;
}

static inline int64_t time_shifted(const struct time_shift *shift, int64_t ts)
{
    time_shift_apply(shift, &ts);
    return ts;
}

/* A time in the file that the shift takes to `ts`. */
int64_t time_shift_undo(const struct time_shift *shift, int64_t ts);

/* One of Perfetto's numbers, or else a name. With neither, the clock is unknown. */
struct clock_name {
    uint32_t number;
    string_id text;
};

static inline bool clock_is_named(struct clock_name name)
{
    return name.number || name.text != STRING_NONE;
}

/* From the word in tracefs's trace_clock, or from Chrome's clock domain. */
struct clock_name clock_name_from(struct string_pool *strings, struct str word);

/* A moment that a recorder marked, so that another clock's time for it is known. In the order of their precision. */
enum mark_kind { MARK_SYNC_ID, MARK_MONOTONIC, MARK_REALTIME };

struct clock_mark {
    enum mark_kind kind;
    int64_t ts;        /* in the file */
    int64_t value;     /* the other clock's nanoseconds, or the id as a string_id */
    bool is_ambiguous; /* the id marks several moments */
};

/* Reads "trace_event_clock_sync: ...", as written to trace_marker. Leaves `ts` alone. */
bool clock_mark_parse(struct string_pool *strings, struct str text, struct clock_mark *mark);

/* A clock that only a part of the file is on. */
struct side_clock {
    struct clock_name name;
    bool is_tied; /* to the file's own; if not, it has the same shift */
    struct time_shift shift;
};

/* All zeros says nothing and moves nothing. */
struct file_clock {
    /* From the reader and the importer. */
    struct clock_name name;
    bool has_date, has_base, has_own_offset;
    int64_t date_ns;                       /* was added to the named clock, which made the times wall-clock times */
    int64_t base_ns;                       /* the wall-clock time at which the file's times are 0 */
    uint64_t trace_id, host_trace_id;      /* of a trace.dat, and of its host's if it is a guest's; or 0 */
    VECTOR(struct clock_reading) readings; /* snapshots in nanoseconds, each ended by clock 0 */
    VECTOR(struct clock_mark) marks;
    VECTOR(struct side_clock) sides;

    /* From the loader. It does not change during a pass. */
    struct time_shift shift;
};

/* Keeps the readings of those clocks that mean the same in other files. */
void file_clock_add_snapshot(struct file_clock *clock, const struct clock_reading *readings, size_t count);

/* Keeps the first mark of each kind and id. Adding one again changes nothing. */
void file_clock_add_mark(struct file_clock *clock, struct clock_mark mark);

/* Returns the side clock's place plus 1; or 0 if it is the file's own, or there are too many. */
unsigned file_clock_add_side(struct file_clock *clock, struct clock_name name);

/* `side` is what file_clock_add_side() returned. */
static inline const struct time_shift *file_clock_shift(const struct file_clock *clock, unsigned side)
{
    return side && clock->sides.items[side - 1].is_tied ? &clock->sides.items[side - 1].shift : &clock->shift;
}

void file_clock_free(struct file_clock *clock);
