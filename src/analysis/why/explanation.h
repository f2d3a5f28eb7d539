/* A stretch of time, divided among its causes. */
#pragma once

#include "analysis/figure.h"
#include "store/store.h"

enum cause {
#define CAUSE(constant, name) CAUSE_##constant,
#include "analysis/why/causes.def"
#undef CAUSE
    CAUSE_COUNT
};

/* What does not apply, or is not known, is UNKNOWN or NULL. */
struct part {
    int64_t start, end;
    enum cause cause;
    /* 0 for the subject's own time. The parts that follow at the next depth say why this one took so long. */
    unsigned depth;
    int64_t utid, job;             /* whose time it is */
    int64_t other_utid, other_job; /* who is to blame */
    int64_t slice;                 /* what the thread was doing */
    const char *detail;            /* lives as long as the store */
};

/* Something that happened meanwhile, and takes no share of the time. */
struct remark {
    enum remark_kind { REMARK_INCIDENT, REMARK_LOW_FREQUENCY, REMARK_INFERRED, REMARK_THREADS_ASSUMED } kind;
    int64_t ts, job;
    int64_t incident;              /* a row of gpu_incident */
    int64_t khz, top_khz, cost_ns; /* the most that running at the top frequency could have saved */
};

/*
 * The parts of depth 0 follow each other without gap or overlap from `start` to `end`, and so do the parts within any
 * part that has some. All zeros is empty.
 */
struct explanation {
    int64_t start, end;
    VECTOR(struct part) parts;
    VECTOR(struct remark) remarks;
};

static inline struct part part_of(enum cause cause, int64_t start, int64_t end, unsigned depth)
{
    return (struct part){start, end, cause, depth, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

static inline struct remark remark_of(enum remark_kind kind, int64_t ts, int64_t job)
{
    return (struct remark){kind, ts, job, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
}

/* Drops a part of no length, and joins one to the last if they differ only in time. */
void explanation_add(struct explanation *explanation, struct part part);
/* Adds a part that others will lie within, and so joins it to none. False if it has no length. */
bool explanation_open(struct explanation *explanation, struct part part);
void explanation_free(struct explanation *explanation);

const char *cause_name(enum cause cause);
