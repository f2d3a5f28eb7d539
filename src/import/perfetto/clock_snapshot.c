/* Shows the clock snapshots as a table. The reader has already used them to convert times. */
#include "import/perfetto/fields.h"

enum { CLOCK_SNAPSHOT_PACKET = 6, SNAPSHOT_READINGS = 1 };
enum { CLOCK_ID = 1, CLOCK_TICKS, CLOCK_TICK_NS = 4 };

/* By the target clock's own reading if there is one, or else by the first that leads to it. */
static bool find_moment(const struct trace_packet *packet, int64_t *ts)
{
    const struct clock_graph *graph = &packet->packets->index->clocks;
    bool found = false;
    struct repeated readings = repeated_in(packet->payload, SNAPSHOT_READINGS);
    for (struct fields reading; next_message(&readings, &reading);) {
        clock_key clock = clock_key_of((uint32_t)int_of(&reading, CLOCK_ID), packet->sequence->id);
        int64_t converted;
        if ((!found || clock == graph->target) && clock_graph_convert(graph, &(struct clock_cursor){0}, clock,
                                                                      int_or_null(&reading, CLOCK_TICKS), &converted)) {
            *ts = converted;
            found = true;
        }
    }
    return found;
}

static void take(void *state, const struct trace_packet *packet)
{
    (void)state;
    static const char *const names[] = {
        NULL, "REALTIME", "REALTIME_COARSE", "MONOTONIC", "MONOTONIC_COARSE", "MONOTONIC_RAW", "BOOTTIME"};
    struct machine *machine = packet->import->machine;
    struct table *table = &machine->store->tables[TABLE_CLOCK_SNAPSHOT];
    int64_t ts = 0;
    if (!find_moment(packet, &ts) || !time_shift_apply(&packet->import->file->clock.shift, &ts))
        return;
    int64_t snapshot = table->row_count ? table_get(table, CLOCK_ROW_SNAPSHOT_ID, table->row_count - 1) + 1 : 0;
    struct repeated readings = repeated_in(packet->payload, SNAPSHOT_READINGS);
    for (struct fields reading; next_message(&readings, &reading);) {
        uint32_t clock = (uint32_t)int_of(&reading, CLOCK_ID);
        struct row row = table_append(table);
        row_set(row, CLOCK_ROW_TS, ts);
        row_set(row, CLOCK_ROW_CLOCK_ID, clock);
        row_set(row, CLOCK_ROW_NAME, store_intern(machine->store, NAME_IN(names, clock, NULL)));
        row_set(row, CLOCK_ROW_VALUE,
                (int64_t)(int_of(&reading, CLOCK_TICKS) * max_u64(int_of(&reading, CLOCK_TICK_NS), 1)));
        row_set(row, CLOCK_ROW_SNAPSHOT_ID, snapshot);
        row_set(row, CLOCK_ROW_MACHINE_ID, machine->id);
        row_set(row, CLOCK_ROW_TRACE_FILE_ID, machine->file);
    }
}

const struct data_source clock_snapshot_source = {{CLOCK_SNAPSHOT_PACKET}, .take = take};
