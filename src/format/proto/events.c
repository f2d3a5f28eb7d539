/* Bundles to kernel events. */
#include <stdio.h>

#include "event/task_state.h"
#include "format/proto/decoder.h"
#include "format/proto/own_tags.h"

_Static_assert(TID_RUNNING == -1 && FLAGS_UNKNOWN == -1, "bundle.h gives -1 for what is absent");

/* One bundle while it is decoded. */
struct decoding {
    struct proto_decoder *decoder;
    const struct proto_index *index;
    const struct bundle *bundle;
    struct event_batch *batch;
    const char *bytes;
    bool converts;
    uint64_t earliest_ts, ts_range;
    size_t switches_done, wakings_done;
    int64_t next_compact_ts;
};

static void count(const struct decoding *decoding, enum problem_id problem, uint64_t times)
{
    problems_add(&decoding->batch->problems, problem, times, decoding->bundle->extent.place);
}

static void count_bad_time(const struct decoding *decoding, int64_t ts)
{
    if (ts < 0 || ts > TS_MAX)
        count(decoding, PROBLEM_BUNDLE_EVENT_DAMAGED, 1);
    else
        problems_add(&decoding->batch->problems, PROBLEM_EVENT_BEFORE_START, 1, ts);
}

/* Moves a time to the trace's clock. False if the event is to be left out. */
static ALWAYS_INLINE bool settle_time(const struct decoding *decoding, int64_t *ts)
{
    if (unlikely(decoding->converts)) {
        int64_t converted;
        if (clock_graph_convert(&decoding->index->clocks, &decoding->decoder->clock, decoding->bundle->clock, *ts,
                                &converted))
            *ts = converted;
        else
            count(decoding, PROBLEM_CLOCK_UNCONVERTED, 1);
    }
    if (likely((uint64_t)*ts - decoding->earliest_ts <= decoding->ts_range))
        return true;
    count_bad_time(decoding, *ts);
    return false;
}

static ALWAYS_INLINE unsigned task_state_of(const struct proto_index *index, uint64_t number)
{
    if (unlikely(index->is_export && number >> EXACT_STATE_SHIFT))
        return (unsigned)((number >> EXACT_STATE_SHIFT) - 1) % TASK_STATE_LIMIT;
    /* With no version to go by: 128 and 256 are I and R+ in newer kernels, and older ones log neither alone. */
    bool is_old = index->kernel_age == KERNEL_BEFORE_4_14 ||
                  (index->kernel_age == KERNEL_UNKNOWN && number != 128 && number != 256);
    return task_state_from_number(number, is_old);
}

static ALWAYS_INLINE void set_number(const struct decoding *decoding, struct kernel_event *event, unsigned kind,
                                     unsigned slot, uint64_t value)
{
    if (likely(kind == FIELD_INT || kind == FIELD_POINTER)) {
        event_set(event, slot, (int64_t)value);
    } else if (kind == FIELD_TASK_STATE) {
        event_set(event, slot, task_state_of(decoding->index, value));
    } else if (kind == FIELD_SYMBOL) {
        string_id name = index_symbol(decoding->index, decoding->bundle, value);
        if (name != STRING_NONE)
            event_set(event, slot, name);
    }
}

static ALWAYS_INLINE void set_field(const struct decoding *decoding, struct kernel_event *event, unsigned kind,
                                    unsigned slot, const struct wire_field *field)
{
    if (wire_type(field) != WIRE_BYTES) {
        set_number(decoding, event, kind, slot, field->value);
        return;
    }
    struct str text = wire_bytes(field);
    if (kind == FIELD_TEXT) {
        text.size -= text.size && text.data[text.size - 1] == '\n';
        event_set_text(event, slot, text);
    } else if (kind == FIELD_NAME || kind == FIELD_SYMBOL) {
        event_set(event, slot, string_cache_intern_padded(&decoding->decoder->strings, text));
    }
}

