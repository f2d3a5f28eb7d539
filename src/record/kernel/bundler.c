#include "record/kernel/bundler.h"

#include "format/dat/ring.h"
#include "format/proto/tags.h"

enum { FLUSH_BYTES = 64 << 10, COMM_BYTES = 16 };

static uint32_t comm_index(struct bundler *bundler, struct str comm)
{
    uint64_t key[COMM_BYTES / 8] = {0};
    comm.size = min_u64(comm.size, COMM_BYTES);
    memcpy(key, comm.data, comm.size);
    uint32_t index = map_get(&bundler->comm_indexes, key[0], key[1]);
    if (index == MAP_MISSING) {
        index = (uint32_t)bundler->comm_indexes.count;
        map_put(&bundler->comm_indexes, key[0], key[1], index);
        proto_put_bytes(&bundler->comms, COMPACT_COMM, comm);
    }
    return index;
}

static int64_t role_integer(const struct event_encoding *encoding, unsigned which, struct str record)
{
    return record_integer(encoding->role_fields[which], record.data + encoding->role_fields[which]->offset);
}

static void add_compact(struct bundler *bundler, const struct event_encoding *encoding, uint64_t ts, struct str record)
{
    struct compact_columns *columns = encoding->role == ROLE_SWITCH ? &bundler->switches : &bundler->wakings;
    proto_put_varint(&columns->deltas, ts - columns->last_ts);
    columns->last_ts = ts;
    for (unsigned which = 0; which < SCHED_FIELD_COMM; which++)
        proto_put_varint(&columns->fields[which], (uint64_t)role_integer(encoding, which, record));
    struct str comm = dat_field_bytes(encoding->role_fields[SCHED_FIELD_COMM], record, HOST_IS_BIG_ENDIAN);
    proto_put_varint(&columns->fields[SCHED_FIELD_COMM], comm_index(bundler, dat_terminated(comm)));
    if (encoding->role == ROLE_WAKING)
        proto_put_varint(&columns->flags, (unsigned char)record.data[RECORD_FLAGS]);
}

/* Compact sched leaves out who was running, and the order among events of one time. It is used where neither is lost.
 */
static void add_record(struct bundler *bundler, struct cpu_stream *stream, uint64_t ts, struct str record)
{
    const struct event_encoding *encoding = encoder_find(bundler->encoder, record);
    if (unlikely(!encoding)) {
        bundler->unreadable_count++;
        return;
    }
    if ((encoding->role == ROLE_SWITCH || encoding->role == ROLE_WAKING) && stream->knows_running &&
        stream->running_tid == record_tid(record) && ts > stream->last_ts)
        add_compact(bundler, encoding, ts, record);
    else
        encoder_put_event(bundler->encoder, encoding, ts, record, &bundler->events);
    stream->last_ts = max_u64(stream->last_ts, ts);

    if (encoding->role == ROLE_SWITCH) {
        stream->running_tid = (int32_t)role_integer(encoding, SCHED_FIELD_PID, record);
        stream->knows_running = true;
    } else if (encoding->role == ROLE_NEW_TASK && bundler->tasks) {
        tasks_note(bundler->tasks, (int32_t)role_integer(encoding, SCHED_FIELD_PID, record));
    }
}

static size_t gathered_bytes(const struct bundler *bundler)
{
    /* Times are about a quarter of compact sched. */
    return bundler->events.count + 4 * (bundler->switches.deltas.count + bundler->wakings.deltas.count);
}

void bundler_add_page(struct bundler *bundler, struct cpu_stream *stream, struct str bytes,
                      const struct tracing *tracing)
{
    struct ring_page page = ring_page_open(bytes, tracing->page_size, tracing->long_size, HOST_IS_BIG_ENDIAN);
    if (page.lost || gathered_bytes(bundler) >= FLUSH_BYTES)
        bundler_flush(bundler, stream);
    if (page.lost) {
        stream->has_lost = true;
        stream->knows_running = false;
        bundler->gap_count++;
    }
    for (struct str record; ring_next_event(&page, &record, HOST_IS_BIG_ENDIAN);)
        add_record(bundler, stream, page.ticks, record);
    bundler->unreadable_count += page.damaged;
}

