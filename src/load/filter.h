/* Turns one stream of bytes into another on a thread of its own, so that decoding can begin before it ends. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/input.h"

enum { FILTER_BUFFER_BYTES = 256 << 10, FILTER_HEAD_BYTES = 4096 };

struct filter;

/* The bytes that a load was given, and that all its filters have made of them. Layers must not multiply the limit. */
struct expansion {
    _Atomic uint64_t given, made;
};

struct filter_type {
    bool (*detect)(struct str head);
    /* Reads with filter_read() and writes with filter_write(). Returns false if the data breaks off or is damaged. */
    bool (*run)(struct filter *filter);
    void (*release)(void *state); /* frees filter->state, if run() set it */
};

struct filter {
    const struct filter_type *type;
    struct input *from; /* or NULL, to read `fd` */
    int fd;
    struct input *to;
    struct expansion *expansion;

    void *state;
    uint64_t bytes_read, bytes_written;
    char in[FILTER_BUFFER_BYTES], out[FILTER_BUFFER_BYTES];

    pthread_t thread;
    bool has_thread;
    atomic_bool cancelled;
    bool damaged; /* known once `to` is sealed */
};

/* Copies a pipe as it is. */
extern const struct filter_type pipe_filter;

/* The filter for data that begins so, or NULL. */
const struct filter_type *filter_detect(struct str head);

/* Set `type`, `expansion`, and `from` or `fd`, first. The filter takes over `fd`. */
void filter_start(struct filter *filter);

/* Waits until it has written everything. */
void filter_finish(struct filter *filter);

/* Stops it if it still runs, and frees it with its output. */
void filter_free(struct filter *filter);

/* Fills filter->in after its first `kept` bytes, and returns how many came; 0 at the end. */
size_t filter_read(struct filter *filter, size_t kept);
void filter_write(struct filter *filter, const void *bytes, size_t size);

/* Raises if so few bytes have become so many that they cannot be a trace. */
void filter_check_expansion(uint64_t packed, uint64_t unpacked);
