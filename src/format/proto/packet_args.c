#include "format/proto/packet_args.h"

static bool run_holds(const struct packet_run *run, uint64_t position)
{
    return run && position - run->position < run->extent.size;
}

static const struct packet_run *find_run(const struct proto_index *index, uint64_t position)
{
    size_t low = 0, high = index->runs.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(index->runs.items[middle].position <= position ? &low : &high) = middle;
    }
    return high && run_holds(&index->runs.items[low], position) ? &index->runs.items[low] : NULL;
}

static bool load_packet(const struct proto_index *index, struct packet_cursor *cursor, uint64_t position,
                        struct str *body)
{
    enum { MAX_HEAD_BYTES = 11 };
    if (!run_holds(cursor->run, position))
        cursor->run = find_run(index, position);
    if (!cursor->run)
        return false;
    const struct extent *extent = &cursor->run->extent;
    struct input_cache *cache = extent->in_spill ? &cursor->spill : &cursor->file;
    cache->input = extent->in_spill ? index->spill : index->file->input;
    uint64_t skipped = position - cursor->run->position, size;
    struct str bytes = input_cache_read(cache, extent->offset + skipped, MAX_HEAD_BYTES);
    if (bytes.size == 0)
        return false;
    wire_short_varint(bytes.data + 1, &size);
    if (size > extent->size - skipped)
        return false;
    if (size + MAX_HEAD_BYTES > bytes.size)
        bytes = input_cache_read(cache, extent->offset + skipped, size + MAX_HEAD_BYTES);
    struct wire wire = wire_of(bytes);
    return next_packet(&wire, body);
}

void read_packet_args(const struct proto_packets *packets, struct packet_cursor *cursor, uint64_t ref,
                      struct arg_visitor visitor)
{
    uint64_t position = ref & ((UINT64_C(1) << PACKET_REF_POSITION_BITS) - 1);
    struct stored_packet packet = {.detail = (ref >> PACKET_REF_POSITION_BITS) % PACKET_REF_DETAILS,
                                   .interning = &packets->interning,
                                   .types = &packets->types};
    if (!packets->find_reader || !load_packet(packets->index, cursor, position, &packet.body))
        return;
    packet_args_reader *read = NULL;
    uint32_t sequence_id = 0;
    struct wire wire = wire_of(packet.body);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == PACKET_SEQUENCE_ID) {
            sequence_id = (uint32_t)field.value;
        } else if (!read && wire_type(&field) == WIRE_BYTES) {
            read = packets->find_reader(wire_number(&field));
            packet.field = wire_number(&field);
            packet.payload = wire_bytes(&field);
        }
    }
    packet.generation =
        interning_generation_at(&packets->interning, sequence_id, position,
                                &cursor->generation_hints[sequence_id % COUNT_OF(cursor->generation_hints)]);
    if (read)
        read(&packet, visitor);
}

void packet_cursor_free(struct packet_cursor *cursor)
{
    input_cache_free(&cursor->file);
    input_cache_free(&cursor->spill);
}