/* These three return NULL if the payload is damaged. */
static ALWAYS_INLINE struct kernel_event *begin_known(const struct decoding *decoding,
                                                      const struct event_schema *schema, int64_t ts, struct str payload)
{
    struct kernel_event *event =
        event_begin(decoding->batch, schema->type, schema->slot_count, ts, decoding->bundle->cpu);
    event->name = schema->name;
    if (schema->type == EVENT_UNDECLARED)
        return event;
    struct wire wire = wire_of(payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (likely(wire_number(&field) < schema->field_limit)) {
            const struct schema_field *bound = &schema->fields[wire_number(&field)];
            set_field(decoding, event, bound->kind, bound->slot, &field);
        }
    }
    return wire_is_done(&wire) ? event : NULL;
}

static struct kernel_event *begin_generic(const struct decoding *decoding, int64_t ts, struct str payload)
{
    struct wire_field field;
    if (!wire_find(payload, GENERIC_NAME, &field))
        return NULL;
    string_id name = string_cache_intern(&decoding->decoder->strings, wire_bytes(&field));
    /* An export has the rows that its raw events made, and they must not be made again. */
    bool is_export = decoding->index->is_export;
    bool is_notice = is_export && (str_equal(wire_bytes(&field), STR(CARRIED_STATE_EVENT)) ||
                                   str_equal(wire_bytes(&field), STR(RECORD_RESUMED_EVENT)));
    uint16_t number = EVENT_UNDECLARED;
    if (!is_export || is_notice)
        number = schemas_type_of_generic(&decoding->index->schemas, name, payload);
    else if (str_equal(wire_bytes(&field), STR("print")))
        number = schemas_type_of_generic(&decoding->index->schemas,
                                         string_cache_intern(&decoding->decoder->strings, STR(EXPORTED_PRINT_EVENT)),
                                         payload);
    const struct event_type *type = decoding->index->file->catalog->types[number];
    struct kernel_event *event = event_begin(decoding->batch, number, type->field_count, ts, decoding->bundle->cpu);
    event->name = is_notice ? STRING_NONE : name;
    if (number == EVENT_UNDECLARED)
        return event;
    struct wire wire = wire_of(payload);
    while (wire_next(&wire, &field)) {
        if (field.tag != GENERIC_FIELD)
            continue;
        struct wire_field value;
        int slot = event_type_find_field(type, generic_field_parse(wire_bytes(&field), &value));
        if (slot >= 0 && value.tag)
            set_field(decoding, event, type->fields[slot].kind, (unsigned)slot, &value);
    }
    return wire_is_done(&wire) ? event : NULL;
}

static struct kernel_event *begin_unnamed(const struct decoding *decoding, int64_t ts, uint32_t number)
{
    struct proto_decoder *decoder = decoding->decoder;
    string_id name = map_get(&decoder->unnamed, number, 0);
    if (name == MAP_MISSING) {
        char text[32];
        snprintf(text, sizeof(text), "event_%u", number);
        name = string_cache_intern(&decoder->strings, str_from(text));
        map_put(&decoder->unnamed, number, 0, name);
    }
    count(decoding, PROBLEM_EVENT_UNNAMED, 1);
    struct kernel_event *event = event_begin(decoding->batch, EVENT_UNDECLARED, 0, ts, decoding->bundle->cpu);
    event->name = name;
    return event;
}

static ALWAYS_INLINE uint64_t position_of(const struct decoding *decoding, const char *at)
{
    return decoding->bundle->position + (uint64_t)(at - decoding->bytes);
}

/* See PRIORITY_OF_NOBODY. */
static void note_switch_to_nobody(const struct event_schema *schema, struct kernel_event *event)
{
    unsigned pid = schema->fields[SWITCH_NEXT_PID].slot, priority = schema->fields[SWITCH_NEXT_PRIO].slot;
    if (event_int(event, priority) == PRIORITY_OF_NOBODY && event_int(event, pid) == 0)
        event_set(event, pid, TID_NOBODY);
}

static void read_export_marks(const struct event_schema *schema, const struct ftrace_event *plain, struct str message,
                              struct kernel_event *event)
{
    if (plain->number == FTRACE_SCHED_SWITCH)
        note_switch_to_nobody(schema, event);
    else if (plain->number == FTRACE_SCHED_WAKING)
        event->flags = (int16_t)((int)(wire_get_int(message, FTRACE_PID) >> WAKER_FLAGS_SHIFT & 0x1ff) - 1);
}

