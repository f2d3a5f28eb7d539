#include "load/filter.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static void stop_if_cancelled(const struct filter *filter)
{
    if (filter->cancelled)
        error_raise("loading was cancelled");
}

/* A pipe may stay silent for ever, so look up now and then. */
static size_t read_pipe(struct filter *filter, char *into, size_t size)
{
    enum { PATIENCE_MS = 50 };
    for (;; stop_if_cancelled(filter)) {
        if (poll(&(struct pollfd){filter->fd, POLLIN, 0}, 1, PATIENCE_MS) <= 0)
            continue;
        ssize_t got = read(filter->fd, into, size);
        if (got >= 0)
            return (size_t)got;
        if (errno != EINTR && errno != EAGAIN)
            error_raise("%s", strerror(errno));
    }
}

size_t filter_read(struct filter *filter, size_t kept)
{
    stop_if_cancelled(filter);
    char *into = filter->in + kept;
    size_t size = sizeof(filter->in) - kept;
    size = filter->from ? input_read(filter->from, filter->bytes_read, into, size) : read_pipe(filter, into, size);
    filter->bytes_read += size;
    return size;
}

void filter_write(struct filter *filter, const void *bytes, size_t size)
{
    stop_if_cancelled(filter);
    filter->bytes_written += size;
    expansion_check(filter->bytes_read, filter->bytes_written);
    if (filter->from)
        expansion_add(filter->expansion, size);
    else
        filter->expansion->given += size;
    input_append(filter->to, bytes, size);
}

static bool copy(struct filter *filter)
{
    for (size_t size; (size = filter_read(filter, 0));)
        filter_write(filter, filter->in, size);
    return true;
}

const struct filter_type pipe_filter = {.run = copy};

static bool run_type(void *context, struct error *error)
{
    (void)error;
    struct filter *filter = context;
    filter->damaged = !filter->type->run(filter);
    return true;
}

static void *run(void *argument)
{
    struct filter *filter = argument;
    struct error error;
    bool ran = error_guard(run_type, filter, &error);
    if (filter->state)
        filter->type->release(filter->state);
    input_seal(filter->to, ran ? NULL : &error);
    return NULL;
}

void filter_start(struct filter *filter)
{
    filter->to = input_new_spill();
    filter->has_thread = pthread_create(&filter->thread, NULL, run, filter) == 0;
    if (!filter->has_thread)
        run(filter);
}

void filter_finish(struct filter *filter)
{
    if (filter->has_thread)
        pthread_join(filter->thread, NULL);
    filter->has_thread = false;
}

void filter_free(struct filter *filter)
{
    filter->cancelled = true;
    filter_finish(filter);
    input_free(filter->to);
    free(filter);
}
