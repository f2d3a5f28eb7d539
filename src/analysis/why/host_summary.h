/* A thread's activities summed ahead of time, so that each GPU that it feeds need not go through them all again. */
#pragma once

#include "analysis/why/hosts.h"

/* The time in activities of one kind and one name. */
struct host_share {
    int64_t longest_ts, longest_ns, longest_slice; /* of the first of the longest */
    int64_t ns;
    bool is_sync;
};

/* Level 0 has a node for each activity, and each node above sums several of the level below. All zeros is empty. */
struct host_summary {
    VECTOR(struct summary_level {
        VECTOR(struct host_share) shares;
        VECTOR(size_t) node_ends; /* in `shares`; level 0 needs none */
    }) levels;
};

void host_summary_build(struct host_summary *summary, const struct hosts *hosts, const struct host_thread *thread);
void host_summary_free(struct host_summary *summary);

typedef void share_visitor(void *context, const struct host_share *share);

/*
 * If an activity begins at `start`, visits shares that cover it and all that follow and end before `limit`, in the
 * order of `longest_ts`. Returns where they end, which is `start` if there are none.
 */
int64_t host_summary_visit(const struct host_summary *summary, int64_t start, int64_t limit, share_visitor *visit,
                           void *context);
