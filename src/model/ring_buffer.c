/* What the kernel's ring buffers lost: gaps where a reader fell behind, and beginnings that were overwritten. */
#include "model/cpu_models.h"

struct ring_buffer {
    struct machine *machine;
};

static void on_lost(void *model, const struct kernel_event *event)
{
    struct machine *machine = ((struct ring_buffer *)model)->machine;
    if (event_int(event, NOTICE_LOST_COUNT) == LOSS_COUNTED_ELSEWHERE)
        return;
    (void)vector_at(&machine->cpus, event->cpu);
    int64_t last_ts = machine_last_ts_in_file(machine, event->cpu),
            since = last_ts == TS_BEFORE_ALL ? event->ts : last_ts;
    if (!machine->is_copy) {
        problems_add(machine->problems, PROBLEM_LOST_GAPS, 1, since);
        problems_add(machine->problems, PROBLEM_LOST_EVENTS, event_u64(event, NOTICE_LOST_COUNT), since);
    }

    /* With nothing before the gap, this CPU's record simply begins late. */
    if (last_ts == TS_BEFORE_ALL)
        machine_record_begins(machine, machine->file, event->ts);

    struct row row = table_append(&machine->store->tables[TABLE_LOST_SPAN]);
    row_set(row, LOST_TS, since);
    row_set(row, LOST_DUR, event->ts - since);
    row_set(row, LOST_CPU, event->cpu);
    row_set(row, LOST_TRACE_FILE_ID, machine->file);
    if (event_has(event, NOTICE_LOST_COUNT))
        row_set(row, LOST_COUNT, event_int(event, NOTICE_LOST_COUNT));
}

static void on_overwritten(void *model, const struct kernel_event *event)
{
    struct machine *machine = ((struct ring_buffer *)model)->machine;
    if (!machine->is_copy)
        problems_add(machine->problems, PROBLEM_BUFFER_OVERWRITTEN, 1, event->ts);
    machine_record_begins(machine, machine->file, event->ts);
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {{&notice_lost, on_lost}, {&notice_overwritten, on_overwritten}};
    ((struct ring_buffer *)model)->machine = machine;
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

const struct model_type ring_buffer_model = {sizeof(struct ring_buffer), start};
