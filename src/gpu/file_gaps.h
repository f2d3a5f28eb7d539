/*
 * The gaps in a machine's GPU events, from those of its files. What one file lost is no gap where another is whole.
 * The time between two files is a gap unless they look like the two parts of one recording.
 */
#pragma once

#include "gpu/gaps.h"
#include "model/seams.h"

struct gpus;

struct gpu_file {
    struct gaps gaps;
    bool has_events;           /* of those that make jobs */
    int64_t last_ts, quiet_ns; /* of those; the longest time between two */
};

/* All zeros is empty. */
struct file_gaps {
    VECTOR(struct gpu_file) files;
    VECTOR(uint32_t) with_events;
    seam_list seams;
    struct gaps whole;
};

/* Call this after the drivers have started, with each type's count of subscribers before they did. */
void file_gaps_start(struct gpus *gpus, const size_t *subscribers_before);

/* Fills gpus->gaps. */
void file_gaps_finish(struct gpus *gpus);
void file_gaps_free(struct file_gaps *gaps);
