/*
 * Perfetto's protobuf. Opening reads the file once, to build the index, and chunks are then made from that.
 */
#include "format/proto/decoder.h"
#include "format/proto/opening.h"
#include "format/proto/packet_args.h"
#include "format/proto/walk.h"

/* Decoded events take about three times the room of their bundles, and each CPU has a chunk or two in memory. */
enum { CHUNK_BYTES = 64 << 10 };

/* A chunk is `stream` bundles of one stream from number `offset` on, or that many process trees if its rank is low. */
#define FIRST_BUNDLE_RANK (UINT64_C(1) << 32)

struct proto_reader {
    struct proto_index index;
    struct proto_packets packets;
    VECTOR(struct chunk) chunks;
    size_t chunks_given;
    int64_t first_event_ts;
};

static bool detect(struct str head)
{
    return looks_like_trace(head, head.size < FORMAT_HEAD_BYTES);
}

/* At one time, as in Perfetto, process trees come first, and then the CPUs in order. */
static void add_bundle_chunks(struct proto_reader *reader, const struct bundle_stream *stream)
{
    const struct bundle *bundles = reader->index.bundles.items;
    uint64_t chunk_bytes = trace_file_chunk_bytes(reader->index.file, CHUNK_BYTES);
    for (uint32_t at = stream->first; at != NO_BUNDLE;) {
        struct chunk chunk = {.first_ts = TS_MAX, .rank = FIRST_BUNDLE_RANK * (bundles[at].cpu + 1) + at, .offset = at};
        for (; at != NO_BUNDLE && chunk.size < chunk_bytes; at = bundles[at].next, chunk.stream++) {
            chunk.first_ts = min_i64(chunk.first_ts, max_i64(bundle_start_ts(&reader->index, &bundles[at]), 0));
            chunk.size += bundles[at].extent.size;
        }
        reader->first_event_ts = min_i64(reader->first_event_ts, chunk.first_ts);
        vector_push(&reader->chunks, chunk);
    }
}

/* In an export, events at one time are in the order of their bundles, whichever CPUs those are of. */
static void add_export_chunks(struct proto_reader *reader)
{
    const struct proto_index *index = &reader->index;
    for (size_t at = 0; at < index->bundles.count;) {
        struct chunk chunk = {.first_ts = TS_MAX, .rank = FIRST_BUNDLE_RANK + at, .offset = at};
        for (; at < index->bundles.count && chunk.size < CHUNK_BYTES; at++, chunk.stream++) {
            chunk.first_ts = min_i64(chunk.first_ts, max_i64(bundle_start_ts(index, &index->bundles.items[at]), 0));
            chunk.size += index->bundles.items[at].extent.size;
        }
        reader->first_event_ts = min_i64(reader->first_event_ts, chunk.first_ts);
        vector_push(&reader->chunks, chunk);
    }
}

/* A listing with no time, and no events before it in the file, comes before all events. */
static int64_t process_tree_ts(const struct proto_reader *reader, const struct process_tree *tree)
{
    if (tree->ts < 0)
        return reader->first_event_ts < TS_MAX ? reader->first_event_ts : 0;
    return min_i64(max_i64(index_trace_time(&reader->index, tree->clock, tree->ts), 0), TS_MAX);
}

static void add_process_tree_chunks(struct proto_reader *reader)
{
    const struct proto_index *index = &reader->index;
    for (size_t at = 0; at < index->trees.count;) {
        struct chunk chunk = {.first_ts = TS_MAX, .rank = at, .offset = at};
        for (; at < index->trees.count && chunk.size < CHUNK_BYTES; at++, chunk.stream++) {
            chunk.first_ts = min_i64(chunk.first_ts, process_tree_ts(reader, &index->trees.items[at]));
            chunk.size += index->trees.items[at].extent.size;
        }
        vector_push(&reader->chunks, chunk);
    }
}

static int compare_chunks(const void *left, const void *right)
{
    const struct chunk *a = left, *b = right;
    return a->first_ts != b->first_ts ? COMPARE(a->first_ts, b->first_ts) : COMPARE(a->rank, b->rank);
}

