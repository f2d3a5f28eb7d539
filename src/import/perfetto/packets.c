/* Perfetto's importer. Workers cut runs into packets, and one thread hands these to the data sources in order. */
#include "base/pipeline.h"
#include "base/prefetch.h"
#include "format/proto/own_tags.h"
#include "format/proto/plain_packet.h"
#include "import/perfetto/sequences.h"

static const struct data_source *const sources[] = {
    NULL,
#define DATA_SOURCE(name) &(name),
#include "import/perfetto/data_sources.def"
};

/* Offsets are in the run. What prepare() made follows the record. */
struct record {
    int64_t ticks;
    uint32_t sequence_id, clock;
    uint32_t start, body_size, payload_at, payload_size;
    uint32_t words; /* of 8 bytes, to the next record */
    uint16_t field; /* 0 if no source takes it */
    uint8_t flags, body_after_start;
};

struct task {
    const struct packet_run *run;
    byte_buffer bytes;
    prepared_words records;
    uint32_t unread_count, first_unread;
    char gap[CACHE_LINE_BYTES]; /* from the next task, which another thread fills */
};

struct packet_import {
    struct import *import;
    struct proto_packets *packets;
    uint8_t source_of_field[MAX_SOURCE_FIELD_NUMBER + 1];
    void *states[COUNT_OF(sources)];

    /* Workers read the above for every packet, so what changes must not share a cache line with it. */
    char gap[CACHE_LINE_BYTES];
    size_t runs_given;
    struct sequences sequences;
};

static bool holds_only_chrome_metadata(struct str bundle)
{
    struct wire wire = wire_of(bundle);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag != CHROME_BUNDLE_METADATA)
            return false;
    }
    return true;
}

/* The index reads these, or they describe the recording and hold no events. */
static bool needs_no_source(const struct wire_field *field)
{
    switch (field->tag) {
    case PACKET_CHROME_EVENTS:
        return holds_only_chrome_metadata(wire_bytes(field));
    case PACKET_FTRACE_EVENTS:
    case PACKET_PROCESS_TREE:
    case PACKET_CLOCK_SNAPSHOT:
    case PACKET_INTERNED_DATA:
    case PACKET_TRACE_CONFIG:
    case PACKET_FTRACE_STATS:
    case PACKET_TRACE_STATS:
    case PACKET_SYNCHRONIZATION_MARKER:
    case PACKET_SYSTEM_INFO:
    case PACKET_TRIGGER:
    case PACKET_PACKAGES_LIST:
    case PACKET_CHROME_BENCHMARK_METADATA:
    case PACKET_DEFLATED:
    case PACKET_CHROME_METADATA:
    case PACKET_DEFAULTS:
    case PACKET_SERVICE_EVENT:
    case PACKET_TRACE_UUID:
    case PACKET_RANGE_OF_INTEREST:
    case PACKET_REMOTE_CLOCK_SYNC:
    case PACKET_CHROME_TRIGGER:
    case PACKET_CLONE_SNAPSHOT_TRIGGER:
    case PACKET_TRACE_PROVENANCE:
    case PACKET_TRACE_ATTRIBUTES:
    case PACKET_ZSTD:
    case PACKET_CONCURRENT_SESSION:
        return true;
    default:
        return false;
    }
}

static ALWAYS_INLINE void read_head_field(const struct wire_field *field, struct packet_head *head)
{
    if (field->tag == PACKET_TIMESTAMP) {
        head->ticks = (int64_t)field->value;
        head->flags |= HEAD_HAS_TS;
    } else if (field->tag == PACKET_SEQUENCE_ID) {
        head->sequence_id = (uint32_t)field->value;
    } else if (field->tag == PACKET_SEQUENCE_FLAGS) {
        head->flags |= (field->value & SEQUENCE_FLAG_STATE_CLEARED ? HEAD_CHANGES_STATE : 0) |
                       (field->value & SEQUENCE_FLAG_NEEDS_STATE ? HEAD_NEEDS_STATE : 0);
    } else if (field->tag == PACKET_CLOCK_ID) {
        head->clock = (uint32_t)field->value;
    } else if (field->tag == PACKET_STATE_CLEARED || field->tag == PACKET_PREVIOUS_DROPPED ||
               field->tag == PACKET_FIRST_ON_SEQUENCE) {
        head->flags |= HEAD_CHANGES_STATE;
    }
}

