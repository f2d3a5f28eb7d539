/* Work on a stream of tasks on all cores, with the results taken in order. */
#pragma once

#include "base/workers.h"

/* A task is `task_size` bytes, zeroed at first and then reused, so that it can keep its buffers. */
struct pipeline {
    size_t task_size;
    bool (*next)(void *context, void *task);                  /* on the owner's thread; false at the end */
    void (*work)(void *context, void *task, unsigned worker); /* on any thread */
    bool (*take)(void *context, void *task);                  /* on the owner's thread; false stops the run */
    void (*release)(void *task);
};

/* Raises whatever a step raised, after releasing every task. */
void pipeline_run(const struct pipeline *pipeline, void *context, struct workers *workers);