static bool open_reader(void *context, struct trace_file *file, struct error *error)
{
    struct proto_reader *reader = context;
    index_init(&reader->index, file);
    reader->packets = (struct proto_packets){&reader->index, .types = {file->strings}};
    if (!index_build(&reader->index, error))
        error_raise("%s", error->message); /* It is not the file that is refused. */

    reader->first_event_ts = TS_MAX;
    if (reader->index.is_export) {
        add_export_chunks(reader);
    } else {
        vector_each(stream, &reader->index.streams)
            add_bundle_chunks(reader, stream);
    }
    add_process_tree_chunks(reader);
    vector_sort(&reader->chunks, compare_chunks);
    return true;
}

static void close_reader(void *context)
{
    struct proto_reader *reader = context;
    index_free(&reader->index);
    interning_free(&reader->packets.interning);
    message_types_free(&reader->packets.types);
    vector_free(&reader->chunks);
}

struct proto_packets *proto_reader_packets(void *reader)
{
    return &((struct proto_reader *)reader)->packets;
}

const struct exported_machine *proto_reader_exported_machine(const void *reader)
{
    const struct exported_machine *machine = &((const struct proto_reader *)reader)->index.exported_machine;
    return machine->is_described ? machine : NULL;
}

static bool next_chunk(void *context, struct chunk *chunk)
{
    struct proto_reader *reader = context;
    if (reader->chunks_given == reader->chunks.count)
        return false;
    *chunk = reader->chunks.items[reader->chunks_given++];
    return true;
}

struct reader_decoder {
    const struct proto_reader *reader;
    struct proto_decoder state;
    struct packet_cursor packets;
};

static void *decoder_new(void *context)
{
    struct reader_decoder *decoder = NEW(struct reader_decoder);
    decoder->reader = context;
    decoder->state.index = &decoder->reader->index;
    decoder->state.strings.pool = decoder->reader->index.file->strings;
    return decoder;
}

static void decoder_free(void *context)
{
    if (!context)
        return;
    struct proto_decoder *decoder = &((struct reader_decoder *)context)->state;
    for (size_t i = 0; i < COUNT_OF(decoder->open); i++) {
        vector_free(&decoder->open[i].bytes);
        compact_sched_free(&decoder->open[i].compact);
    }
    vector_free(&decoder->bytes);
    vector_free(&decoder->cmdline);
    compact_sched_free(&decoder->compact);
    map_free(&decoder->unnamed);
    packet_cursor_free(&((struct reader_decoder *)context)->packets);
    free(context);
}

static void decode(void *context, const struct chunk *chunk, struct event_batch *batch)
{
    struct reader_decoder *decoder = context;
    const struct proto_index *index = &decoder->reader->index;
    for (uint64_t at = chunk->offset, left = chunk->stream; left > 0; left--) {
        if (chunk->rank >= FIRST_BUNDLE_RANK) {
            decode_bundle(&decoder->state, &index->bundles.items[at], batch);
            at = index->is_export ? at + 1 : index->bundles.items[at].next;
        } else {
            const struct process_tree *tree = &index->trees.items[at++];
            decode_process_tree(&decoder->state, tree, process_tree_ts(decoder->reader, tree), batch);
        }
    }
}

static void read_args(void *context, uint64_t ref, struct arg_visitor visitor)
{
    struct reader_decoder *decoder = context;
    if (ref & PACKET_REF_FLAG)
        read_packet_args(&decoder->reader->packets, &decoder->packets, ref, visitor);
    else
        read_event_args(&decoder->state, ref, visitor);
}

const struct format proto_format = {
    .name = "proto",
    .detect = detect,
    .reader_size = sizeof(struct proto_reader),
    .open = open_reader,
    .close = close_reader,
    .next_chunk = next_chunk,
    .decoder_new = decoder_new,
    .decoder_free = decoder_free,
    .decode = decode,
    .read_args = read_args,
};
