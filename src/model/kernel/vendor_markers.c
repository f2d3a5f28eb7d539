/*
 * Android drivers' own marker events. Text prints them as it does writes to trace_marker, so they need no patterns;
 * binary formats have the parts as fields. Nearly all are called tracing_mark_write, each in its driver's system.
 */
#include "model/atrace.h"

enum { PID, NAME, VALUE, TYPE, BEGINS };

#define MARK_FIELDS(pid, name_key, name, value, type_key, type, begins)                                                \
    .fields = (const struct event_field[]){{"pid", FIELD_INT, pid},                                                    \
                                           {name_key, FIELD_NAME, name},                                               \
                                           {"value", FIELD_INT, value},                                                \
                                           {type_key, FIELD_INT, type},                                                \
                                           {"trace_begin", FIELD_INT, begins}},                                        \
    .field_count = BEGINS + 1

static const struct event_type marks[] = {
    {"mdss", "tracing_mark_write", 80, MARK_FIELDS(1, "trace_name", 2, 0, "trace_type", 0, 3)},
    {"sde", "tracing_mark_write", 333, MARK_FIELDS(1, "trace_name", 2, 4, "trace_type", 3, 5)},
    {"samsung", "tracing_mark_write", 484, MARK_FIELDS(1, "trace_name", 2, 5, "trace_type", 4, 3)},
    {"g2d", "tracing_mark_write", 349, MARK_FIELDS(1, "name", 4, 6, "type", 5, 0)},
    {"mali", "tracing_mark_write", 350, MARK_FIELDS(2, "name", 1, 4, "type", 3, 0)},
    {"lwis", "tracing_mark_write", 467, MARK_FIELDS(3, "func_name", 4, 5, "type", 2, 0)},
};
static const struct event_type dpu_mark = {"dpu", "tracing_mark_write", 348,
                                           MARK_FIELDS(1, "name", 4, 6, "type", 5, 3)};

/* Its type is a set of bits. */
static const struct event_field zero_fields[] = {
    {"pid", FIELD_INT, 3}, {"name", FIELD_NAME, 2}, {"value", FIELD_INT, 4}, {"flag", FIELD_INT, 1}};
static const struct event_type zero = {"systrace", "0", 331, EVENT_FIELDS(zero_fields)};

static char phase_of(const struct kernel_event *event)
{
    if (event_int(event, TYPE) || !event_has(event, BEGINS))
        return (char)event_int(event, TYPE);
    return event_int(event, BEGINS) ? 'B' : 'E';
}

static void take(void *atrace, const struct kernel_event *event, char phase, int64_t pid)
{
    atrace_take_kernel_marker(atrace, event, phase, pid, event_name(event, NAME), event_int(event, VALUE));
}

static void on_mark(void *atrace, const struct kernel_event *event)
{
    take(atrace, event, phase_of(event), event_int(event, PID));
}

/* The pid in its slices is often a thread's. */
static void on_dpu_mark(void *atrace, const struct kernel_event *event)
{
    char phase = phase_of(event);
    take(atrace, event, phase, phase == 'C' ? event_int(event, PID) : 0);
}

static void on_zero(void *atrace, const struct kernel_event *event)
{
    int64_t flag = event_int(event, TYPE);
    take(atrace, event, (char)(flag & 1 ? 'B' : flag & 2 ? 'E' : flag & 4 ? 'C' : 0), event_int(event, PID));
}

void vendor_markers_subscribe(struct machine *machine, struct atrace *atrace)
{
    static const struct subscription others[] = {{&dpu_mark, on_dpu_mark}, {&zero, on_zero}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        machine_subscribe(machine, &(struct subscription){&marks[i], on_mark}, 1, atrace);
    machine_subscribe(machine, others, COUNT_OF(others), atrace);
}