static ALWAYS_INLINE unsigned source_of(const struct packet_import *self, const struct wire_field *field)
{
    return wire_number(field) <= MAX_SOURCE_FIELD_NUMBER ? self->source_of_field[wire_number(field)] : 0;
}

/* `payload` has the tag 0 if no source takes the packet. */
static ALWAYS_INLINE void add_record(const struct packet_import *self, struct task *task, const char *start,
                                     struct str body, const struct packet_head *head, const struct wire_field *payload)
{
    const char *base = task->bytes.items;
    size_t at = task->records.count;
    vector_reserve(&task->records, sizeof(struct record) / 8);
    task->records.count += sizeof(struct record) / 8;
    prefetch_ahead_of_writes(task->records.items + at);
    *(struct record *)(task->records.items + at) = (struct record){
        .ticks = head->ticks,
        .sequence_id = head->sequence_id,
        .clock = head->clock,
        .start = (uint32_t)(start - base),
        .body_size = (uint32_t)body.size,
        .payload_at = (uint32_t)(payload->data - base),
        .payload_size = (uint32_t)payload->value,
        .field = (uint16_t)wire_number(payload),
        .flags = (uint8_t)head->flags,
        .body_after_start = (uint8_t)(body.data - start),
    };
    const struct data_source *source = sources[source_of(self, payload)];
    if (source && source->prepare)
        source->prepare(wire_number(payload), wire_bytes(payload), &task->records);
    ((struct record *)(task->records.items + at))->words = (uint32_t)(task->records.count - at);
}

/* The survey has counted the packets that are damaged, and set aside those of other machines. */
__attribute__((noinline)) static void add_packet(const struct packet_import *self, struct task *task, const char *start,
                                                 struct str body)
{
    struct packet_head head = {0};
    struct wire_field payload = {.data = body.data};
    bool is_unread = false;
    struct wire wire = wire_of(body);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (wire_type(&field) != WIRE_BYTES) {
            if (field.tag == PACKET_MACHINE_ID && (uint32_t)field.value && !self->import->file->guest_id)
                return;
            read_head_field(&field, &head);
            continue;
        }
        if (field.tag == PACKET_INTERNED_DATA || field.tag == PACKET_DEFAULTS || field.tag == PACKET_CLOCK_SNAPSHOT)
            head.flags |= HEAD_CHANGES_STATE;
        /* The index has the track descriptors, and some writers put one beside an event. */
        if (!source_of(self, &field))
            is_unread |= !needs_no_source(&field);
        else if (!(payload.tag && field.tag == PACKET_TRACK_DESCRIPTOR) && wire_number(&payload) != FIELD_OWN_TRACKS)
            payload = field;
    }
    if (!wire_is_done(&wire))
        return;
    if (is_unread && !payload.tag && task->unread_count++ == 0)
        task->first_unread = (uint32_t)(start - task->bytes.items);
    add_record(self, task, start, body, &head, &payload);
}

static ALWAYS_INLINE bool add_plain_packet(const struct packet_import *self, struct task *task, const char *start,
                                           struct str body)
{
    struct plain_packet plain;
    if (!plain_packet_read(body, &plain) || !source_of(self, &plain.payload) ||
        plain.payload.tag == PACKET_CLOCK_SNAPSHOT)
        return false;
    struct packet_head head = {(int64_t)plain.ticks, (uint32_t)plain.sequence_id, (uint32_t)plain.clock,
                               (plain.has_ts ? HEAD_HAS_TS : 0) |
                                   (plain.sequence_flags & SEQUENCE_FLAG_NEEDS_STATE ? HEAD_NEEDS_STATE : 0)};
    add_record(self, task, start, body, &head, &plain.payload);
    return true;
}

static bool next_run(void *context, void *slot)
{
    struct packet_import *self = context;
    const struct proto_index *index = self->packets->index;
    while (self->runs_given < index->runs.count) {
        const struct packet_run *run = ((struct task *)slot)->run = &index->runs.items[self->runs_given++];
        if (run->has_others)
            return true;
    }
    return false;
}

static void cut_run(void *context, void *slot, unsigned worker)
{
    (void)worker;
    const struct packet_import *self = context;
    struct task *task = slot;
    task->records.count = task->unread_count = 0;
    struct wire trace = wire_of(index_load(self->packets->index, &task->run->extent, &task->bytes));
    struct str body;
    for (const char *start = trace.at; next_packet(&trace, &body); start = trace.at) {
        if (unlikely(!add_plain_packet(self, task, start, body)))
            add_packet(self, task, start, body);
    }
}

