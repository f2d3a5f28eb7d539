/* Compares runs before and after a change. Each run is boiled down as it is added, so that its trace can be closed. */
#pragma once

#include <stdio.h>

#include "analysis/diff/statistics.h"
#include "base/error.h"
#include "base/map.h"
#include "store/store.h"

enum side { SIDE_BEFORE, SIDE_AFTER, SIDE_COUNT };
enum item_kind { ITEM_FRAMES, ITEM_PROCESS, ITEM_ENGINE, ITEM_STAGE, ITEM_KERNEL };

enum metric {
    METRIC_FRAME_TIME,
    METRIC_TIME_PER_FRAME,
    METRIC_CYCLES_PER_FRAME,
    METRIC_JOBS_PER_FRAME,
    METRIC_TIME_PER_JOB,
    METRIC_CYCLES_PER_JOB,
    METRIC_LATENCY,
    METRIC_CLOCK,
    METRIC_JOB_RATE,
    METRIC_COUNT
};

enum unit { UNIT_NS, UNIT_CYCLES, UNIT_JOBS, UNIT_KHZ, UNIT_HZ };

extern const char *const item_kind_names[];
extern const struct metric_about {
    const char *key, *label;
    enum unit unit;
} metrics[METRIC_COUNT];

/* The chance of error, in an interval, among the changes that are called clear, and in the guard as a whole. */
#define DIFF_RISK 0.05

/* An item with less than this share, on both sides, cannot fail the guard. */
#define DIFF_MIN_SHARE 0.01

/* Whatever has one name, in any run. */
struct diff_item {
    enum item_kind kind;
    const char *name;
    const char *process, *source; /* of a series of frames; else NULL */
    bool is_on_stream;            /* where a longer queue only means that the host is further ahead */
    string_id pace;               /* the name of the process whose frames it is counted by */
    bool lacks_pace;              /* in some run it had none, or another */
    struct presence {
        uint32_t runs;
        int64_t count; /* of jobs or frames */
        double shares; /* the sum over runs: of all GPU time or, for frames, of the window */
    } sides[SIDE_COUNT];
    double share; /* the greater of the sides' means */
};

enum verdict { VERDICT_TOO_FEW, VERDICT_UNCLEAR, VERDICT_HIGHER, VERDICT_LOWER };

struct diff_figure {
    uint32_t item;
    enum metric metric;
    struct tally sides[SIDE_COUNT];

    /* From diff_finish(). Changes are shares of the value before, and NaN if unknown. */
    struct ratio ratio;
    double change, low, high, p_value;
    double weight; /* how much the change matters */
    enum verdict verdict;
    bool is_main; /* not one that only explains another */
    bool is_guarded, fails;
    double at_least;   /* the guard's lower bound */
    const char *cause; /* of a clear change in GPU time; or NULL */
};

enum diff_outcome { DIFF_PASSED, DIFF_REGRESSED, DIFF_UNDECIDED };

struct diff_request {
    const char *from, *to, *process;
    double fail_above; /* a share; NaN for no guard */
};

struct diff {
    struct diff_request request;
    struct string_pool *names;
    struct diff_side {
        VECTOR(struct diff_run {
            const char *name;
            int64_t ns;
        }) runs;
        VECTOR(struct diff_skipped {
            const char *name;
            const char *reason;
        }) skipped;
    } sides[SIDE_COUNT];
    VECTOR(struct diff_item) items;
    VECTOR(struct diff_figure) figures;
    struct map item_of, figure_of;
    struct run *run; /* the one being added */

    /* From diff_finish(), each with what matters most first. */
    VECTOR(struct diff_figure *) ranked;
    VECTOR(const struct diff_item *) appeared, vanished;
    size_t guarded_count, failed_count;
    enum diff_outcome outcome;
    const struct diff_item *missing; /* a process that had most of the GPU time, and vanished; or NULL */
    bool is_finished;
};

/* Starts from zeros, and copies the request's text. */
void diff_init(struct diff *diff, struct diff_request request);
void diff_free(struct diff *diff);

/* A copy that lasts as long as the diff; NULL for NULL. */
const char *diff_keep(struct diff *diff, const char *text);

/* The index of the item with the kind, name, process and source of `like`, which is added if need be. */
uint32_t diff_item_like(struct diff *diff, struct diff_item like);

/* Adds one run's value of a figure, unless it has none. */
void diff_record(struct diff *diff, enum side side, uint32_t item, enum metric metric, struct estimate estimate);

/* Fails if the request's range or process is not in the trace. */
bool diff_add_run(struct diff *diff, enum side side, struct store *store, const char *name, struct error *error);

void diff_finish(struct diff *diff);

/* NULL unless both sides have it, on the same footing. */
struct diff_figure *diff_find(const struct diff *diff, uint32_t item, enum metric metric);

void diff_write_text(const struct diff *diff, FILE *out, bool colour);
void diff_write_json(const struct diff *diff, FILE *out);
