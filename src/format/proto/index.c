#include "format/proto/index.h"

#include "format/proto/own_tags.h"

/* A packet's fields that its contents depend on. */
struct packet {
    const struct survey *survey;
    uint64_t base; /* of the survey's packets, in the file or the spill */
    uint32_t sequence_id;
    struct sequence *sequence;
    clock_key clock;
    int64_t ts; /* -1 if it has none */
    bool follows_drop;
};

void index_init(struct proto_index *index, struct trace_file *file)
{
    index->file = file;
    schemas_init(&index->schemas, file->catalog, file->strings);
    schemas_add_set(&index->schemas, file->descriptors);
}

static struct extent extent_of(const struct packet *packet, struct str bytes)
{
    const struct survey *survey = packet->survey;
    return (struct extent){packet->base + (uint64_t)(bytes.data - survey->packets.data), (uint32_t)bytes.size,
                           survey->is_unpacked, survey_place(survey, bytes.data)};
}

static struct sequence *find_sequence(struct proto_index *index, uint32_t id)
{
    uint32_t at = map_get(&index->sequence_by_id, id, 0);
    if (at == MAP_MISSING) {
        at = (uint32_t)index->sequences.count;
        vector_push(&index->sequences, {.generation = index->generation_count++});
        map_put(&index->sequence_by_id, id, 0, at);
    }
    return &index->sequences.items[at];
}

static void read_packet_head(struct proto_index *index, const struct noted_packet *noted, struct packet *packet)
{
    /* The sequence's id stands last, so a bundle that is cut off has lost it. */
    packet->sequence_id = noted->broken ? index->last_bundle_sequence : 0;
    packet->ts = -1;
    packet->follows_drop = false;
    bool cleared = false;
    uint32_t clock = 0;
    struct str defaults = {0};
    struct wire wire = wire_of(noted->body);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == PACKET_SEQUENCE_ID)
            packet->sequence_id = (uint32_t)field.value;
        else if (field.tag == PACKET_TIMESTAMP)
            packet->ts = (int64_t)field.value;
        else if (field.tag == PACKET_CLOCK_ID)
            clock = (uint32_t)field.value;
        else if (field.tag == PACKET_PREVIOUS_DROPPED)
            packet->follows_drop = field.value != 0;
        else if (field.tag == PACKET_DEFAULTS)
            defaults = wire_bytes(&field);
        else if (field.tag == PACKET_SEQUENCE_FLAGS || field.tag == PACKET_STATE_CLEARED)
            cleared |= field.value & SEQUENCE_FLAG_STATE_CLEARED;
    }
    struct sequence *sequence = packet->sequence = find_sequence(index, packet->sequence_id);
    if (cleared)
        sequence->generation = index->generation_count++;
    if (cleared || defaults.data)
        sequence->default_clock = (uint32_t)wire_get_int(defaults, DEFAULTS_CLOCK_ID);
    clock = clock ? clock : sequence->default_clock;
    packet->clock = clock_key_of(clock ? clock : CLOCK_NUMBER_BOOT, packet->sequence_id);
}

void index_add_snapshot(struct proto_index *index, uint32_t sequence_id, struct str snapshot)
{
    index->readings.count = 0;
    struct wire wire = wire_of(snapshot);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == SNAPSHOT_PRIMARY_CLOCK && !index->primary_clock)
            index->primary_clock = (uint32_t)field.value;
        if (field.tag != SNAPSHOT_CLOCK)
            continue;
        struct str clock = wire_bytes(&field);
        vector_push(&index->readings,
                    {clock_key_of((uint32_t)wire_get_int(clock, READING_CLOCK_ID), sequence_id),
                     (int64_t)wire_get_int(clock, READING_TIMESTAMP), (int64_t)wire_get_int(clock, READING_UNIT_NS)});
    }
    clock_graph_add_snapshot(&index->clocks, index->readings.items, index->readings.count);
    /* For Perfetto's sake, an export's snapshots begin with its own clock, as the boot clock, whichever it is. */
    size_t skipped = index->exported_machine.is_described && index->file->clock.name.number != CLOCK_NUMBER_BOOT;
    if (index->readings.count > skipped)
        file_clock_add_snapshot(&index->file->clock, index->readings.items + skipped, index->readings.count - skipped);
}

