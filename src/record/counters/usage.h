/* Adds up DRM clients' engine time, cycles and memory, for each process and for each GPU. */
#pragma once

#include "base/map.h"
#include "record/counters/device.h"
#include "record/counters/fdinfo.h"

/* The totals of one of a client's engines or regions, as far as they have been counted. */
struct client_part {
    uint32_t name; /* in `names` */
    int64_t busy_ns, cycles, total_cycles, bytes;
};

struct client_usage {
    bool has_baseline;
    VECTOR(struct client_part) parts;
};

enum { SUM_BUSY, SUM_CYCLES, SUM_MEMORY, SUM_KINDS };

struct usage_sum {
    struct series series; /* without a name until something is added */
    double amount;
};

/* A process's use of one GPU, or with pid 0 the GPU's as a whole. */
struct account {
    int32_t pid;
    uint32_t gpu;
    uint64_t track;
    bool is_used;                  /* in this round */
    VECTOR(struct usage_sum) sums; /* by name and kind */
};

struct usage_books {
    struct arena arena;
    VECTOR(struct str) names;
    VECTOR(struct account) accounts;
    struct map account_by_owner;
    int64_t last_ts; /* of the round before, or 0 */
};

/* Counts one client, once a round. `info` is NULL while its GPU sleeps, and so runs nothing. */
void usage_add(struct usage_books *books, const struct round *round, const struct device *device, int32_t pid,
               struct client_usage *client, const struct fdinfo *info);

/* Writes the round's sums, and closes the accounts of processes that have no client left. */
void usage_end_round(struct usage_books *books, const struct round *round);
void usage_free(struct usage_books *books);
