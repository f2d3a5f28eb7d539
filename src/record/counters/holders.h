/* Finds the descriptors by which processes hold a GPU's DRM nodes, without going through all of /proc each time. */
#pragma once

#include <dirent.h>

#include "base/map.h"
#include "record/counters/device.h"

struct holder {
    int32_t pid, fd;
    uint32_t gpu;
};

struct watched_process {
    int32_t pid;
    int64_t seen_ts;  /* the last listing that had it */
    int64_t found_ts; /* its search is due less often as it ages */
    int64_t search_ts;
};

struct holders {
    const struct devices *devices;
    DIR *proc;
    VECTOR(struct watched_process) processes;
    struct map process_by_pid;
    int64_t listed_ts;
    uint32_t refusals; /* searches that were not permitted */

    /* What the last update came across, whether new or not. */
    VECTOR(struct holder) found;
};

void holders_update(struct holders *holders, int64_t ts);

/* Has the next update search this process. */
void holders_hurry(struct holders *holders, int32_t pid);

bool holders_has_process(const struct holders *holders, int32_t pid);
void holders_free(struct holders *holders);