static void add_symbols(struct proto_index *index, const struct packet *packet, struct str interned)
{
    struct wire wire = wire_of(interned);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag != INTERNED_KERNEL_SYMBOL)
            continue;
        struct str symbol = wire_bytes(&field), name = wire_get_bytes(symbol, INTERNED_STRING_TEXT);
        if (name.size)
            map_put(&index->symbols, packet->sequence->generation, wire_get_int(symbol, INTERNED_STRING_ID),
                    string_pool_intern(index->file->strings, name));
    }
}

/* The kernel's counts tell how many events were lost, but not when: the bundles' flags tell that. */
static void add_ftrace_stats(struct proto_index *index, struct str stats)
{
    uint64_t lost = 0;
    struct wire wire = wire_of(stats);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == STATS_CPU)
            lost += wire_get_int(wire_bytes(&field), CPU_STATS_OVERRUN) +
                    wire_get_int(wire_bytes(&field), CPU_STATS_COMMIT_OVERRUN) +
                    wire_get_int(wire_bytes(&field), CPU_STATS_DROPPED);
    }
    uint64_t phase = wire_get_int(stats, STATS_PHASE);
    if (phase == STATS_PHASE_START)
        index->lost_at_start = lost;
    else if (phase == STATS_PHASE_END && lost > index->lost_at_start)
        index->lost_events = max_u64(index->lost_events, lost - index->lost_at_start);
    index->keeps_old_events |= wire_get_int(stats, STATS_PRESERVE_BUFFER) != 0;
}

static void add_process_tree(struct proto_index *index, const struct packet *packet, struct str bytes)
{
    struct process_tree tree = {extent_of(packet, bytes), packet->clock, packet->ts};
    if (packet->ts < 0 && index->bundles.count) {
        tree.clock = vector_last(&index->bundles)->clock;
        tree.ts = vector_last(&index->bundles)->first_ts;
    }
    vector_push(&index->trees, tree);
}

static void add_context(struct proto_index *index, const struct packet *packet, const struct wire_field *field)
{
    switch (field->tag) {
    case PACKET_CLOCK_SNAPSHOT:
        index_add_snapshot(index, packet->sequence_id, wire_bytes(field));
        break;
    case PACKET_REMOTE_CLOCK_SYNC:
        if (index->file->guest_id)
            index_add_remote_clock(index, packet->sequence_id, wire_bytes(field));
        break;
    case PACKET_INTERNED_DATA:
        add_symbols(index, packet, wire_bytes(field));
        break;
    case PACKET_FTRACE_STATS:
        add_ftrace_stats(index, wire_bytes(field));
        break;
    case PACKET_PROCESS_TREE:
        add_process_tree(index, packet, wire_bytes(field));
        break;
    case WIRE_LEN(FIELD_OWN_FRAME):
        index_add_own_frame(index, wire_bytes(field));
        break;
    case PACKET_TRACK_DESCRIPTOR:
        if (index->is_export) /* They are for Perfetto, and would give a process to each thread that has none. */
            break;
        vector_push(&index->track_descriptors,
                    {wire_copy(&index->kept_bytes, wire_bytes(field)), survey_place(packet->survey, field->data)});
        break;
    case PACKET_SYSTEM_INFO:
        index_add_system_info(index, wire_bytes(field));
        break;
    case PACKET_SERVICE_EVENT:
        if (!index->start_clock && packet->ts >= 0 && wire_get_int(wire_bytes(field), SERVICE_TRACING_STARTED)) {
            index->start_clock = packet->clock;
            index->start_ts = packet->ts;
        }
        break;
    default:
        break;
    }
}

