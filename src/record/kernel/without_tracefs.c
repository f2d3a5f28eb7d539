/* The source of kernel events in a build without libtracefs, which can only say so. */
#include "record/source.h"

#define CAUSE "this build lacks libtracefs; install libtracefs-dev and build again"

static void list(const struct record_settings *settings, const struct record_notes *notes)
{
    (void)settings;
    notes->offer(notes->context, false, "kernel events", CAUSE);
}

static bool start(void *state, const struct record_settings *settings, struct sink *sink,
                  const struct record_notes *notes, struct error *error)
{
    (void)state, (void)settings, (void)sink, (void)error;
    notes_warn(notes, "kernel events are not recorded: " CAUSE);
    return true;
}

static void stop(void *state)
{
    (void)state;
}

const struct record_source kernel_source = {.list = list, .size = 1, .start = start, .stop = stop};
