/* Perfetto's importer. Workers cut runs into packets, and one thread hands these to the data sources in order. */
#include "base/pipeline.h"
#include "format/proto/own_tags.h"
#include "import/perfetto/sequences.h"

static const struct data_source *const sources[] = {
    NULL,
#define DATA_SOURCE(name) &(name),
#include "import/perfetto/data_sources.def"
};

/* Offsets are in the run. What prepare() made follows the record. */
struct record {
    struct packet_head head;
    uint32_t start, body_at, body_size, payload_at, payload_size;
    uint16_t field; /* 0 if no source takes it */
    uint16_t words; /* of 8 bytes, to the next record */
};

struct task {
    const struct packet_run *run;
    byte_buffer bytes;
    VECTOR(uint64_t) records;
    uint32_t unread_count, first_unread;
};

struct packet_import {
    struct import *import;
    struct proto_packets *packets;
    size_t runs_given;
    struct sequences sequences;
    uint8_t source_of_field[MAX_SOURCE_FIELD_NUMBER + 1];
    uint32_t record_words[COUNT_OF(sources)];
    void *states[COUNT_OF(sources)];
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

/* The survey has counted the packets that are damaged, and set aside those of other machines. */
static ALWAYS_INLINE void add_record(const struct packet_import *self, struct task *task, uint32_t start,
                                     struct str body)
{
    const char *base = task->bytes.items;
    struct record record = {.start = start, .body_at = (uint32_t)(body.data - base), .body_size = (uint32_t)body.size};
    bool is_unread = false;
    struct wire wire = wire_of(body);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (wire_type(&field) != WIRE_BYTES) {
            if (unlikely(field.tag == PACKET_MACHINE_ID && (uint32_t)field.value && !self->import->file->guest_id))
                return;
            read_head_field(&field, &record.head);
            continue;
        }
        if (field.tag == PACKET_INTERNED_DATA || field.tag == PACKET_DEFAULTS || field.tag == PACKET_CLOCK_SNAPSHOT)
            record.head.flags |= HEAD_CHANGES_STATE;
        uint32_t number = wire_number(&field);
        if (likely(number <= MAX_SOURCE_FIELD_NUMBER && self->source_of_field[number])) {
            /* The index has the track descriptors, and some writers put one beside an event. */
            if (record.field && field.tag == PACKET_TRACK_DESCRIPTOR)
                continue;
            if (record.field == FIELD_OWN_TRACKS)
                continue;
            record.field = (uint16_t)number;
            record.payload_at = (uint32_t)(field.data - base);
            record.payload_size = (uint32_t)field.value;
        } else {
            is_unread |= !needs_no_source(&field);
        }
    }
    if (unlikely(!wire_is_done(&wire)))
        return;
    if (unlikely(is_unread && !record.field) && task->unread_count++ == 0)
        task->first_unread = start;

    unsigned source = self->source_of_field[record.field];
    vector_reserve(&task->records, self->record_words[source]);
    struct record *added = (struct record *)(task->records.items + task->records.count);
    task->records.count += self->record_words[source];
    record.words = (uint16_t)self->record_words[source];
    *added = record;
    if (source && sources[source]->prepare)
        sources[source]->prepare(record.field, (struct str){base + record.payload_at, record.payload_size}, added + 1);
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
    for (const char *start = trace.at; next_packet(&trace, &body); start = trace.at)
        add_record(self, task, (uint32_t)(start - task->bytes.items), body);
}

static int64_t place_in_run(const struct packet_run *run, uint32_t offset)
{
    return run->extent.place + (run->extent.in_spill ? 0 : offset);
}

static bool take_run(void *context, void *slot)
{
    struct packet_import *self = context;
    const struct task *task = slot;
    struct trace_packet packet = {.import = self->import, .packets = self->packets};
    for (size_t at = 0; at < task->records.count;) {
        const struct record *record = (const struct record *)(task->records.items + at);
        unsigned source = self->source_of_field[record->field];
        at += record->words;
        packet.field = record->field;
        packet.body = (struct str){task->bytes.items + record->body_at, record->body_size};
        packet.payload = (struct str){task->bytes.items + record->payload_at, record->payload_size};
        packet.prepared = record + 1;
        packet.place = place_in_run(task->run, record->start);
        packet.position = task->run->position + record->start;
        bool has_state = sequences_advance(&self->sequences, &record->head, &packet);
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
    self->record_words[0] = sizeof(struct record) / 8;
    for (size_t i = 1; i < COUNT_OF(sources); i++) {
        for (size_t k = 0; k < MAX_SOURCE_FIELDS && sources[i]->fields[k]; k++)
            self->source_of_field[sources[i]->fields[k]] = (uint8_t)i;
        self->record_words[i] = (uint32_t)(sizeof(struct record) + sources[i]->prepared_size + 7) / 8;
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
