/* One run while it is measured: its jobs, stages and frames as samples, and the frames that its work is counted by. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/owners.h"
#include "analysis/scan.h"
#include "analysis/window.h"

#define NO_ITEM MAP_MISSING
#define NO_BIN UINT32_MAX

/* A job counts for its process, its engine and its kernel. A stage or a frame uses only the last slot. */
enum { SLOT_PROCESS, SLOT_ENGINE, SLOT_NAME, SLOT_COUNT };

struct sample {
    int64_t ts;
    double ns, cycles, latency_ns; /* the last two may be NaN */
    uint32_t owner;
    uint32_t bin; /* of its frame, in its process's pace; or NO_BIN */
    uint32_t items[SLOT_COUNT];
};

/* The whole frames of all processes with one name, such as a program's ranks, counted in bins. */
struct pace {
    unsigned bin_count;
    uint32_t frames, longest; /* in all, and in one process */
    uint32_t frames_in[MAX_BINS];
};

struct series {
    uint32_t owner, item;
    VECTOR(struct paced_frame {
        int64_t ts;
        int64_t end;  /* its work is what was queued in [ts, end) */
        uint32_t bin; /* NO_BIN unless all of that is known */
    }) frames;
};

struct run {
    struct diff *diff;
    enum side side;
    struct store *store;
    struct window window;
    struct owners owners;
    struct run_owner {
        string_id name; /* in the diff's pool; none until it is asked for */
        uint32_t item;
        struct series *lead; /* its longest series of frames */
    } * owner_notes;         /* by owner, and then one for NO_OWNER */

    VECTOR(struct sample) samples; /* those of one item are in order */
    double gpu_ns;

    VECTOR(struct series) series;
    VECTOR(struct pace) paces;
    struct map series_of, pace_of, named_items;

    /* By ugpu. A step of 0 kHz is an unknown clock. */
    VECTOR(VECTOR(struct clock_step {
        int64_t ts;
        double khz;
        double cycles_before;
    })) clocks;
    VECTOR(uint32_t) engine_items;
    VECTOR(struct job_cost {
        double ns;
        double cycles;
    }) job_costs;
    int64_t *keys;
    uint32_t *order;
};

void run_free(struct run *run);

struct run_owner *run_owner(struct run *run, uint32_t owner);

/* In this order. Frames in which a job's time is unknown are spoiled, and take no part in a pace. */
void run_add_frames(struct run *run);
void run_add_work(struct run *run);
void run_spoil_frame(struct run *run, uint32_t owner, int64_t ts);
void run_set_paces(struct run *run);

/* NULL if no process with that name has whole frames. */
const struct pace *run_pace(const struct run *run, string_id process);
