/* Turns a run of pages into events. This is the hot path; it is compiled once for each byte order. */
#include "event/task_state.h"
#include "format/dat/reader.h"
#include "format/dat/ring.h"

/* Pages in memory, and where they came from. */
struct pages {
    struct str bytes;
    const struct dat_stream *stream;
    uint64_t first_ref, file_offset;
    bool starts_stream;
};

static void report(struct event_batch *batch, enum problem_id problem, const struct pages *pages, const char *at)
{
    uint64_t within = pages->stream->compressed ? 0 : (uint64_t)(at - pages->bytes.data);
    problems_add(&batch->problems, problem, 1, (int64_t)(pages->file_offset + within));
}

/* Looks up all 16 bytes, whatever follows the name's end, because finding that end costs more than the rest. */
static ALWAYS_INLINE string_id intern_comm(struct dat_decoder *decoder, const char *comm)
{
    uint64_t low = load_u64(comm), high = load_u64(comm + 8);
    struct cached_comm *slot = &decoder->comms[hash_pair(low, high) % DAT_CACHED_COMMS];
    if (unlikely(slot->low != low || slot->high != high || slot->id == STRING_NONE)) {
        struct str name = dat_terminated((struct str){comm, STRING_SHORT});
        *slot = (struct cached_comm){low, high, string_cache_intern_padded(&decoder->strings, name)};
    }
    return slot->id;
}

static ALWAYS_INLINE unsigned task_state(const struct dat_container *dat, const struct dat_plan *plan, uint64_t number)
{
    if (likely(plan->has_states))
        return plan->states.by_byte[0][number & 255] | plan->states.by_byte[1][number >> 8 & 255];
    return task_state_from_number(number, dat->kernel_version && dat->kernel_version < 4014);
}

static void set_string(struct dat_decoder *decoder, const struct plan_other *step, struct str record,
                       struct kernel_event *event)
{
    struct dat_reader *reader = decoder->reader;
    struct str text = dat_field_bytes(step->field, record, reader->dat.big_endian);
    if (step->field->is_array) {
        text = dat_terminated(text);
    } else {
        uint64_t address = dat_number(text.data, step->field->size, reader->dat.big_endian);
        text = dat_symbols_find(step->kind == FIELD_SYMBOL ? &reader->functions : &reader->constants, address);
    }
    if (!text.data)
        return;
    if (step->kind == FIELD_TEXT)
        event_set_text(event, step->index, dat_without_newline(text));
    else
        event_set(event, step->index, string_cache_intern_padded(&decoder->strings, text));
}

static ALWAYS_INLINE void set_fields(struct dat_decoder *decoder, const struct dat_plan *plan, struct str record,
                                     struct kernel_event *event, bool big_endian)
{
    event->present = plan->present;
    for (const struct plan_integer *step = plan->integers, *end = step + plan->integer_count; step < end; step++) {
        const char *from = record.data + step->offset;
        uint64_t number = big_endian ? dat_number(from, step->size, true) : load_u64(from) & step->mask;
        event->values[step->index] = (int64_t)((number ^ step->sign_bit) - step->sign_bit);
    }
    for (const struct plan_comm *step = plan->comms, *end = step + plan->comm_count; step < end; step++)
        event->values[step->index] = intern_comm(decoder, record.data + step->offset);
    for (const struct plan_other *step = plan->others, *end = step + plan->other_count; step < end; step++) {
        if (step->kind == FIELD_TASK_STATE) {
            uint64_t number = dat_number(record.data + step->field->offset, step->field->size, big_endian);
            event_set(event, step->index, task_state(&decoder->reader->dat, plan, number));
        } else {
            set_string(decoder, step, record, event);
        }
    }
}

static void declare_if_marker(struct dat_decoder *decoder, const struct dat_plan *plan, struct str record,
                              struct kernel_event *event)
{
    struct str message = dat_printk_marker(decoder, plan, record);
    if (message.size == 0)
        return;
    const struct event_type *type = decoder->reader->dat.file->catalog->types[plan->marker_type];
    event->type = plan->marker_type;
    event->words += (uint16_t)type->field_count;
    event_set_text(event, (unsigned)event_type_find_field(type, STR("buf")), message);
}

