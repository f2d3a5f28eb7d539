/* A pool of threads that run jobs in the order given. One thread, the pool's owner, makes all the calls. */
#pragma once

#include "base/error.h"

/* Embed this in a struct that holds the job's data, and set `run`. `worker` is below workers_count(). */
struct job {
    void (*run)(struct job *job, unsigned worker);

    struct job *next;
    enum { JOB_IDLE, JOB_PENDING, JOB_FAILED } state;
    struct error error;
};

struct workers;

/* `threads` counts the owner, which works while it waits. 0 means one for each core that we may use. */
struct workers *workers_new(unsigned threads);
unsigned workers_count(const struct workers *workers);

/* How many jobs to keep submitted, so that no worker runs dry while the owner uses a result. */
enum { WORKERS_MAX_DEPTH = 128 };
size_t workers_depth(const struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);

/* For a job that the owner will need sooner than those that wait. */
void workers_submit_first(struct workers *workers, struct job *job);

/* Raises whatever the job raised. */
void workers_wait(struct workers *workers, struct job *job);

/* Drops the jobs that have not begun and waits for the rest, after which any job may be freed. */
void workers_drain(struct workers *workers);

/* Calls `run` once for each index below `count`, on all threads, and waits. */
void workers_for_each(struct workers *workers, size_t count, void (*run)(void *context, size_t index, unsigned worker),
                      void *context);

void workers_free(struct workers *workers);

/* How many threads `threads` stands for. */
unsigned threads_wanted(unsigned threads);

/* workers_for_each() for those who have no pool: any thread may call it. `worker` is below threads_wanted(). */
void parallel_for(unsigned threads, size_t count, void (*run)(void *context, size_t index, unsigned worker),
                  void *context);
