/* Gathers what all files say about their clocks into one graph, and finds the shift from any clock to the trace's. */
#pragma once

#include "load/source.h"

/* A file with the traces embedded in it, which all move together. */
struct recording {
    struct source *source;
    const struct file_clock *clock; /* the first of its traces' that says which clock it is */
    VECTOR(struct clock_mark) marks;
    uint32_t machine;         /* whose clocks it is on: for a guest, the host */
    int64_t start_ts, end_ts; /* in the file; start_ts is the later until it has been read */
    bool has_kernel_events, has_snapshots;
    const struct recording *host;

    clock_key key;   /* of the clock that its times are on */
    bool is_unknown; /* nothing says which that is: its key is that of all such files of its kind and machine */
};

typedef VECTOR(struct recording) recording_list;

/* All zeros is empty. Clocks that are tied, directly or through others, form a group. */
struct clock_ties {
    struct clock_graph graph;
    struct map node_by_key;
    VECTOR(struct tied_clock) nodes;
    VECTOR(struct clock_reading) readings;
};

/* Sets each recording's key. The first recording of each group keeps its times. */
void clock_ties_build(struct clock_ties *ties, recording_list *recordings);
void clock_ties_free(struct clock_ties *ties);

clock_key machine_clock_key(uint32_t machine, struct clock_name name);

/* The recording whose clock the key's group goes by. NULL if the key is tied to none. */
const struct recording *clock_ties_reference(struct clock_ties *ties, clock_key key);

/* Replaces the steps with those to the reference's clock, and returns the kinds of tie on the way. */
unsigned clock_ties_find_shift(const struct clock_ties *ties, clock_key key, struct time_shift *shift);
