#include "format/dat/container.h"

struct dat_cursor dat_peek(struct dat_container *dat, uint64_t offset, size_t size)
{
    struct str bytes = input_load(dat->file->input, min_u64(offset, dat->file_size), size, &dat->scratch);
    return (struct dat_cursor){bytes, dat->big_endian};
}

uint64_t dat_number_at(const struct dat_container *dat, uint64_t offset, unsigned size)
{
    char bytes[8] = {0};
    if (offset >= dat->file_size || input_read(dat->file->input, offset, bytes, size) < size)
        return 0;
    return dat_number(bytes, size, dat->big_endian);
}

struct dat_cursor dat_section_load(const struct dat_container *dat, struct dat_section section,
                                   struct dat_inflater *inflater, byte_buffer *into)
{
    struct dat_cursor cursor = {STR(""), dat->big_endian};
    if (!section.offset)
        return cursor;
    uint64_t size = section.compressed ? dat_number_at(dat, section.offset + 4, 4) : section.size;
    if (size <= DAT_MAX_SECTION_BYTES && section.compressed) {
        uint64_t packed_size = min_u64(dat_number_at(dat, section.offset, 4), section.size);
        struct dat_block block = {section.offset + 8, (uint32_t)packed_size, (uint32_t)size};
        expansion_add(dat->file->expansion, size);
        cursor.rest = dat_inflate(inflater, dat->compression, dat->file->input, block, into);
    } else if (size <= DAT_MAX_SECTION_BYTES) {
        cursor.rest = input_load(dat->file->input, section.offset, size, into);
    }
    cursor.failed = cursor.rest.size < size;
    return cursor;
}

void dat_report_unreadable(struct dat_container *dat, uint64_t offset, uint64_t size)
{
    struct problems *problems = &dat->file->problems;
    if (offset <= dat->file_size && size <= dat->file_size - offset) {
        problems_add(problems, PROBLEM_DAT_HEADER_DAMAGED, 1, (int64_t)offset);
    } else if (!dat->is_cut_off) {
        problems_add(problems, PROBLEM_FILE_CUT_OFF, 1, (int64_t)dat->file_size);
        dat->is_cut_off = true;
    }
}

void dat_add_stream(struct dat_container *dat, struct dat_stream stream, uint64_t cpu)
{
    if (stream.size == 0)
        return;
    if (cpu >= MAX_CPUS || dat->streams.count >= DAT_MAX_STREAMS) {
        dat_report_unreadable(dat, stream.offset, 0);
        return;
    }
    if (stream.offset >= dat->file_size || stream.size > dat->file_size - stream.offset) {
        dat_report_unreadable(dat, stream.offset, stream.size);
        if (stream.offset >= dat->file_size)
            return;
        stream.size = dat->file_size - stream.offset;
    }
    stream.cpu = (uint16_t)cpu;
    vector_push(&dat->streams, stream);
}

static int compare_streams(const void *left, const void *right)
{
    const struct dat_stream *a = left, *b = right;
    if (a->offset != b->offset)
        return COMPARE(a->offset, b->offset);
    return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->size, b->size);
}

/* Puts streams in file order. No byte belongs to two, or a small file could hold any number of events. */
static void settle_streams(struct dat_container *dat)
{
    vector_sort(&dat->streams, compare_streams);
    vector_each(stream, &dat->streams) {
        if (!dat_is_page_size(stream->page_size)) {
            if (stream->page_size)
                dat_report_unreadable(dat, stream->offset, 0);
            stream->page_size = dat->page_size;
        }
        if (stream != vector_last(&dat->streams) && stream->size > stream[1].offset - stream->offset) {
            dat_report_unreadable(dat, stream->offset, 0);
            stream->size = stream[1].offset - stream->offset;
        }
    }
}

