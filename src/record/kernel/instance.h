/* The kernel's tracing file system, and our private instance in it. Nothing outside that instance is changed. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct cpu_pipe {
    unsigned cpu;
    int fd;
};

/* All zeros is closed. */
struct tracing {
    bool is_open;
    int mount_fd;  /* of a mount that only we can see, or -1 */
    int holder_fd; /* keeps the instance from being removed, or -1 */
    char *folder;
    struct tracefs_instance *top, *instance;
    VECTOR(struct cpu_pipe) pipes;
    size_t page_size, buffer_kb;
    unsigned long_size; /* the kernel's, which need not be ours */
};

/* Finds tracefs, and changes nothing. The error says how to get it. */
bool tracing_open(struct tracing *tracing, struct error *error);

/* Removes the instances of killed runs, and makes ours, switched off. */
bool tracing_make_instance(struct tracing *tracing, struct error *error);

/*
 * For each CPU; 0 for the default. Enable an event first. The top buffer has a few KiB until the first use of tracing,
 * and in kernels such as 6.1 resizing any instance before that leaves it so for good, to the harm of other tools.
 */
bool tracing_set_buffer(struct tracing *tracing, unsigned buffer_kb, struct error *error);

/* What has become of the events of one CPU's buffer so far. The last three are losses. */
struct buffer_stats {
    uint64_t waiting, read, overrun, commit_overrun, dropped;
};

struct buffer_stats buffer_stats_read(struct tracefs_instance *instance, unsigned cpu);

/* Fails if the instance could not be removed, and releases the rest all the same. */
bool tracing_close(struct tracing *tracing, struct error *error);
