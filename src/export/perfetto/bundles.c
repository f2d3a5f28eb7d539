#include "export/perfetto/bundles.h"

/* All open bundles are written once they hold about this many bytes. */
enum { FLUSH_WEIGHT = 192 << 10, COMPACT_WEIGHT = 10, DRAFT_WEIGHT = 128 };

void bundles_init(struct bundles *bundles, struct perfetto_export *export)
{
    bundles->export = export;
    bundles->cpus = NEW_ARRAY(struct bundled_cpu, store_table(export->store, TABLE_CPU)->row_count);
    bundles->comms = NEW_ARRAY(struct comm_slot, store_table(export->store, TABLE_THREAD)->row_count);
}

void bundles_free(struct bundles *bundles)
{
    vector_each(draft, &bundles->drafts) {
        vector_free(&draft->compact[SECTION_SWITCHES]);
        vector_free(&draft->compact[SECTION_WAKINGS]);
        vector_free(&draft->plain);
    }
    vector_free(&bundles->drafts);
    free(bundles->cpus);
    free(bundles->comms);
}

static void put_names(struct bundles *bundles, const struct bundle_draft *draft)
{
    struct perfetto_export *export = bundles->export;
    uint32_t bundle = ++bundles->bundles_written, count = 0;
    for (int section = SECTION_SWITCHES; section < SECTION_PLAIN; section++) {
        vector_each(event, &draft->compact[section]) {
            if (likely(bundles->comms[event->utid].bundle == bundle))
                continue;
            bundles->comms[event->utid] = (struct comm_slot){bundle, count++};
            int64_t name = table_get(&export->store->tables[TABLE_THREAD], THREAD_NAME, event->utid);
            proto_put_bytes(&export->writer, COMPACT_COMM, store_text(export->store, name));
        }
    }
}

enum compact_value { VALUE_DELTA, VALUE_PID, VALUE_PRIORITY, VALUE_COMM, VALUE_STATE_OR_CPU, VALUE_FLAGS };

static ALWAYS_INLINE void put_column(const struct bundles *bundles, uint32_t tag, enum compact_value which,
                                     const struct compact_event *events, size_t count)
{
    struct proto_writer *writer = &bundles->export->writer;
    size_t column = proto_begin(writer, tag);
    vector_reserve(writer, count * PROTO_MAX_VARINT);
    char *end = writer->items + writer->count;
    for (size_t i = 0; i < count; i++) {
        const struct compact_event *event = &events[i];
        int64_t value = which == VALUE_DELTA          ? event->ts - (i ? event[-1].ts : 0)
                        : which == VALUE_PID          ? perfetto_tid(bundles->export, event->utid)
                        : which == VALUE_PRIORITY     ? event->priority
                        : which == VALUE_COMM         ? (int64_t)bundles->comms[event->utid].index
                        : which == VALUE_STATE_OR_CPU ? event->state_or_cpu
                                                      : event->flags;
        end = proto_encode_varint(end, (uint64_t)value);
    }
    writer->count = (size_t)(end - writer->items);
    proto_end(writer, column);
}

static void put_switches(const struct bundles *bundles, const struct compact_event *events, size_t count)
{
    put_column(bundles, COMPACT_SWITCH_TIMESTAMP, VALUE_DELTA, events, count);
    put_column(bundles, COMPACT_SWITCH_PREV_STATE, VALUE_STATE_OR_CPU, events, count);
    put_column(bundles, COMPACT_SWITCH_NEXT_PID, VALUE_PID, events, count);
    put_column(bundles, COMPACT_SWITCH_NEXT_PRIO, VALUE_PRIORITY, events, count);
    put_column(bundles, COMPACT_SWITCH_NEXT_COMM, VALUE_COMM, events, count);
}

static void put_wakings(const struct bundles *bundles, const struct compact_event *events, size_t count)
{
    put_column(bundles, COMPACT_WAKING_TIMESTAMP, VALUE_DELTA, events, count);
    put_column(bundles, COMPACT_WAKING_PID, VALUE_PID, events, count);
    put_column(bundles, COMPACT_WAKING_TARGET_CPU, VALUE_STATE_OR_CPU, events, count);
    put_column(bundles, COMPACT_WAKING_PRIO, VALUE_PRIORITY, events, count);
    put_column(bundles, COMPACT_WAKING_COMM, VALUE_COMM, events, count);
    if (events[0].flags >= 0)
        put_column(bundles, COMPACT_WAKING_FLAGS, VALUE_FLAGS, events, count);
}