static int64_t place_in_run(const struct packet_run *run, uint32_t offset)
{
    return run->extent.place + (run->extent.in_spill ? 0 : offset);
}

static bool take_run(void *context, void *slot)
{
    enum { PREFETCHED_WORDS = 192 };
    struct packet_import *self = context;
    const struct task *task = slot;
    const struct packet_run run = *task->run;
    const char *bytes = task->bytes.items;
    const uint64_t *words = task->records.items;
    struct trace_packet packet = {.import = self->import, .packets = self->packets};
    for (size_t at = 0, count = task->records.count; at < count;) {
        const struct record *record = (const struct record *)(words + at);
        __builtin_prefetch(words + min_u64(at + PREFETCHED_WORDS, count));
        unsigned source = self->source_of_field[record->field];
        at += record->words;
        packet.field = record->field;
        packet.body = (struct str){bytes + record->start + record->body_after_start, record->body_size};
        packet.payload = (struct str){bytes + record->payload_at, record->payload_size};
        packet.prepared = record + 1;
        packet.place = place_in_run(&run, record->start);
        packet.position = run.position + record->start;
        struct packet_head head = {record->ticks, record->sequence_id, record->clock, record->flags};
        bool has_state = sequences_advance(&self->sequences, head, &packet);
        if (likely(source && has_state))
            sources[source]->take(self->states[source], &packet);
        else if (source)
            packet_problem(&packet, PROBLEM_PACKET_STATE_LOST);
    }
    problems_add(self->import->problems, PROBLEM_PACKET_NOT_READ, task->unread_count,
                 place_in_run(task->run, task->first_unread));
    self->import->progress(self->import->progress_context, task->run->extent.size);
    return true;
}

static void release_task(void *slot)
{
    struct task *task = slot;
    vector_free(&task->bytes);
    vector_free(&task->records);
}

static packet_args_reader *find_args_reader(uint32_t field)
{
    for (size_t i = 1; i < COUNT_OF(sources); i++) {
        for (size_t k = 0; k < MAX_SOURCE_FIELDS && sources[i]->fields[k]; k++) {
            if (sources[i]->fields[k] == field && field != PACKET_TRACK_DESCRIPTOR >> 3)
                return sources[i]->read_args;
        }
    }
    return NULL;
}

static void start_sources(struct packet_import *self)
{
    for (size_t i = 1; i < COUNT_OF(sources); i++) {
        for (size_t k = 0; k < MAX_SOURCE_FIELDS && sources[i]->fields[k]; k++)
            self->source_of_field[sources[i]->fields[k]] = (uint8_t)i;
        self->states[i] = memory_zeroed(1, max_u64(sources[i]->size, 1));
        if (sources[i]->start)
            sources[i]->start(self->states[i], self->import, self->packets);
    }
}

static bool import_packets(void *state, void *reader, struct import *import, struct error *error)
{
    static const struct pipeline pipeline = {sizeof(struct task), next_run, cut_run, take_run, release_task};
    struct packet_import *self = state;
    self->import = import;
    self->sequences.latest_ts = time_shifted(&import->file->clock.shift, 0);
    self->packets = proto_reader_packets(reader);
    if (self->packets->index->position >> PACKET_REF_POSITION_BITS)
        return error_set(error, "the trace is larger than 1 TB");
    interning_free(&self->packets->interning);
    self->packets->find_reader = find_args_reader;

    start_sources(self);
    pipeline_run(&pipeline, self, import->file->workers);
    interning_finish(&self->packets->interning);
    for (size_t i = 1; i < COUNT_OF(sources); i++) {
        if (sources[i]->finish)
            sources[i]->finish(self->states[i], import);
    }
    return true;
}

static void free_import(void *state)
{
    struct packet_import *self = state;
    for (size_t i = 1; i < COUNT_OF(sources); i++) {
        if (self->states[i] && sources[i]->free)
            sources[i]->free(self->states[i]);
        free(self->states[i]);
    }
    sequences_free(&self->sequences);
}

const struct importer proto_importer = {&proto_format, sizeof(struct packet_import), import_packets, free_import};
