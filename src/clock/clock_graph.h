/*
 * Converts times between clocks, from snapshots that read several clocks at one instant. Add the snapshots, finish
 * the graph with the clock that is wanted, and from then on any thread may convert.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

/* Numbered as in Perfetto. Those from 64 to 127 mean something else in each packet sequence; higher ones are global. */
enum {
    CLOCK_NUMBER_REALTIME = 1,
    CLOCK_NUMBER_MONOTONIC = 3,
    CLOCK_NUMBER_MONOTONIC_RAW = 5,
    CLOCK_NUMBER_BOOT = 6,
    CLOCK_NUMBER_FTRACE = 63, /* our own, for the kernel's "local" and "global" trace clocks */
    CLOCK_NUMBER_FIRST_SCOPED = 64,
    CLOCK_NUMBER_LAST_SCOPED = 127,
};

/* Never 0. That of a clock that is not scoped is its number. */
typedef uint64_t clock_key;

static inline clock_key clock_key_of(uint32_t number, uint32_t sequence)
{
    bool scoped = number >= CLOCK_NUMBER_FIRST_SCOPED && number <= CLOCK_NUMBER_LAST_SCOPED;
    return scoped ? (uint64_t)sequence << 32 | number : number;
}

struct clock_reading {
    clock_key clock;
    int64_t ticks;
    int64_t tick_ns;  /* 0 means 1. A clock's first snapshot settles it */
    unsigned origins; /* bits of the caller's own, for clock_graph_origins() */
};

/* All zeros is a graph without snapshots. */
struct clock_graph {
    clock_key target;
    VECTOR(struct clock_node) clocks;
    VECTOR(struct clock_sample) samples;
    struct map clock_by_key, sample_by_snapshot;
};

/* Snapshots may come in any order. */
void clock_graph_add_snapshot(struct clock_graph *graph, const struct clock_reading *readings, size_t count);
void clock_graph_finish(struct clock_graph *graph, clock_key target);
void clock_graph_free(struct clock_graph *graph);

/* The origins of all snapshots that first led the clock to the target. */
unsigned clock_graph_origins(const struct clock_graph *graph, clock_key clock);

/* One thread's last conversion, which holds for all times between two snapshots. Start with all zeros. */
struct clock_cursor {
    clock_key clock;
    int64_t tick_ns, first_ns, last_ns, offset_ns;
};

/* Moves the cursor to the stretch that holds `ticks`. False if no snapshots lead to the target. */
bool clock_graph_seek(const struct clock_graph *graph, struct clock_cursor *cursor, clock_key clock, int64_t ticks);

/*
 * Gives nanoseconds on the target clock, over the fewest hops. Each hop uses the latest snapshot that is not after
 * the time, or else the first. False if no snapshots lead to the target, or the result does not fit.
 */
static inline bool clock_graph_convert(const struct clock_graph *graph, struct clock_cursor *cursor, clock_key clock,
                                       int64_t ticks, int64_t *ts)
{
    int64_t ns;
    if (unlikely(cursor->clock != clock || clock == 0 || __builtin_mul_overflow(ticks, cursor->tick_ns, &ns) ||
                 ns < cursor->first_ns || ns > cursor->last_ns)) {
        if (!clock_graph_seek(graph, cursor, clock, ticks))
            return false;
        ns = ticks * cursor->tick_ns;
    }
    return !__builtin_add_overflow(ns, cursor->offset_ns, ts);
}
