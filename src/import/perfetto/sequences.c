#include "import/perfetto/sequences.h"

static struct packet_sequence *find_sequence(struct sequences *sequences, uint32_t id, struct trace_packet *packet)
{
    struct packet_sequence **recent = &sequences->recent[id % RECENT_SEQUENCES];
    if (likely(*recent && (*recent)->id == id))
        return *recent;
    uint32_t at = map_get(&sequences->by_id, id, 0);
    if (unlikely(at == MAP_MISSING)) {
        at = (uint32_t)sequences->all.count;
        if (at == sequences->all.capacity) /* They are about to move. */
            memset(sequences->recent, 0, sizeof(sequences->recent));
        vector_push(&sequences->all, {id, at, interning_begin(&packet->packets->interning, id, packet->position)});
        map_put(&sequences->by_id, id, 0, at);
    }
    return *recent = &sequences->all.items[at];
}

/* The index has the snapshots already. Here they only restart the incremental clocks. */
static void restart_clocks(struct sequences *sequences, struct packet_sequence *sequence, struct str snapshot)
{
    struct wire wire = wire_of(snapshot);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag != SNAPSHOT_CLOCK || !wire_get_int(wire_bytes(&field), READING_IS_INCREMENTAL))
            continue;
        clock_key clock = clock_key_of((uint32_t)wire_get_int(wire_bytes(&field), READING_CLOCK_ID), sequence->id);
        uint32_t at = map_get(&sequences->delta_base_by_clock, clock, 0);
        if (at == MAP_MISSING) {
            at = (uint32_t)sequences->delta_bases.count;
            map_put(&sequences->delta_base_by_clock, clock, 0, at);
        }
        *vector_at(&sequences->delta_bases, at) = (int64_t)wire_get_int(wire_bytes(&field), READING_TIMESTAMP);
    }
    sequence->last_clock = 0;
}

static void change_state(struct sequences *sequences, const struct trace_packet *packet)
{
    struct packet_sequence *sequence = packet->sequence;
    struct interning *interning = &packet->packets->interning;
    bool cleared = false, dropped = false;
    sequence->plain_tick_count = 0;
    struct wire_field field;
    for (struct wire wire = wire_of(packet->body); wire_next(&wire, &field);) {
        if (field.tag == PACKET_SEQUENCE_FLAGS || field.tag == PACKET_STATE_CLEARED)
            cleared |= field.value & SEQUENCE_FLAG_STATE_CLEARED;
        sequence->has_first_packet |= field.tag == PACKET_FIRST_ON_SEQUENCE && field.value;
        dropped |= field.tag == PACKET_PREVIOUS_DROPPED && field.value;
    }
    if (cleared) {
        sequence->generation = interning_begin(interning, sequence->id, packet->position);
        sequence->defaults = (struct str){0};
        sequence->default_clock = 0;
    }
    sequence->is_valid = cleared || (sequence->is_valid && !dropped);

    for (struct wire wire = wire_of(packet->body); wire_next(&wire, &field);) {
        if (field.tag == PACKET_INTERNED_DATA) {
            interning_add(interning, sequence->generation, wire_bytes(&field));
        } else if (field.tag == PACKET_CLOCK_SNAPSHOT) {
            restart_clocks(sequences, sequence, wire_bytes(&field));
        } else if (field.tag == PACKET_DEFAULTS) {
            sequence->defaults = interning_keep(interning, wire_bytes(&field));
            sequence->default_clock = (uint32_t)wire_get_int(sequence->defaults, DEFAULTS_CLOCK_ID);
        }
    }
}

/* For a clock that the file's own snapshots leave out. Another file's may relate it, which a second pass then finds. */
static const struct time_shift *borrowed_shift(const struct trace_packet *packet, uint32_t clock)
{
    struct file_clock *own = &packet->import->file->clock;
    if (clock >= CLOCK_NUMBER_FIRST_SCOPED && clock <= CLOCK_NUMBER_LAST_SCOPED)
        return NULL;
    unsigned side = file_clock_add_side(own, (struct clock_name){clock});
    return side && own->sides.items[side - 1].is_tied ? file_clock_shift(own, side) : NULL;
}

