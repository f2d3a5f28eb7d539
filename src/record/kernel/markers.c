#include "record/kernel/markers.h"

#include <inttypes.h>
#include <tracefs.h>

#define REMEDY                                                                                                         \
    "this kernel lacks the option copy_trace_marker; write to instances/fenceline-record-*/trace_marker, or use "      \
    "--print-config trace-cmd"

static bool are_copied(const struct tracing *tracing)
{
    return tracefs_file_exists(tracing->top, "options/copy_trace_marker");
}

static bool top_file_is(const struct tracing *tracing, const char *file, const char *expected)
{
    char *text = tracefs_instance_file_read(tracing->top, file, NULL);
    bool is_same = text && strcmp(text, expected) == 0;
    free(text);
    return is_same;
}

/* With no event and no tracer on, what the top buffer takes is markers, or a debugging kernel's trace_printk(). */
int64_t markers_missed(const struct tracing *tracing)
{
    if (are_copied(tracing))
        return 0;
    if (!top_file_is(tracing, "events/enable", "0\n") || !top_file_is(tracing, "current_tracer", "nop\n"))
        return MARKERS_UNKNOWN;
    uint64_t count = 0;
    vector_each(pipe, &tracing->pipes) {
        struct buffer_stats stats = buffer_stats_read(tracing->top, pipe->cpu);
        count += stats.waiting + stats.read + stats.overrun + stats.dropped;
    }
    return (int64_t)count;
}

void markers_warn(const struct tracing *tracing, int64_t before, const struct record_notes *notes)
{
    int64_t now = markers_missed(tracing);
    if (before != MARKERS_UNKNOWN && now > before)
        notes_warn(notes, "writes to the top-level trace_marker not recorded: %" PRId64 " (" REMEDY ")", now - before);
}

void markers_list(const struct tracing *tracing, const struct record_notes *notes)
{
    bool is_available = are_copied(tracing);
    notes->offer(notes->context, is_available, "writes to the top-level trace_marker", is_available ? "" : REMEDY);
}
