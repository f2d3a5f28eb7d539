/* Version 6: parts in a fixed order, each of which must be walked to find the next. */
#include "format/dat/container.h"

enum { LABEL_BYTES = 10, MAX_NAME_BYTES = 512 };

struct walk {
    struct dat_container *dat;
    uint64_t at; /* past the file's size once a part has run over its end */
};

static bool is_inside(const struct walk *walk)
{
    return walk->at <= walk->dat->file_size;
}

static void skip(struct walk *walk, uint64_t size)
{
    walk->at = min_u64(walk->at + min_u64(size, walk->dat->file_size), walk->dat->file_size + 1);
}

static uint64_t take_number(struct walk *walk, unsigned size)
{
    uint64_t number = dat_number_at(walk->dat, walk->at, size);
    skip(walk, size);
    return number;
}

static void skip_counted(struct walk *walk, unsigned count_size)
{
    skip(walk, take_number(walk, count_size));
}

static void skip_string(struct walk *walk)
{
    skip(walk, dat_terminated(dat_peek(walk->dat, walk->at, MAX_NAME_BYTES).rest).size + 1);
}

static bool take_label(struct walk *walk, const char *label)
{
    bool found = str_equal(dat_terminated(dat_peek(walk->dat, walk->at, LABEL_BYTES).rest), str_from(label));
    skip(walk, found ? LABEL_BYTES : 0);
    return found;
}

static void skip_formats(struct walk *walk)
{
    for (uint64_t count = take_number(walk, 4); count && is_inside(walk); count--)
        skip_counted(walk, 8);
}

static void skip_section(struct walk *walk, enum dat_option section)
{
    switch (section) {
    case OPTION_HEADER_INFO:
        skip(walk, sizeof("header_page"));
        skip_counted(walk, 8);
        skip(walk, sizeof("header_event"));
        skip_counted(walk, 8);
        break;
    case OPTION_FTRACE_EVENTS:
        skip_formats(walk);
        break;
    case OPTION_EVENT_FORMATS:
        for (uint64_t systems = take_number(walk, 4); systems && is_inside(walk); systems--) {
            skip_string(walk);
            skip_formats(walk);
        }
        break;
    default:
        skip_counted(walk, section == OPTION_CMDLINES ? 8 : 4);
    }
}

/* The options of instances wait in `buffer_offsets`, because a later option may change the count of CPUs. */
static void read_options(struct walk *walk)
{
    struct dat_container *dat = walk->dat;
    for (uint64_t option; (option = take_number(walk, 2)) != OPTION_DONE;) {
        uint64_t size = take_number(walk, 4), offset = walk->at;
        skip(walk, size);
        if (!is_inside(walk) || size > DAT_MAX_SECTION_BYTES)
            return;
        if (option == OPTION_BUFFER)
            vector_push(&dat->buffer_offsets, offset);
        else
            dat_read_option(dat, (unsigned)option, dat_peek(dat, offset, size).rest);
    }
}

static bool read_cpu_table(struct walk *walk, string_id instance)
{
    struct dat_container *dat = walk->dat;
    if (!take_label(walk, "flyrecord"))
        return false;
    size_t table_size = 16 * (size_t)dat->file->cpu_count;
    struct dat_cursor table = dat_peek(dat, walk->at, table_size);
    for (uint32_t cpu = 0; cpu < dat->file->cpu_count; cpu++) {
        uint64_t offset = cursor_number(&table, 8), size = cursor_number(&table, 8);
        dat_add_stream(dat, (struct dat_stream){.offset = offset, .size = size, .instance = instance}, cpu);
    }
    skip(walk, table_size);
    return !table.failed;
}

/* The kernel's list of clocks follows the table. Files without it have padding there, or a CPU's first page. */
static void read_clock(struct walk *walk, size_t first_stream)
{
    struct dat_cursor cursor = dat_peek(walk->dat, walk->at, MAX_NAME_BYTES);
    struct str clocks = dat_terminated(cursor_counted(&cursor, 8));
    string_id clock = dat_after(clocks, STR("]")).data ? dat_set_clock(walk->dat, clocks) : STRING_NONE;
    for (size_t i = first_stream; i < walk->dat->streams.count; i++)
        walk->dat->streams.items[i].clock = clock;
}

static void read_instance(struct dat_container *dat, uint64_t option_offset)
{
    struct dat_cursor option = dat_peek(dat, option_offset, 8 + MAX_NAME_BYTES);
    struct walk walk = {dat, 0};
    size_t first_stream = dat->streams.count;
    skip(&walk, cursor_number(&option, 8));
    if (!read_cpu_table(&walk, string_pool_intern(dat->file->strings, cursor_string(&option))))
        dat_report_unreadable(dat, walk.at, LABEL_BYTES);
    else
        read_clock(&walk, first_stream);
}

bool dat_open_v6(struct dat_container *dat, uint64_t offset, struct error *error)
{
    struct walk walk = {dat, offset};
    for (enum dat_option section = OPTION_HEADER_INFO; section <= OPTION_CMDLINES; section++) {
        uint64_t start = walk.at;
        skip_section(&walk, section);
        dat->sections[section] = (struct dat_section){start, walk.at - start};
    }
    dat->file->cpu_count = (uint32_t)min_u64(take_number(&walk, 4), MAX_CPUS);
    if (take_label(&walk, "options  "))
        read_options(&walk);
    dat->has_latency_text = take_label(&walk, "latency  ");
    if (dat->has_latency_text)
        return true;
    if (!read_cpu_table(&walk, dat->top_instance))
        return error_set(error, "this trace.dat is cut off or damaged before its events");
    read_clock(&walk, 0);

    /* Each instance has a table of its own, so a file has room for only so many. */
    if (dat->buffer_offsets.count * dat->file->cpu_count > dat->file_size / 16)
        return error_set(error, "this trace.dat is damaged: it lists more buffers than it could hold");
    vector_each(option_offset, &dat->buffer_offsets)
        read_instance(dat, *option_offset);
    return true;
}