static ALWAYS_INLINE bool convert_time(const struct trace_packet *packet, uint32_t clock, int64_t ticks, int64_t *ts)
{
    const struct clock_graph *graph = &packet->packets->index->clocks;
    clock_key key = clock_key_of(clock ? clock : CLOCK_NUMBER_BOOT, packet->sequence->id);
    const struct time_shift *shift = &packet->import->file->clock.shift;
    if (unlikely(!clock_graph_convert(graph, &packet->sequence->cursor, key, ticks, ts))) {
        const struct time_shift *borrowed = borrowed_shift(packet, clock);
        shift = borrowed ? borrowed : shift;
        /* A writer that names no clock, or one that takes no snapshots, has only one clock. */
        if (!borrowed && clock && (graph->clocks.count > 1 || clock >= CLOCK_NUMBER_FIRST_SCOPED)) {
            packet_problem(packet, PROBLEM_PACKET_CLOCK_UNKNOWN);
            return false;
        }
        if (!borrowed && clock)
            packet_problem(packet, PROBLEM_CLOCK_UNCONVERTED);
        *ts = ticks;
    }
    if (likely((uint64_t)*ts <= TS_MAX))
        return import_shift_time(packet->import, shift, ts);
    packet_problem(packet, PROBLEM_PACKET_TIME_INVALID);
    return false;
}

bool packet_convert_time(const struct trace_packet *packet, uint32_t clock, int64_t ticks, int64_t *ts)
{
    return convert_time(packet, clock, ticks, ts);
}

static int64_t absolute_ticks(struct sequences *sequences, struct packet_sequence *sequence, uint32_t clock,
                              int64_t ticks)
{
    if (clock < CLOCK_NUMBER_FIRST_SCOPED)
        return ticks;
    if (unlikely(sequence->last_clock != clock || clock > CLOCK_NUMBER_LAST_SCOPED)) {
        sequence->last_clock = clock;
        sequence->last_delta_base = map_get(&sequences->delta_base_by_clock, clock_key_of(clock, sequence->id), 0);
    }
    if (sequence->last_delta_base == MAP_MISSING)
        return ticks;
    int64_t *base = &sequences->delta_bases.items[sequence->last_delta_base];
    return *base = (int64_t)((uint64_t)*base + (uint64_t)ticks);
}

/* Notes the stretch of times that the sequence's cursor converts, and that can raise no problem. */
static void note_plain_times(const struct trace_packet *packet, uint32_t given_clock)
{
    struct packet_sequence *sequence = packet->sequence;
    const struct clock_cursor *cursor = &sequence->cursor;
    if (packet->clock >= CLOCK_NUMBER_FIRST_SCOPED || packet->import->file->clock.shift.count ||
        cursor->clock != (packet->clock ? packet->clock : CLOCK_NUMBER_BOOT) || cursor->tick_ns != 1 ||
        cursor->offset_ns < -TS_MAX || cursor->offset_ns > TS_MAX)
        return;
    int64_t first = max_i64(cursor->first_ns, max_i64(-cursor->offset_ns, 0));
    int64_t last = min_i64(cursor->last_ns, TS_MAX - max_i64(cursor->offset_ns, 0));
    sequence->plain_clock = given_clock;
    sequence->plain_first_ticks = first;
    sequence->plain_tick_count = last < first ? 0 : (uint64_t)(last - first) + 1;
    sequence->plain_offset = cursor->offset_ns;
}

bool sequences_advance_any(struct sequences *sequences, const struct packet_head *head, struct trace_packet *packet)
{
    struct packet_sequence *sequence = packet->sequence = find_sequence(sequences, head->sequence_id, packet);
    if (unlikely(head->flags & HEAD_CHANGES_STATE))
        change_state(sequences, packet);
    if (unlikely(head->flags & HEAD_NEEDS_STATE && !sequence->is_valid))
        return false;

    packet->clock = head->clock ? head->clock : sequence->default_clock;
    packet->has_ts = packet->ts_is_lost = false;
    if (likely(head->flags & HEAD_HAS_TS)) {
        int64_t ticks = absolute_ticks(sequences, sequence, packet->clock, head->ticks);
        /* Nobody wants the time of a packet that no source takes, so it is no problem. */
        packet->has_ts = packet->field && convert_time(packet, packet->clock, ticks, &packet->ts);
        packet->ts_is_lost = !packet->has_ts;
        note_plain_times(packet, head->clock);
    }
    if (likely(packet->has_ts))
        sequences->latest_ts = max_i64(sequences->latest_ts, packet->ts);
    else
        packet->ts = sequences->latest_ts;
    return true;
}

void sequences_free(struct sequences *sequences)
{
    vector_free(&sequences->all);
    vector_free(&sequences->delta_bases);
    map_free(&sequences->by_id);
    map_free(&sequences->delta_base_by_clock);
}
