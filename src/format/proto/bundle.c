#include "format/proto/bundle.h"

static void note_time(struct bundle_summary *summary, uint64_t ts)
{
    summary->has_events = true;
    if ((int64_t)ts < 0)
        return;
    summary->first_ts = min_i64(summary->first_ts, (int64_t)ts);
    summary->last_ts = max_i64(summary->last_ts, (int64_t)ts);
}

static void note_event(struct bundle_summary *summary, struct str event)
{
    uint64_t ts = UINT64_MAX;
    struct wire_field field;
    if (likely(event.size && event.data[0] == FTRACE_TIMESTAMP))
        wire_long_varint(event.data + 1, &ts);
    else if (wire_find(event, FTRACE_TIMESTAMP, &field))
        ts = field.value;
    note_time(summary, ts);
}

/* Returns whether there are any. */
static bool note_compact_times(struct bundle_summary *summary, struct str deltas)
{
    if (deltas.size == 0)
        return false;
    uint64_t ts, delta;
    const char *at = wire_long_varint(deltas.data, &ts), *end = deltas.data + deltas.size;
    note_time(summary, ts);
    for (; summary->previous_end >= 0 && at < end; ts += delta)
        at = wire_long_varint(at, &delta);
    note_time(summary, ts);
    return true;
}

static void note_field(struct bundle_summary *summary, const struct wire_field *field, const char *bundle,
                       const char *field_start)
{
    switch (field->tag) {
    case BUNDLE_CPU:
        summary->cpu = field->value;
        summary->has_cpu = true;
        break;
    case BUNDLE_LOST_EVENTS:
        summary->lost_events = field->value != 0;
        break;
    case BUNDLE_COMPACT_SCHED:
        summary->compact_at = (uint32_t)(field->data - bundle);
        summary->compact_size = (uint32_t)field->value;
        break;
    case BUNDLE_CLOCK:
        summary->clock = field->value;
        break;
    case BUNDLE_FTRACE_TIMESTAMP:
        summary->ftrace_ts = (int64_t)field->value;
        break;
    case BUNDLE_BOOT_TIMESTAMP:
        summary->boot_ts = (int64_t)field->value;
        break;
    case BUNDLE_ERROR:
        summary->recorder_errors++;
        break;
    case BUNDLE_LAST_READ_TIMESTAMP:
        summary->last_read = (int64_t)field->value;
        break;
    case BUNDLE_PREVIOUS_END_TIMESTAMP:
        summary->previous_end = (int64_t)field->value;
        break;
    case BUNDLE_DESCRIPTOR:
        if (!summary->has_descriptors)
            summary->descriptors_at = (uint32_t)(field_start - bundle);
        summary->has_descriptors = true;
        break;
    default:
        break;
    }
}

void bundle_summarize(struct str bundle, struct bundle_summary *summary)
{
    *summary = (struct bundle_summary){.first_ts = INT64_MAX, .previous_end = -1};
    struct wire wire = wire_of(bundle);
    struct wire_field field;
    for (const char *start = wire.at; wire_next_bytes(&wire, BUNDLE_EVENT, &field) || wire_next(&wire, &field);
         start = wire.at) {
        if (likely(field.tag == BUNDLE_EVENT))
            note_event(summary, wire_bytes(&field));
        else
            note_field(summary, &field, bundle.data, start);
    }
    summary->damaged = !wire_is_done(&wire);
    if (wire_cut_field(&wire, &field) && field.tag == BUNDLE_COMPACT_SCHED)
        note_field(summary, &field, bundle.data, wire.at);

    struct str compact = {bundle.data + summary->compact_at, summary->compact_size};
    summary->has_switches = note_compact_times(summary, wire_get_bytes(compact, COMPACT_SWITCH_TIMESTAMP));
    note_compact_times(summary, wire_get_bytes(compact, COMPACT_WAKING_TIMESTAMP));
}

static size_t count_varints(struct str packed)
{
    size_t count = 0;
    for (size_t i = 0; i < packed.size; i++)
        count += !(packed.data[i] & 0x80);
    return count;
}

/* Fills a column of at most `limit` rows, and returns how many values there were for them. */
static size_t read_column(struct str packed, struct compact_row *rows, size_t limit, enum compact_column column)
{
    struct wire wire = wire_of(packed);
    size_t count = 0;
    for (; count < limit && wire.at != wire.end; count++) {
        uint64_t value;
        if (column == COLUMN_TS || column == COLUMN_PID)
            wire.at = wire_long_varint(wire.at, &value);
        else
            wire.at = wire_varint(wire.at, &value);
        if (unlikely(wire.at > wire.end))
            break;
        rows[count].of[column] = (int64_t)value;
    }
    return count;
}