static ALWAYS_INLINE void decode_records(struct dat_decoder *decoder, const struct pages *pages, struct ring_page *from,
                                         struct event_batch *batch, bool big_endian)
{
    const struct dat_container *dat = &decoder->reader->dat;
    struct ring_page page = *from;
    uint16_t cpu = pages->stream->cpu;
    struct str record;
    for (const char *start; (start = ring_next_event(&page, &record, big_endian));) {
        const struct dat_plan *plan = dat_decoder_plan(decoder, (unsigned)dat_number(record.data, 2, big_endian));
        int64_t ts = dat_time(dat, cpu, page.ticks);
        if (unlikely(!plan || record.size < plan->min_size || (uint64_t)ts > TS_MAX)) {
            report(batch, plan ? PROBLEM_DAT_RECORD_DAMAGED : PROBLEM_DAT_FORMAT_MISSING, pages, start);
            continue;
        }
        struct kernel_event *event = event_begin(batch, plan->type, plan->field_count, ts, cpu);
        event->args_ref = pages->first_ref + (uint64_t)(start - pages->bytes.data) / 4;
        event->name = plan->name;
        event->flags = (unsigned char)record.data[RECORD_FLAGS];
        /* A negative number, which only damage gives, must not pass for TID_RUNNING. */
        event->tid = (int32_t)(dat_number(record.data + RECORD_TID, 4, big_endian) & INT32_MAX);
        set_fields(decoder, plan, record, event, big_endian);
        if (unlikely(plan->marker_type))
            declare_if_marker(decoder, plan, record, event);
        event_commit(batch, event);
    }
    *from = page;
}

/* A notice has the time of the page's first event. */
static void add_notice(const struct dat_container *dat, uint16_t type, struct ring_page page, uint16_t cpu,
                       struct event_batch *batch)
{
    struct str record;
    ring_next_event(&page, &record, dat->big_endian);
    int64_t ts = dat_time(dat, cpu, page.ticks);
    if (ts < 0 || ts > TS_MAX)
        return;
    struct kernel_event *event = event_begin(batch, type, type == NOTICE_LOST, ts, cpu);
    if (type == NOTICE_LOST && page.lost_count)
        event_set(event, NOTICE_LOST_COUNT, (int64_t)min_u64(page.lost_count, INT64_MAX));
    event_commit(batch, event);
}

static void decode_pages(struct dat_decoder *decoder, const struct pages *pages, struct event_batch *batch)
{
    const struct dat_container *dat = &decoder->reader->dat;
    const struct dat_stream *stream = pages->stream;
    for (size_t at = 0; at < pages->bytes.size; at += stream->page_size) {
        struct str bytes = {pages->bytes.data + at, min_u64(stream->page_size, pages->bytes.size - at)};
        struct ring_page page = ring_page_open(bytes, stream->page_size, dat->long_size, dat->big_endian);
        bool is_first = at == 0 && pages->starts_stream;
        if (is_first && (page.lost || dat_cpu_stat(dat, stream->instance, stream->cpu) & CPU_STAT_OVERWRITTEN))
            add_notice(dat, NOTICE_OVERWRITTEN, page, stream->cpu, batch);
        else if (page.lost)
            add_notice(dat, NOTICE_LOST, page, stream->cpu, batch);

        if (dat->big_endian)
            decode_records(decoder, pages, &page, batch, true);
        else
            decode_records(decoder, pages, &page, batch, false);

        /* The page in which the file ends was reported as a cut. */
        bool is_cut = bytes.size < stream->page_size && dat->is_cut_off;
        if (page.damaged && !is_cut)
            report(batch, PROBLEM_DAT_PAGE_DAMAGED, pages, page.next);
    }
}

void dat_decode_run(struct dat_decoder *decoder, size_t index, struct event_batch *batch)
{
    const struct dat_container *dat = &decoder->reader->dat;
    const struct dat_runs *runs = &decoder->reader->runs;
    const struct dat_run *run = &runs->all.items[index];
    struct pages pages = {
        .stream = &dat->streams.items[run->stream],
        .first_ref = (uint64_t)index << runs->place_bits,
        .file_offset = run->offset,
        .starts_stream = run->starts_stream,
    };
    if (!pages.stream->compressed) {
        pages.bytes = input_load(dat->file->input, run->offset, run->size, &decoder->pages);
        decode_pages(decoder, &pages, batch);
    }
    for (uint32_t i = 0; i < run->block_count; i++) {
        struct dat_block block = runs->blocks.items[run->first_block + i];
        pages.bytes = dat_inflate(&decoder->inflater, dat->compression, dat->file->input, block, &decoder->pages);
        pages.file_offset = block.offset;
        if (pages.bytes.size < block.size)
            report(batch, PROBLEM_COMPRESSION_DAMAGED, &pages, pages.bytes.data);
        decode_pages(decoder, &pages, batch);
        pages.first_ref += block.size / 4;
        pages.starts_stream = false;
    }
}