static clock_key add_bundle_clock(struct proto_index *index, const struct bundle_summary *summary)
{
    if (summary->clock == FTRACE_CLOCK_BOOT)
        return CLOCK_NUMBER_BOOT;
    clock_key clock = summary->clock == FTRACE_CLOCK_MONOTONIC_RAW ? CLOCK_NUMBER_MONOTONIC_RAW : CLOCK_NUMBER_FTRACE;
    if (summary->ftrace_ts && summary->boot_ts && summary->ftrace_ts != index->last_ftrace_ts) {
        struct clock_reading pair[] = {{clock, summary->ftrace_ts}, {CLOCK_NUMBER_BOOT, summary->boot_ts}};
        clock_graph_add_snapshot(&index->clocks, pair, COUNT_OF(pair));
        file_clock_add_snapshot(&index->file->clock, pair, COUNT_OF(pair));
        index->last_ftrace_ts = summary->ftrace_ts;
    }
    return clock;
}

static void add_descriptors(struct proto_index *index, const struct noted_packet *noted)
{
    struct wire wire = wire_of(str_skip(noted->bundle, noted->summary.descriptors_at));
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BUNDLE_DESCRIPTOR)
            schemas_add_descriptor(&index->schemas, wire_bytes(&field));
    }
}

static uint32_t find_stream(struct proto_index *index, uint32_t sequence_id, uint64_t cpu)
{
    uint32_t at = map_get(&index->stream_by_cpu, sequence_id, cpu);
    if (at == MAP_MISSING) {
        at = (uint32_t)index->streams.count;
        vector_push(&index->streams, {NO_BUNDLE, NO_BUNDLE, NO_BUNDLE, .last_ts = -1});
        map_put(&index->stream_by_cpu, sequence_id, cpu, at);
    }
    return at;
}

static void append_to_stream(struct proto_index *index, struct bundle bundle, const struct bundle_summary *summary)
{
    struct bundle_stream *stream = &index->streams.items[bundle.stream];
    /* A bundle says where the one before it ended. If that is not the one we saw, Perfetto's buffer dropped some. */
    stream->has_lost |= summary->lost_events || (stream->last_ts >= 0 && summary->previous_end > stream->last_ts);
    if (!summary->has_events)
        return;
    stream->last_ts = summary->previous_end >= 0 ? summary->last_ts : -1;
    if (stream->has_lost)
        stream->last_switching = NO_BUNDLE;

    bool *cpu_has_bundles = vector_at(&index->cpu_has_bundles, bundle.cpu);
    bundle.is_first_of_cpu = !*cpu_has_bundles;
    bundle.follows_loss = stream->has_lost;
    bundle.last_switching = stream->last_switching;
    *cpu_has_bundles = true;
    stream->has_lost = false;

    uint32_t at = (uint32_t)index->bundles.count;
    vector_push(&index->bundles, bundle);
    *(stream->last == NO_BUNDLE ? &stream->first : &index->bundles.items[stream->last].next) = at;
    stream->last = at;
    if (summary->has_switches)
        stream->last_switching = at;
}

static void add_bundle(struct proto_index *index, const struct packet *packet, const struct noted_packet *noted)
{
    const struct bundle_summary *summary = &noted->summary;
    struct problems *problems = &index->file->problems;
    struct extent extent = extent_of(packet, noted->bundle);
    bool lacks_cpu = summary->has_cpu ? summary->cpu >= MAX_CPUS : summary->has_events;
    problems_add(problems, PROBLEM_PACKET_DAMAGED, !noted->broken && (summary->damaged || lacks_cpu), extent.place);
    problems_add(problems, PROBLEM_RECORDER_PAGE_ERROR, summary->recorder_errors, extent.place);
    /* The first packet of every sequence has this flag too. */
    problems_add(problems, PROBLEM_BUNDLES_DROPPED, packet->follows_drop && packet->sequence->has_bundles,
                 extent.place);
    packet->sequence->has_bundles = true;
    index->last_bundle_sequence = packet->sequence_id;
    if (summary->has_descriptors)
        add_descriptors(index, noted);
    if (lacks_cpu || !summary->has_cpu)
        return;
    struct bundle bundle = {
        .extent = extent,
        .position = index->position + (extent.offset - packet->base),
        .clock = add_bundle_clock(index, summary),
        .first_ts = min_i64(summary->first_ts, TS_MAX),
        .previous_end = summary->previous_end,
        .last_read = summary->last_read,
        .compact_at = summary->compact_at,
        .compact_size = summary->compact_size,
        .stream = find_stream(index, packet->sequence_id, summary->cpu),
        .next = NO_BUNDLE,
        .generation = packet->sequence->generation,
        .cpu = (uint16_t)summary->cpu,
        .damaged = summary->damaged,
    };
    append_to_stream(index, bundle, summary);
}

