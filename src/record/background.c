#include "record/background.h"

#include <errno.h>
#include <signal.h>

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context, struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause)
        return error_set(error, "cannot start a thread: %s", strerror(cause));
    pthread_setname_np(*thread, name);
    return true;
}

static void *run_guarded(void *context)
{
    struct background *background = context;
    background->has_failed = !error_guard(background->work, background->context, &background->failure);
    return NULL;
}

void background_start(struct background *background, const char *name, bool (*work)(void *context, struct error *error),
                      void *context)
{
    struct error error;
    background->work = work;
    background->context = context;
    sem_init(&background->stop_request, 0, 0);
    if (!thread_start(&background->thread, name, run_guarded, background, &error))
        error_raise("%s", error.message);
    background->is_running = true;
}

bool background_sleep_until(struct background *background, int64_t due)
{
    struct timespec until = {due / NS_PER_SECOND, due % NS_PER_SECOND};
    while (sem_clockwait(&background->stop_request, CLOCK_MONOTONIC, &until) != 0) {
        if (errno != EINTR)
            return true;
    }
    return false;
}

void background_stop(struct background *background)
{
    sem_post(&background->stop_request);
    pthread_join(background->thread, NULL);
    sem_destroy(&background->stop_request);
    background->is_running = false;
}