static ALWAYS_INLINE void add_plain(const struct decoding *decoding, const struct ftrace_event *plain,
                                    struct str message, const char *start)
{
    int64_t ts = plain->ts;
    if (!settle_time(decoding, &ts))
        return;
    const struct event_schema *schema = schemas_find(&decoding->index->schemas, plain->number);
    struct kernel_event *event = likely(schema)                    ? begin_known(decoding, schema, ts, plain->payload)
                                 : plain->number == FTRACE_GENERIC ? begin_generic(decoding, ts, plain->payload)
                                                                   : begin_unnamed(decoding, ts, plain->number);
    if (unlikely(!event)) {
        count(decoding, PROBLEM_BUNDLE_EVENT_DAMAGED, 1);
        return;
    }
    event->args_ref = position_of(decoding, start);
    event->tid = plain->tid < 0 ? TID_RUNNING : plain->tid;
    event->flags = plain->flags;
    if (unlikely(decoding->index->is_export) && schema)
        read_export_marks(schema, plain, message, event);
    event_commit(decoding->batch, event);
}

/* The table of known events has both schemas, with all their fields. */
static ALWAYS_INLINE void add_compact(const struct decoding *decoding, const struct compact_rows *rows, size_t at,
                                      bool is_switch)
{
    const int64_t *row = rows->rows.items[at].of;
    int64_t ts = row[COLUMN_TS];
    if (!settle_time(decoding, &ts))
        return;
    const struct event_schema *schema =
        decoding->index->schemas.direct[is_switch ? FTRACE_SCHED_SWITCH : FTRACE_SCHED_WAKING];
    struct kernel_event *event =
        event_begin(decoding->batch, schema->type, schema->slot_count, ts, decoding->bundle->cpu);
    event->name = schema->name;
    event->args_ref = position_of(decoding, rows->stamps + at);
    event->tid = TID_RUNNING;
    event->flags = (int16_t)(row[COLUMN_FLAGS] < 0 ? FLAGS_UNKNOWN : row[COLUMN_FLAGS] & 0xff);

    const struct schema_field *pid = &schema->fields[is_switch ? SWITCH_NEXT_PID : WAKING_PID],
                              *prio = &schema->fields[is_switch ? SWITCH_NEXT_PRIO : WAKING_PRIO],
                              *comm = &schema->fields[is_switch ? SWITCH_NEXT_COMM : WAKING_COMM],
                              *other = &schema->fields[is_switch ? SWITCH_PREV_STATE : WAKING_TARGET_CPU];
    set_number(decoding, event, pid->kind, pid->slot, (uint64_t)(int32_t)row[COLUMN_PID]);
    set_number(decoding, event, prio->kind, prio->slot, (uint64_t)(int32_t)row[COLUMN_PRIO]);
    set_number(decoding, event, other->kind, other->slot, (uint64_t)row[COLUMN_STATE_OR_CPU]);
    if (comm->kind == FIELD_NAME && row[COLUMN_COMM] != STRING_NONE)
        event_set(event, comm->slot, row[COLUMN_COMM]);
    if (is_switch && unlikely(decoding->index->is_export))
        note_switch_to_nobody(schema, event);
    event_commit(decoding->batch, event);
}

static ALWAYS_INLINE int64_t time_of_row(const struct compact_rows *rows, size_t at)
{
    return at < rows->rows.count ? min_i64(rows->rows.items[at].of[COLUMN_TS], INT64_MAX - 1) : INT64_MAX;
}