void index_add(struct proto_index *index, const struct survey *survey)
{
    struct packet packet = {.survey = survey, .base = survey->offset};
    if (survey->is_unpacked) {
        if (!index->spill)
            index->spill = input_new_spill();
        packet.base = input_append(index->spill, survey->packets.data, survey->packets.size);
    }
    vector_each(run, &survey->runs) {
        struct str bytes = {survey->packets.data + run->start, run->size};
        vector_push(&index->runs, {extent_of(&packet, bytes), index->position + run->start, run->has_others});
    }
    vector_each(run, &survey->guest_runs) {
        guests_add(&index->guests, (struct guest_piece){survey->is_unpacked ? index->spill : index->file->input,
                                                        packet.base + run->start, (uint32_t)run->size, run->guest_id});
    }
    vector_each(noted, &survey->noted) {
        /* A packet's machine stands last, so one that is cut off could be any machine's. */
        if (noted->broken && index->guests.pieces.count)
            continue;
        read_packet_head(index, noted, &packet);
        struct wire wire = wire_of(noted->body);
        for (struct wire_field field; wire_next(&wire, &field);)
            add_context(index, &packet, &field);
        if (noted->bundle.data)
            add_bundle(index, &packet, noted);
    }
    index->position += survey->packets.size;
    problems_merge(&index->file->problems, &survey->problems);
}

/* The time of the first bundle that follows a loss, or else of the first of all. */
static int64_t first_loss_ts(const struct proto_index *index)
{
    const struct bundle *first = index->bundles.count ? index->bundles.items : NULL;
    vector_each(bundle, &index->bundles) {
        if (bundle->follows_loss && !first->follows_loss)
            first = bundle;
    }
    return first ? index_trace_time(index, first->clock, first->first_ts) : index->start_ts;
}

/* Writers that take no snapshots and read no kernel events use whichever clock they like. */
static void describe_clock(struct proto_index *index)
{
    bool is_known = index->primary_clock || index->clocks.clocks.count > 1;
    clock_key clock = is_known ? index->clocks.target : index->bundles.count ? index->bundles.items[0].clock : 0;
    index->file->clock.name.number = (uint32_t)clock;
}

void index_finish(struct proto_index *index)
{
    if (index->spill)
        input_seal(index->spill, NULL);
    guests_finish(&index->guests, index->file, index->position);
    if (index->knows_host_clock)
        index->primary_clock = CLOCK_NUMBER_HOST_BOOT;
    clock_graph_finish(&index->clocks, index->primary_clock ? index->primary_clock : CLOCK_NUMBER_BOOT);
    if (!index->exported_machine.is_described)
        describe_clock(index);
    index->start_ts = index->keeps_old_events ? 0 : index_trace_time(index, index->start_clock, index->start_ts);
    problems_add(&index->file->problems, PROBLEM_LOST_EVENTS, index->lost_events, first_loss_ts(index));
}

void index_free(struct proto_index *index)
{
    input_free(index->spill);
    guests_free(&index->guests);
    schemas_free(&index->schemas);
    clock_graph_free(&index->clocks);
    map_free(&index->symbols);
    map_free(&index->sequence_by_id);
    map_free(&index->stream_by_cpu);
    vector_free(&index->runs);
    vector_free(&index->bundles);
    vector_free(&index->streams);
    vector_free(&index->trees);
    vector_free(&index->track_descriptors);
    arena_free(&index->kept_bytes);
    vector_free(&index->sequences);
    vector_free(&index->readings);
    vector_free(&index->cpu_has_bundles);
}