static void write_bundle(struct bundles *bundles, const struct bundle_draft *draft)
{
    struct perfetto_export *export = bundles->export;
    const struct table *cpus = &export->store->tables[TABLE_CPU];
    uint32_t machine = (uint32_t)table_get(cpus, CPU_MACHINE_ID, draft->ucpu);
    size_t switches = draft->compact[SECTION_SWITCHES].count, wakings = draft->compact[SECTION_WAKINGS].count;
    perfetto_begin_plain_packet(export, machine, CELL_NULL);
    size_t bundle = proto_begin(&export->writer, PACKET_FTRACE_EVENTS);
    proto_put_int(&export->writer, BUNDLE_CPU, table_get(cpus, CPU_CPU, draft->ucpu));
    if (draft->follows_loss)
        proto_put_uint(&export->writer, BUNDLE_LOST_EVENTS, 1);
    if (switches || wakings) {
        size_t compact = proto_begin(&export->writer, BUNDLE_COMPACT_SCHED);
        put_names(bundles, draft);
        if (switches)
            put_switches(bundles, draft->compact[SECTION_SWITCHES].items, switches);
        if (wakings)
            put_wakings(bundles, draft->compact[SECTION_WAKINGS].items, wakings);
        proto_end(&export->writer, compact);
    }
    proto_put_raw(&export->writer, proto_written(&draft->plain));
    proto_end(&export->writer, bundle);
    perfetto_end_packet(export);
}

void bundles_flush(struct bundles *bundles)
{
    for (uint32_t i = 0; i < bundles->used; i++) {
        write_bundle(bundles, &bundles->drafts.items[i]);
        bundles->cpus[bundles->drafts.items[i].ucpu].draft = 0;
    }
    bundles->used = bundles->last_draft = 0;
    bundles->weight = 0;
}

static void open_draft(struct bundles *bundles, uint32_t ucpu)
{
    struct bundle_draft *draft = vector_at(&bundles->drafts, bundles->used);
    draft->ucpu = ucpu;
    draft->follows_loss = bundles->cpus[ucpu].has_lost;
    draft->compact[SECTION_SWITCHES].count = draft->compact[SECTION_WAKINGS].count = draft->plain.count = 0;
    draft->last_ts = -1;
    bundles->cpus[ucpu] = (struct bundled_cpu){++bundles->used};
    bundles->weight += DRAFT_WEIGHT;
}

static struct bundle_draft *any_draft(struct bundles *bundles, uint32_t ucpu)
{
    if (unlikely(bundles->weight >= FLUSH_WEIGHT))
        bundles_flush(bundles);
    if (unlikely(!bundles->cpus[ucpu].draft))
        open_draft(bundles, ucpu);
    return &bundles->drafts.items[bundles->cpus[ucpu].draft - 1];
}

static struct bundle_draft *draft_in_order(struct bundles *bundles, uint32_t ucpu, enum bundle_section section,
                                           int64_t ts)
{
    any_draft(bundles, ucpu);
    if (unlikely(ts == bundles->last_ts && bundles->cpus[ucpu].draft < bundles->last_draft) ||
        unlikely(!bundles_fit_compact(bundles, ucpu, section, ts)))
        open_draft(bundles, ucpu);
    bundles->last_draft = bundles->cpus[ucpu].draft;
    struct bundle_draft *draft = &bundles->drafts.items[bundles->last_draft - 1];
    bundles->last_ts = draft->last_ts = ts;
    draft->last_section = section;
    return draft;
}

void bundles_add_compact(struct bundles *bundles, uint32_t ucpu, enum bundle_section section,
                         struct compact_event event)
{
    /* A bundle has flags for all its wakings or for none. */
    const struct bundle_draft *open = any_draft(bundles, ucpu);
    if (section == SECTION_WAKINGS && open->compact[section].count &&
        unlikely((open->compact[section].items[0].flags < 0) != (event.flags < 0)))
        open_draft(bundles, ucpu);
    struct bundle_draft *draft = draft_in_order(bundles, ucpu, section, event.ts);
    vector_push(&draft->compact[section], event);
    bundles->weight += COMPACT_WEIGHT;
}

struct proto_writer *bundles_begin_event(struct bundles *bundles, uint32_t ucpu, int64_t ts, uint64_t pid,
                                         uint32_t number, bool keeps_order)
{
    struct bundle_draft *draft =
        keeps_order ? draft_in_order(bundles, ucpu, SECTION_PLAIN, ts) : any_draft(bundles, ucpu);
    struct proto_writer *writer = bundles->writer = &draft->plain;
    bundles->event = proto_begin(writer, BUNDLE_EVENT);
    proto_put_int(writer, FTRACE_TIMESTAMP, ts);
    proto_put_uint(writer, FTRACE_PID, pid);
    bundles->payload = proto_begin(writer, WIRE_LEN(number));
    return writer;
}

void bundles_end_event(struct bundles *bundles)
{
    proto_end(bundles->writer, bundles->payload);
    proto_end(bundles->writer, bundles->event);
    bundles->weight += bundles->writer->count - bundles->event;
}
