/*
 * The recording's file, which is a trace at every moment. A ring grows to twice its length, and is then replaced by a
 * new file: the lasting packets of the older half, and a copy of the newer half. One thread at a time may use it.
 */
#pragma once

#include "base/output.h"
#include "format/proto/writer.h"
#include "record/user.h"

/* A place where a ring may be cut: all that came after `ts` lies beyond it. */
struct ring_mark {
    int64_t ts;
    uint64_t offset;
    size_t lasting_size;
};

struct trace_writer {
    char *path;
    const struct user *user;
    struct output output; /* a file that has not yet taken its place */
    int fd;
    uint64_t size;
    bool is_published;

    int64_t ring_ns;
    struct proto_writer lasting, head;
    VECTOR(struct ring_mark) marks;
};

/* Close it either way. */
bool trace_writer_open(struct trace_writer *writer, const char *path, int64_t ring_ns, const struct user *user,
                       struct error *error);
bool trace_writer_publish(struct trace_writer *writer, struct error *error);

/* `packets` is all that came up to `now`, and `lasting` repeats those of them that a ring must keep. */
bool trace_writer_append(struct trace_writer *writer, struct str packets, struct str lasting, int64_t now,
                         struct error *error);

/* Cuts a ring to its length before `end_ts`. */
bool trace_writer_finish(struct trace_writer *writer, int64_t end_ts, struct error *error);
void trace_writer_close(struct trace_writer *writer);
