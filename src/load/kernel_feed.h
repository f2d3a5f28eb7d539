/* Feeds all files' kernel events to the models. While those take one piece of the stream, a worker merges the next. */
#pragma once

#include "load/decode_queue.h"
#include "model/machine.h"

enum feed_state {
    FEED_MORE,
    FEED_DONE,
    FEED_TOO_LATE, /* a chunk began before events that were handed on: replan, and use new machines */
};

struct kernel_feed *kernel_feed_new(struct decode_queue *queue, struct machine_commons *commons);

/* Hands one piece of the stream to their machines. The last step fills ftrace_event. */
enum feed_state kernel_feed_step(struct kernel_feed *feed);

/* After a step has raised, drain the workers first. */
void kernel_feed_free(struct kernel_feed *feed);
