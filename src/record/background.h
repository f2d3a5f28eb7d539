/* The recorder's threads. They block every signal, as those are for the thread that waits for the command. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/error.h"
#include "base/monotonic.h"

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context, struct error *error);

/* A thread that works in rounds until it is stopped. All zeros is one that has not been started. */
struct background {
    bool (*work)(void *context, struct error *error);
    void *context;
    pthread_t thread;
    sem_t stop_request;
    bool is_running, has_failed;
    struct error failure; /* what `work` raised; for after the stop */
};

/* Runs `work` under a guard. Raises if there is no thread to be had. */
void background_start(struct background *background, const char *name, bool (*work)(void *context, struct error *error),
                      void *context);

/* For `work`: sleeps until a time of monotonic_now(). Returns false, at once, when it is to end. */
bool background_sleep_until(struct background *background, int64_t due);

/* Waits for `work` to return. */
void background_stop(struct background *background);
