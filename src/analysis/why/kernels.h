/* How a GPU's CUDA or HIP streams spent their time: computing, communicating or moving memory. */
#pragma once

#include "analysis/window.h"
#include "base/map.h"

enum kernel_kind { KERNEL_COMPUTE, KERNEL_COMMUNICATION, KERNEL_MEMORY, KERNEL_KINDS };

struct kernel_total {
    const char *name;
    enum kernel_kind kind;
    int64_t count, ns;
    int64_t longest_job, longest_ns;
};

/* All zeros is empty. */
struct kernel_times {
    int64_t ns_by_mix[1 << KERNEL_KINDS]; /* by the set of kinds that ran at once */
    VECTOR(struct kernel_total) totals;   /* the longest first, once finished */
    struct map total_of_name;
    int64_t now, reach[KERNEL_KINDS];
};

enum kernel_kind kernel_kind_of(const char *name);
const char *kernel_kind_name(enum kernel_kind kind);

/* Jobs must come in the order of their starts. */
void kernel_times_add(struct kernel_times *times, struct store *store, const struct window *window, uint32_t job,
                      int64_t start, int64_t end);
void kernel_times_finish(struct kernel_times *times, const struct window *window);
void kernel_times_free(struct kernel_times *times);

/* The time in which every kind in the set `with` ran, and none in `without`. */
int64_t kernel_time(const struct kernel_times *times, unsigned with, unsigned without);

enum { COMPUTING = 1 << KERNEL_COMPUTE, COMMUNICATING = 1 << KERNEL_COMMUNICATION, COPYING = 1 << KERNEL_MEMORY };