/* At one time, as in Perfetto, compact switches come first, then compact wakings, then the rest. */
WITH_AVX2_CLONE static void add_compact_until(struct decoding *decoding, int64_t ts)
{
    const struct compact_sched *compact = &decoding->decoder->compact;
    for (ts = min_i64(ts, INT64_MAX - 1);;) {
        int64_t switch_ts = time_of_row(&compact->switches, decoding->switches_done);
        int64_t waking_ts = time_of_row(&compact->wakings, decoding->wakings_done);
        decoding->next_compact_ts = min_i64(switch_ts, waking_ts);
        if (decoding->next_compact_ts > ts)
            return;
        if (switch_ts <= waking_ts)
            add_compact(decoding, &compact->switches, decoding->switches_done++, true);
        else
            add_compact(decoding, &compact->wakings, decoding->wakings_done++, false);
    }
}

/*
 * When the CPU's record begins, if this is its first bundle and earlier ones were overwritten in Perfetto's ring
 * buffer; else -1. The older field also counts what was read for other recordings, before this one started.
 */
static int64_t overwritten_until(const struct proto_index *index, const struct bundle *bundle)
{
    if (!bundle->is_first_of_cpu || bundle->follows_loss)
        return -1;
    int64_t ticks = bundle->previous_end >= 0 ? bundle->previous_end : index->start_ts ? bundle->last_read : 0;
    int64_t ts = index_trace_time(index, bundle->clock, min_i64(ticks, bundle->first_ts));
    return ticks > 0 && ts > index->start_ts ? ts : -1;
}

int64_t bundle_start_ts(const struct proto_index *index, const struct bundle *bundle)
{
    int64_t ts = overwritten_until(index, bundle);
    return ts >= 0 ? ts : index_trace_time(index, bundle->clock, bundle->first_ts);
}

static void add_loss_notice(const struct proto_index *index, const struct bundle *bundle, struct event_batch *batch)
{
    if (!bundle->follows_loss && overwritten_until(index, bundle) < 0)
        return;
    int64_t ts = bundle_start_ts(index, bundle);
    if (ts < max_i64(index->start_ts, 0) || ts >= TS_MAX)
        return;
    uint16_t type = bundle->is_first_of_cpu ? NOTICE_OVERWRITTEN : NOTICE_LOST;
    struct kernel_event *event =
        event_begin(batch, type, index->file->catalog->types[type]->field_count, ts, bundle->cpu);
    if (index->is_export && type == NOTICE_LOST)
        event_set(event, NOTICE_LOST_COUNT, LOSS_COUNTED_ELSEWHERE);
    event_commit(batch, event);
}

WITH_AVX2_CLONE void decode_bundle(struct proto_decoder *decoder, const struct bundle *bundle,
                                   struct event_batch *batch)
{
    const struct proto_index *index = decoder->index;
    struct str bytes = index_load(index, &bundle->extent, &decoder->bytes);
    int64_t earliest_ts = min_i64(max_i64(index->start_ts, 0), TS_MAX);
    struct decoding decoding = {
        .decoder = decoder,
        .index = index,
        .bundle = bundle,
        .batch = batch,
        .bytes = bytes.data,
        .converts = bundle->clock != index->clocks.target,
        .earliest_ts = (uint64_t)earliest_ts,
        .ts_range = (uint64_t)(TS_MAX - earliest_ts),
    };
    add_loss_notice(index, bundle, batch);
    struct str compact = {bytes.data + bundle->compact_at, bundle->compact_size};
    size_t damaged = compact_sched_decode(&decoder->compact, compact, &decoder->strings);
    count(&decoding, PROBLEM_BUNDLE_EVENT_DAMAGED, bundle->damaged ? 0 : damaged);

    struct wire wire = wire_of(bytes);
    struct wire_field field;
    for (const char *start = wire.at; wire_next_bytes(&wire, BUNDLE_EVENT, &field) || wire_next(&wire, &field);
         start = wire.at) {
        if (unlikely(field.tag != BUNDLE_EVENT))
            continue;
        struct ftrace_event plain;
        if (unlikely(!ftrace_event_parse(wire_bytes(&field), &plain))) {
            count(&decoding, PROBLEM_BUNDLE_EVENT_DAMAGED, 1);
            continue;
        }
        if (decoding.next_compact_ts <= plain.ts)
            add_compact_until(&decoding, plain.ts);
        add_plain(&decoding, &plain, wire_bytes(&field), start);
    }
    add_compact_until(&decoding, INT64_MAX);
}