/* Returns how many rows are damaged. */
static size_t read_rows(struct compact_sched *compact, struct compact_rows *into, const struct str *columns)
{
    into->stamps = columns[COLUMN_TS].data;
    into->rows.count = 0;
    size_t stamped = count_varints(columns[COLUMN_TS]), count = stamped;
    for (enum compact_column column = COLUMN_PID; column < COLUMN_FLAGS; column++)
        count = min_u64(count, columns[column].size);
    vector_reserve(&into->rows, count);
    struct compact_row *rows = into->rows.items;
    for (enum compact_column column = COLUMN_TS; column < COLUMN_FLAGS; column++)
        count = read_column(columns[column], rows, count, column);
    for (size_t i = read_column(columns[COLUMN_FLAGS], rows, count, COLUMN_FLAGS); i < count; i++)
        rows[i].of[COLUMN_FLAGS] = -1;

    uint64_t ts = 0;
    size_t nameless = 0;
    for (size_t i = 0; i < count; i++) {
        rows[i].of[COLUMN_TS] = (int64_t)(ts += (uint64_t)rows[i].of[COLUMN_TS]);
        uint64_t comm = (uint64_t)rows[i].of[COLUMN_COMM];
        nameless += comm >= compact->comms.count;
        rows[i].of[COLUMN_COMM] = comm < compact->comms.count ? compact->comms.items[comm] : STRING_NONE;
    }
    into->rows.count = count;
    return stamped - count + nameless;
}

size_t compact_sched_decode(struct compact_sched *compact, struct str message, struct string_cache *strings)
{
    struct str by_number[(COMPACT_WAKING_FLAGS >> 3) + 1] = {0};
    size_t repeated = 0;
    compact->comms.count = 0;
    struct wire wire = wire_of(message);
    struct wire_field field;
    while (wire_next(&wire, &field)) {
        if (field.tag == COMPACT_COMM) {
            vector_push(&compact->comms, string_cache_intern_padded(strings, wire_bytes(&field)));
        } else if (wire_number(&field) < COUNT_OF(by_number)) {
            if (wire_type(&field) == WIRE_BYTES && !by_number[wire_number(&field)].data)
                by_number[wire_number(&field)] = wire_bytes(&field);
            else
                repeated++;
        }
    }
    if (wire_cut_field(&wire, &field) && wire_number(&field) < COUNT_OF(by_number))
        by_number[wire_number(&field)] = wire_bytes(&field);

    const struct str switches[COLUMN_COUNT] = {
        [COLUMN_TS] = by_number[COMPACT_SWITCH_TIMESTAMP >> 3],
        [COLUMN_PID] = by_number[COMPACT_SWITCH_NEXT_PID >> 3],
        [COLUMN_PRIO] = by_number[COMPACT_SWITCH_NEXT_PRIO >> 3],
        [COLUMN_COMM] = by_number[COMPACT_SWITCH_NEXT_COMM >> 3],
        [COLUMN_STATE_OR_CPU] = by_number[COMPACT_SWITCH_PREV_STATE >> 3],
    };
    const struct str wakings[COLUMN_COUNT] = {
        [COLUMN_TS] = by_number[COMPACT_WAKING_TIMESTAMP >> 3],
        [COLUMN_PID] = by_number[COMPACT_WAKING_PID >> 3],
        [COLUMN_PRIO] = by_number[COMPACT_WAKING_PRIO >> 3],
        [COLUMN_COMM] = by_number[COMPACT_WAKING_COMM >> 3],
        [COLUMN_STATE_OR_CPU] = by_number[COMPACT_WAKING_TARGET_CPU >> 3],
        [COLUMN_FLAGS] = by_number[COMPACT_WAKING_FLAGS >> 3],
    };
    size_t damaged = read_rows(compact, &compact->switches, switches) + read_rows(compact, &compact->wakings, wakings);
    return max_u64(damaged, repeated || !wire_is_done(&wire));
}

void compact_sched_free(struct compact_sched *compact)
{
    vector_free(&compact->switches.rows);
    vector_free(&compact->wakings.rows);
    vector_free(&compact->comms);
}
