/* Why each GPU sat idle and, in PyTorch traces, what it did otherwise and which rank kept the others waiting. */
#pragma once

#include "analysis/json_writer.h"
#include "analysis/owners.h"
#include "analysis/page.h"
#include "analysis/why/collectives.h"
#include "analysis/why/explainer.h"
#include "analysis/why/host_summary.h"
#include "analysis/why/kernels.h"

enum { IDLE_LONGEST_GAPS = 5, IDLE_TOP_OPERATORS = 20 };

struct idle_gap {
    int64_t start, end;
    int64_t next_job; /* UNKNOWN if none follows */
    int64_t ns[CAUSE_COUNT];
    int64_t slice, slice_ns; /* the host's operator or call that covers most of it */
};

struct idle_operator {
    const char *name; /* NULL for the time outside any */
    int64_t ns, gaps;
    int64_t slice, slice_ns; /* the one that covers most */
    int64_t last_gap;
};

struct idle_gpu {
    uint32_t ugpu;
    bool has_streams;
    int64_t window_ns, idle_ns, gap_count;
    int64_t ns[CAUSE_COUNT];    /* these add up to `idle_ns` */
    const char *missing_events; /* what would explain the longest unknown stretch */
    int64_t missing_ns;
    struct idle_gap longest[IDLE_LONGEST_GAPS];
    VECTOR(struct idle_operator) operators; /* the top ones, by the idle time before a launch that they cover */
    struct kernel_times kernels;            /* only with streams */
};

/* A stretch of a gap. `part.job` is the job that was waiting, or else the one that ends the gap. */
struct idle_part {
    uint32_t ugpu;
    int64_t gap; /* counts from 0 on each GPU */
    struct part part;
};

/* A thread that GPUs wait for. */
struct idle_feeder {
    size_t first_gpu; /* 1 + its index in `gpus`, or 0 */
    struct host_summary summary;
};

/* All zeros is empty. */
struct idle {
    bool keeps_parts; /* set it first to have `parts` instead of `collectives` */
    struct store *store;
    VECTOR(struct idle_gpu) gpus; /* those whose jobs the trace can time */
    VECTOR(struct idle_part) parts;
    struct collectives collectives;
    VECTOR(struct idle_feeder) feeders; /* by utid */
    struct backlogs *backlogs;          /* while it is computed */
};

/* `all` is the window of all machines. With a selection of owners, the others' work counts as ENGINE_BUSY. */
void idle_compute(struct idle *idle, struct explainer *explainer, const struct window *all,
                  const struct owners *owners);

/* Writes nothing if `gpus` is empty. Paragraphs are parted by blank lines, with none before or after. */
void idle_write_text(const struct idle *idle, struct page *page);

/* Adds the keys "idle" (an array, by GPU) and "collectives" (an object, or null) to the open object. */
void idle_write_json(const struct idle *idle, struct json_writer *json);

void idle_free(struct idle *idle);

/* For streams: "host", "compute", "communication", "memory", "launches", "synchronising", "dependencies" or NULL. */
const char *idle_bound_by(const struct idle_gpu *gpu, bool of_known_time);

/* The cause with the most time. */
enum cause idle_main_cause(const int64_t ns[CAUSE_COUNT]);

/* The name of `gap->slice`, or NULL. */
static inline const char *idle_gap_operator(struct store *store, const struct idle_gap *gap)
{
    if (gap->slice == UNKNOWN)
        return NULL;
    return text_or_null(store, table_get(store_table(store, TABLE_SLICE), SLICE_NAME, (uint32_t)gap->slice));
}
