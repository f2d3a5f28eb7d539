/*
 * Version 7: sections, found through a chain of option sections. The options that list a buffer's CPUs come after its
 * data, so a file that was cut off lacks them. Then the sections are walked in order, and the CPUs told apart by shape.
 */
#include "format/dat/container.h"

enum { SECTION_HEADER_BYTES = 16, SECTION_COMPRESSED = 1, NO_SECTION = -1 };

/* Returns the section's number. */
static int read_section_header(struct dat_container *dat, uint64_t offset, struct dat_section *section)
{
    struct dat_cursor cursor = dat_peek(dat, offset, SECTION_HEADER_BYTES);
    int id = (int)cursor_number(&cursor, 2);
    bool compressed = cursor_number(&cursor, 2) & SECTION_COMPRESSED && dat->compression != DAT_PLAIN;
    cursor_number(&cursor, 4); /* its description */
    *section = (struct dat_section){offset + SECTION_HEADER_BYTES, cursor_number(&cursor, 8), compressed};
    return cursor.failed ? NO_SECTION : id;
}

static bool find_section(struct dat_container *dat, uint64_t offset, int id, struct dat_section *section)
{
    if (read_section_header(dat, offset, section) == id)
        return true;
    dat_report_unreadable(dat, offset, SECTION_HEADER_BYTES);
    return false;
}

static void read_buffer_option(struct dat_container *dat, struct dat_cursor *option)
{
    uint64_t offset = cursor_number(option, 8);
    struct dat_section section;
    if (!find_section(dat, offset, OPTION_BUFFER, &section))
        section.compressed = dat->compression != DAT_PLAIN;
    dat->last_buffer_offset = max_u64(dat->last_buffer_offset, offset);

    struct dat_stream stream = {.compressed = section.compressed};
    stream.instance = string_pool_intern(dat->file->strings, cursor_string(option));
    stream.clock = dat_set_clock(dat, cursor_string(option));
    stream.page_size = (uint32_t)cursor_number(option, 4);
    for (uint64_t count = cursor_number(option, 4); count && !option->failed; count--) {
        uint64_t cpu = cursor_number(option, 4);
        stream.offset = cursor_number(option, 8);
        stream.size = cursor_number(option, 8);
        dat_add_stream(dat, stream, cpu);
    }
}

static void read_option(struct dat_container *dat, unsigned id, struct dat_cursor *option)
{
    struct dat_section section;
    if (id == OPTION_BUFFER)
        read_buffer_option(dat, option);
    else if (id == OPTION_BUFFER_TEXT)
        dat->has_latency_text = true;
    else if (id < OPTION_HEADER_INFO || id > OPTION_CMDLINES)
        dat_read_option(dat, id, option->rest);
    else if (find_section(dat, cursor_number(option, 8), (int)id, &section))
        dat->sections[id] = section;
}

/* Returns false if the chain is broken. */
static bool read_option_chain(struct dat_container *dat, uint64_t offset)
{
    for (;;) {
        struct dat_section section;
        if (!find_section(dat, offset, OPTION_DONE, &section))
            return false;
        struct dat_cursor options = dat_section_load(dat, section, &dat->inflater, &dat->options), option;
        for (;;) {
            unsigned id = (unsigned)cursor_number(&options, 2);
            option = (struct dat_cursor){cursor_counted(&options, 4), dat->big_endian};
            if (id == OPTION_DONE || options.failed)
                break;
            read_option(dat, id, &option);
            if (option.failed)
                dat_report_unreadable(dat, section.offset, 0);
        }
        offset = cursor_number(&option, 8);
        if (!option.failed && offset == 0)
            return true;
        /* Links lead forward only, so the chain cannot loop. */
        if (option.failed || offset < section.offset || offset - section.offset < section.size) {
            dat_report_unreadable(dat, section.offset, section.size);
            return false;
        }
    }
}

static uint64_t end_of_blocks(const struct dat_container *dat, uint64_t offset, uint64_t limit)
{
    uint64_t count = dat_number_at(dat, offset, 4);
    for (offset += 4; count && offset < limit; count--)
        offset += 8 + dat_number_at(dat, offset, 4);
    return offset;
}

/* The next CPU begins where time steps back. */
static uint64_t end_of_pages(const struct dat_container *dat, uint64_t offset, uint64_t limit)
{
    for (uint64_t last = 0; offset + 8 <= limit; offset += dat->page_size) {
        uint64_t ticks = dat_number_at(dat, offset, 8);
        if (ticks < last)
            return offset;
        last = ticks;
    }
    return limit;
}

/* Each CPU that has events starts on a page boundary, in the order of their numbers. */
static void recover_buffer(struct dat_container *dat, struct dat_section section)
{
    problems_add(&dat->file->problems, PROBLEM_DAT_CPUS_GUESSED, 1, (int64_t)section.offset);
    struct dat_stream stream = {.compressed = section.compressed};
    stream.instance = dat->streams.count ? STRING_NONE : dat->top_instance;
    uint64_t end = section.offset, limit = section.offset + section.size;
    for (unsigned cpu = 0; cpu < (dat->file->cpu_count ? dat->file->cpu_count : MAX_CPUS); cpu++) {
        stream.offset = (end + dat->page_size - 1) / dat->page_size * dat->page_size;
        if (stream.offset >= limit)
            break;
        if (dat_cpu_stat(dat, stream.instance, cpu) & CPU_STAT_EMPTY)
            continue;
        end = min_u64((section.compressed ? end_of_blocks : end_of_pages)(dat, stream.offset, limit), limit);
        stream.size = end - stream.offset;
        dat_add_stream(dat, stream, cpu);
    }
}

static void recover_sections(struct dat_container *dat, uint64_t offset)
{
    struct dat_section section;
    for (int id; (id = read_section_header(dat, offset, &section)) != NO_SECTION;) {
        /* The size is filled in last, so it is 0 where the recorder was stopped. */
        if (section.size == 0 || section.size > dat->file_size - section.offset)
            section.size = dat->file_size - section.offset;
        if (id >= OPTION_HEADER_INFO && id <= OPTION_CMDLINES && !dat->sections[id].offset)
            dat->sections[id] = section;
        if (id == OPTION_BUFFER && offset > dat->last_buffer_offset && dat_is_page_size(dat->page_size))
            recover_buffer(dat, section);
        offset = section.offset + section.size;
    }
}

bool dat_open_v7(struct dat_container *dat, uint64_t offset, struct error *error)
{
    struct dat_cursor cursor = dat_peek(dat, offset, 256);
    struct str name = cursor_string(&cursor), version = cursor_string(&cursor);
    uint64_t first_options = cursor_number(&cursor, 8), first_section = offset + name.size + version.size + 10;
    if (str_equal(name, STR("zstd")))
        dat->compression = DAT_ZSTD;
    else if (str_equal(name, STR("zlib")))
        dat->compression = DAT_ZLIB;
    else if (!cursor.failed && !str_equal(name, STR("none")))
        return error_set(error, "this trace.dat is compressed with neither zstd nor zlib, or is damaged");

    bool whole = !cursor.failed && read_option_chain(dat, first_options);
    if (!whole || dat->streams.count == 0)
        recover_sections(dat, first_section);
    if (!whole && dat->streams.count == 0 && !dat->has_latency_text)
        return error_set(error, "this trace.dat is cut off or damaged before its events");
    return true;
}
