/* Cuts each CPU's pages into runs, and puts the runs in order of time. */
#pragma once

#include "format/dat/container.h"

struct dat_run {
    int64_t first_ts;
    uint64_t offset, size; /* in the file */
    uint32_t stream;
    uint32_t first_block, block_count; /* if the stream is compressed */
    bool starts_stream;
};

struct dat_run_probe {
    struct dat_inflater inflater;
    byte_buffer pages;
};

struct dat_runs {
    VECTOR(struct dat_run) all;
    VECTOR(struct dat_block) blocks;
    uint32_t largest_block;
    unsigned place_bits; /* enough to number the 4-byte words of any run, once inflated */

    /* One for each worker, while opening. */
    VECTOR(struct dat_run_probe) probes;
};

void dat_runs_find(struct dat_runs *runs, struct dat_container *dat);

/* Finds their first times and their order anew. */
void dat_runs_sort(struct dat_runs *runs, const struct dat_container *dat);
void dat_runs_free(struct dat_runs *runs);
