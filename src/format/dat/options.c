/* The options that mean the same in versions 6 and 7. */
#include "format/dat/container.h"

/* Written as in C, and for --ts-offset just as the user typed it: "0x5f1e", "-200", "+010". */
static uint64_t parse_offset(struct str text)
{
    char terminated[32] = {0};
    memcpy(terminated, text.data, min_u64(text.size, sizeof(terminated) - 1));
    return strtoull(terminated, NULL, 0);
}

static void add_to_times(struct dat_container *dat, uint64_t ns)
{
    dat->ts_offset = (int64_t)((uint64_t)dat->ts_offset + ns);
}

/* A CPU's `stats` file, or a heading that names the instance of those that follow. */
static void read_cpu_stat(struct dat_container *dat, struct str text)
{
    if (!str_starts_with(text, STR("CPU: "))) {
        struct str name = dat_after(text, STR("Buffer: "));
        if (name.data)
            dat->stat_instance = string_pool_intern(dat->file->strings, str_split(&name, '\n'));
        return;
    }
    /* If events were read while recording, an overrun may lie anywhere, and the pages say where. */
    bool unread = dat_after(text, STR("\nread events: 0\n")).data;
    unsigned stat = 0;
    if (unread && dat_number_after(text, STR("\noverrun: ")))
        stat = CPU_STAT_OVERWRITTEN;
    else if (unread && !dat_number_after(text, STR("\nentries: ")))
        stat = CPU_STAT_EMPTY;
    map_put(&dat->cpu_stats, dat->stat_instance, dat_number_after(text, STR("CPU: ")), stat);
}

/* "Linux host 6.1.0-59-amd64 x86_64" */
static void read_uname(struct dat_container *dat, struct str text)
{
    trace_file_add_fact(dat->file, "system_name", str_split(&text, ' '));
    trace_file_add_fact(dat->file, "host_name", str_split(&text, ' '));
    struct str release = str_split(&text, ' ');
    trace_file_add_fact(dat->file, "system_release", release);
    trace_file_add_fact(dat->file, "system_machine", text);
    uint64_t minor = dat_number_after(release, STR("."));
    dat->kernel_version = (uint32_t)(dat_take_digits(&release, 10) * 1000 + minor);
}

/* "instance:", then lines such as "ffffffff9e000000\t[kernel]". A buffer from this boot has none of them. */
static void read_last_boot(struct dat_container *dat, struct str text)
{
    for (str_split(&text, ':'); text.size;) {
        struct str line = str_split(&text, '\n');
        uint64_t address = dat_take_digits(&line, 16);
        if (str_equal(line, STR("\t[kernel]")))
            dat->last_boot_text = address;
    }
}

static void keep_tgids(struct dat_container *dat, struct str text)
{
    dat->saved_tgids.count = 0;
    vector_reserve(&dat->saved_tgids, text.size + 1);
    memcpy(dat->saved_tgids.items, text.data, text.size);
    dat->saved_tgids.count = text.size;
}

string_id dat_set_clock(struct dat_container *dat, struct str text)
{
    struct str chosen = dat_after(text, STR("["));
    struct str name = chosen.data ? str_split(&chosen, ']') : dat_without_newline(text);
    string_id clock = name.size ? string_pool_intern(dat->file->strings, name) : STRING_NONE;
    if (dat->clock == STRING_NONE)
        dat->clock = clock;
    return clock;
}

static void read_time_shift(struct dat_container *dat, struct dat_cursor *option)
{
    problems_add(&dat->file->problems, PROBLEM_DAT_GUEST_CLOCK, 1, 0);
    uint64_t host = cursor_number(option, 8);
    dat->file->clock.host_trace_id = dat_host_clock_read(&dat->host_clock, option) ? host : 0;
}

void dat_read_option(struct dat_container *dat, unsigned option, struct str content)
{
    struct dat_cursor cursor = {content, dat->big_endian};
    struct str text = dat_terminated(content);
    switch (option) {
    case OPTION_DATE:
        add_to_times(dat, parse_offset(text) * 1000);
        dat->file->clock.has_date = true;
        dat->file->clock.date_ns = (int64_t)(parse_offset(text) * 1000);
        break;
    case OPTION_OFFSET:
        add_to_times(dat, parse_offset(text));
        dat->file->clock.has_own_offset = true;
        break;
    case OPTION_TRACEID:
        dat->file->clock.trace_id = cursor_number(&cursor, 8);
        break;
    case OPTION_TSC2NSEC:
        /* An offset follows, which trace-cmd does not apply either. */
        dat->tsc_multiplier = (uint32_t)cursor_number(&cursor, 4);
        dat->tsc_shift = (uint32_t)min_u64(cursor_number(&cursor, 4), 127);
        break;
    case OPTION_TIME_SHIFT:
        read_time_shift(dat, &cursor);
        break;
    case OPTION_TRACECLOCK:
        dat_set_clock(dat, text);
        break;
    case OPTION_CPUSTAT:
        read_cpu_stat(dat, text);
        break;
    case OPTION_UNAME:
        read_uname(dat, text);
        break;
    case OPTION_LAST_BOOT_INFO:
        read_last_boot(dat, text);
        break;
    case OPTION_VERSION:
        trace_file_add_fact(dat->file, "trace_cmd_version", text);
        break;
    case OPTION_CPUCOUNT: {
        /* GPUVis's recorder took this number for its tgids before trace-cmd gave it a meaning. */
        uint64_t count = cursor_number(&cursor, 4);
        if (content.size == 4 && count <= MAX_CPUS)
            dat->file->cpu_count = (uint32_t)count;
        else
            keep_tgids(dat, text);
        break;
    }
    case OPTION_GPUVIS_TGIDS:
        keep_tgids(dat, text);
        break;
    default:
        break;
    }
}
