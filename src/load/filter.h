/* Turns one stream of bytes into another on a thread of its own, so that decoding can begin before it ends. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/expansion.h"
#include "base/input.h"

enum { FILTER_BUFFER_BYTES = 256 << 10, FILTER_HEAD_BYTES = 4096 };

struct filter;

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
    uint32_t checksum; /* the CRC-32 that a zip member should have */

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

/* For the bytes of a zip member. */
extern const struct filter_type zip_stored_filter, zip_deflated_filter;

/* The filter for data that begins so, or NULL. */
const struct filter_type *filter_detect(struct str head);

/* Set `type`, `expansion`, and `from` or `fd`, first. Both must outlive it. */
void filter_start(struct filter *filter);

/* Waits until it has written everything. */
void filter_finish(struct filter *filter);

/* Stops it if it still runs, and frees it with its output. */
void filter_free(struct filter *filter);

/* Fills filter->in after its first `kept` bytes, and returns how many came; 0 at the end. */
size_t filter_read(struct filter *filter, size_t kept);
void filter_write(struct filter *filter, const void *bytes, size_t size);

/*
 * How much to write next, at most `piece`, a power of two. Writes that begin at multiples of their size get large pages
 * from the kernel, and take half the time.
 */
static inline size_t filter_room(const struct filter *filter, size_t piece)
{
    return piece - filter->bytes_written % piece;
}

/* A reader, or it raises. Release it with archive_read_free(). */
struct archive *libarchive_new(void);

/* Raises if libarchive failed for lack of memory, which must not pass for damage. */
void libarchive_check_memory(struct archive *archive);