static void move_column(struct proto_writer *writer, uint32_t tag, struct proto_writer *column)
{
    if (column->count)
        proto_put_bytes(writer, tag, proto_written(column));
    column->count = 0;
}

static void move_compact(struct bundler *bundler, struct proto_writer *writer)
{
    static const uint32_t switch_tags[] = {COMPACT_SWITCH_NEXT_PID, COMPACT_SWITCH_NEXT_PRIO, COMPACT_SWITCH_PREV_STATE,
                                           COMPACT_SWITCH_NEXT_COMM};
    static const uint32_t waking_tags[] = {COMPACT_WAKING_PID, COMPACT_WAKING_PRIO, COMPACT_WAKING_TARGET_CPU,
                                           COMPACT_WAKING_COMM};
    size_t compact = proto_begin(writer, BUNDLE_COMPACT_SCHED);
    proto_put_raw(writer, proto_written(&bundler->comms));
    move_column(writer, COMPACT_SWITCH_TIMESTAMP, &bundler->switches.deltas);
    move_column(writer, COMPACT_WAKING_TIMESTAMP, &bundler->wakings.deltas);
    move_column(writer, COMPACT_WAKING_FLAGS, &bundler->wakings.flags);
    for (size_t i = 0; i < SCHED_FIELD_COUNT; i++) {
        move_column(writer, switch_tags[i], &bundler->switches.fields[i]);
        move_column(writer, waking_tags[i], &bundler->wakings.fields[i]);
    }
    proto_end(writer, compact);
    bundler->comms.count = 0;
    bundler->switches.last_ts = bundler->wakings.last_ts = 0;
    map_free(&bundler->comm_indexes);
}

static size_t begin_packet(struct bundler *bundler)
{
    bundler->packet.count = 0;
    size_t packet = proto_begin(&bundler->packet, TRACE_PACKET);
    proto_put_uint(&bundler->packet, PACKET_SEQUENCE_ID, bundler->sequence_id);
    return packet;
}

static void write_packet(struct bundler *bundler, size_t packet, enum packet_life life)
{
    proto_end(&bundler->packet, packet);
    sink_write(bundler->sink, life, proto_written(&bundler->packet));
}

static void write_symbols(struct bundler *bundler)
{
    size_t packet = begin_packet(bundler);
    if (!bundler->has_begun)
        proto_put_uint(&bundler->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_FLAG_STATE_CLEARED);
    bundler->has_begun = true;
    move_column(&bundler->packet, PACKET_INTERNED_DATA, &bundler->encoder->new_symbols);
    write_packet(bundler, packet, PACKET_LASTING);
}

void bundler_flush(struct bundler *bundler, struct cpu_stream *stream)
{
    if (gathered_bytes(bundler) == 0)
        return;
    if (!bundler->has_begun || bundler->encoder->new_symbols.count)
        write_symbols(bundler);
    struct proto_writer *writer = &bundler->packet;
    size_t packet = begin_packet(bundler), bundle = proto_begin(writer, PACKET_FTRACE_EVENTS);
    proto_put_uint(writer, BUNDLE_CPU, stream->cpu);
    if (stream->has_lost)
        proto_put_uint(writer, BUNDLE_LOST_EVENTS, 1);
    stream->has_lost = false;
    if (bundler->comms.count)
        move_compact(bundler, writer);
    proto_put_raw(writer, proto_written(&bundler->events));
    bundler->events.count = 0;
    proto_end(writer, bundle);
    write_packet(bundler, packet, PACKET_TIMED);
}

static void free_columns(struct compact_columns *columns)
{
    vector_free(&columns->deltas);
    vector_free(&columns->flags);
    for (size_t i = 0; i < SCHED_FIELD_COUNT; i++)
        vector_free(&columns->fields[i]);
}

void bundler_free(struct bundler *bundler)
{
    vector_free(&bundler->events);
    vector_free(&bundler->comms);
    vector_free(&bundler->packet);
    free_columns(&bundler->switches);
    free_columns(&bundler->wakings);
    map_free(&bundler->comm_indexes);
}
