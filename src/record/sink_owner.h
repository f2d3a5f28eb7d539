/* The recorder's side of the sink: opening it and closing it. */
#pragma once

#include "record/sink.h"
#include "record/user.h"

/* The sequence of the recorder's own packets, which is the one that Perfetto's service uses. */
enum { RECORDER_SEQUENCE = 1 };

/* `ring_ns` is 0 to keep everything. `user` must outlive the sink. Nothing is at `path` until sink_publish(). */
struct sink *sink_open(const char *path, int64_t ring_ns, const struct user *user, struct error *error);

/* Puts the file in the place of any older one. */
bool sink_publish(struct sink *sink, struct error *error);

bool sink_has_failed(struct sink *sink);

/* Writes what is left, and frees the sink. Fails if any writing did. A ring keeps the stretch before `end_ts`. */
bool sink_close(struct sink *sink, int64_t end_ts, struct error *error);
