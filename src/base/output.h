/*
 * A file that appears whole or not at all. It is written without a name, or else under a hidden one beside its place,
 * and takes its name when committed. A symbolic link's target is replaced, and keeps its permissions. Standard output
 * ("-"), devices and pipes are written in place.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum { OUTPUT_BUFFER_BYTES = 256 << 10 };

struct output_request {
    const char *path;
    /* Files, folders or "-". None of these files, nor any in these folders, is written to, by whatever link. */
    const char *const *inputs;
    size_t input_count;
    bool is_binary; /* and so refused on a terminal */
};

/* All zeros is closed. */
struct output {
    char *buffer, *next, *end;
    int fd;
    bool is_open;
    char *name;        /* for messages */
    char *target;      /* the path that it takes when committed; NULL if it is written in place */
    char *hidden_path; /* where it lies meanwhile, if it has a name */
};

/* Whether output_open() would work, as far as can be told without touching anything. */
bool output_check(const struct output_request *request, struct error *error);

/* Close the output either way. */
bool output_open(struct output *output, const struct output_request *request, struct error *error);

/* These raise if writing fails, as on a full disk. */
void output_flush(struct output *output);
void output_write_large(struct output *output, const void *bytes, size_t size);
void output_commit(struct output *output);

/* Raises "cannot write NAME: ...", for an errno. */
_Noreturn void output_fail(const struct output *output, int cause);

/* Discards a file that was not committed. */
void output_close(struct output *output);

static inline void output_write(struct output *output, const void *bytes, size_t size)
{
    if (unlikely(size > (size_t)(output->end - output->next))) {
        output_write_large(output, bytes, size);
    } else if (size) {
        memcpy(output->next, bytes, size);
        output->next += size;
    }
}

static inline void output_text(struct output *output, struct str text)
{
    output_write(output, text.data, text.size);
}

/* Room for up to OUTPUT_BUFFER_BYTES. Fill some of it, and set `next` to the end of that. */
static inline char *output_reserve(struct output *output, size_t size)
{
    if (unlikely(size > (size_t)(output->end - output->next)))
        output_flush(output);
    return output->next;
}