/* The kernel's events/header_page has the size of its long, and that of its sub-buffers. */
static void read_page_layout(struct dat_container *dat)
{
    struct dat_section section = dat->sections[OPTION_HEADER_INFO];
    struct dat_cursor cursor = dat_section_load(dat, section, &dat->inflater, &dat->scratch);
    cursor_string(&cursor);
    struct str text = cursor_counted(&cursor, 8);
    uint64_t commit_size = dat_number_after(dat_after(text, STR(" commit;")), STR("size:"));
    if (commit_size == 4 || commit_size == 8)
        dat->long_size = (uint32_t)commit_size;
    else
        dat_report_unreadable(dat, section.offset, 0);

    uint64_t page_size = 8 + dat->long_size + dat_number_after(dat_after(text, STR(" data;")), STR("size:"));
    if (dat_is_page_size(page_size) && (page_size > dat->page_size || !dat_is_page_size(dat->page_size)))
        dat->page_size = (uint32_t)page_size;
}

/* Ticks that were turned into nanoseconds are another clock than the ticks. */
static struct clock_name name_of(const struct dat_container *dat, string_id clock)
{
    struct string_pool *strings = dat->file->strings;
    return clock_name_from(strings, dat->tsc_multiplier ? STR("tsc2nsec") : string_pool_get(strings, clock));
}

static void describe_clock(struct dat_container *dat)
{
    static const char *const counters[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
    if (dat->clock == STRING_NONE)
        return;
    struct str name = string_pool_get(dat->file->strings, dat->clock);
    trace_file_add_fact(dat->file, "trace_clock", name);
    dat->file->clock.name = name_of(dat, dat->clock);
    vector_each(stream, &dat->streams) {
        if (stream->clock != STRING_NONE)
            stream->side_clock = file_clock_add_side(&dat->file->clock, name_of(dat, stream->clock));
    }
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        if (!dat->tsc_multiplier && str_equal(name, str_from(counters[i])))
            problems_add(&dat->file->problems, PROBLEM_DAT_CLOCK_NOT_NS, 1, 0);
    }
}

bool dat_container_open(struct dat_container *dat, struct trace_file *file, struct error *error)
{
    dat->file = file;
    /* CPUs lie one after another, so even the earliest events need nearly all of the file. */
    dat->file_size = input_size(file->input);
    dat->top_instance = dat->stat_instance = string_pool_intern(file->strings, STR(""));

    struct dat_cursor cursor = dat_peek(dat, DAT_MAGIC.size, 32);
    struct str version_text = cursor_string(&cursor);
    uint64_t offset = DAT_MAGIC.size + version_text.size + 7, version = dat_take_digits(&version_text, 10);
    cursor.big_endian = dat->big_endian = cursor_number(&cursor, 1);
    dat->long_size = cursor_number(&cursor, 1) == 4 ? 4 : 8;
    dat->page_size = (uint32_t)cursor_number(&cursor, 4);
    if (cursor.failed)
        return error_set(error, "this trace.dat is cut off before its events");
    if (version != 6 && version != 7)
        return error_set(error, "this trace.dat is version %u; only 6 and 7 can be read", (unsigned)version);
    if (!(version == 6 ? dat_open_v6 : dat_open_v7)(dat, offset, error))
        return false;
    if (dat->has_latency_text && dat->streams.count == 0)
        return error_set(error, "this trace.dat holds a latency tracer's text; "
                                "save what `trace-cmd report` prints for it, and load that");

    read_page_layout(dat);
    if (!dat_is_page_size(dat->page_size))
        return error_set(error, "this trace.dat is damaged: its page size is %u", dat->page_size);
    settle_streams(dat);
    describe_clock(dat);
    return true;
}

void dat_container_free(struct dat_container *dat)
{
    vector_free(&dat->streams);
    map_free(&dat->cpu_stats);
    dat_host_clock_free(&dat->host_clock);
    vector_free(&dat->saved_tgids);
    dat_inflater_free(&dat->inflater);
    vector_free(&dat->scratch);
    vector_free(&dat->options);
    vector_free(&dat->buffer_offsets);
}
