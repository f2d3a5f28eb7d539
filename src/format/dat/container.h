/* Where things are in a trace.dat, and what its options say. Versions 6 and 7 differ in nothing else. */
#pragma once

#include "base/map.h"
#include "format/dat/cursor.h"
#include "format/dat/host_clock.h"
#include "format/dat/inflate.h"
#include "format/format.h"

#define DAT_MAGIC STR("\x17\x08\x44tracing")

/* A version 7 section has the number of the option that points to it. */
enum dat_option {
    OPTION_DONE = 0,
    OPTION_DATE = 1,
    OPTION_CPUSTAT = 2,
    OPTION_BUFFER = 3,
    OPTION_TRACECLOCK = 4,
    OPTION_UNAME = 5,
    OPTION_OFFSET = 7,
    OPTION_CPUCOUNT = 8,
    OPTION_VERSION = 9,
    OPTION_TRACEID = 11,
    OPTION_TIME_SHIFT = 12,
    OPTION_TSC2NSEC = 14,
    OPTION_HEADER_INFO = 16,
    OPTION_FTRACE_EVENTS = 17,
    OPTION_EVENT_FORMATS = 18,
    OPTION_KALLSYMS = 19,
    OPTION_PRINTK = 20,
    OPTION_CMDLINES = 21,
    OPTION_BUFFER_TEXT = 22,
    OPTION_LAST_BOOT_INFO = 24,
    OPTION_GPUVIS_TGIDS = 32,
};

/* Far above what recorders write, so that a damaged size cannot exhaust memory. */
enum { DAT_MAX_SECTION_BYTES = 256 << 20, DAT_MAX_BLOCK_BYTES = 32 << 20, DAT_MAX_STREAMS = 1 << 18 };

struct dat_section {
    uint64_t offset, size; /* of the content. The offset is 0 if there is no such section */
    bool compressed;
};

/* The pages of one CPU in one buffer instance. */
struct dat_stream {
    uint64_t offset, size;
    uint32_t page_size;
    string_id instance;
    string_id clock; /* if the instance names one */
    unsigned side_clock;
    uint16_t cpu;
    bool compressed; /* then it is a count of blocks, and the blocks, each after its two sizes */
};

/* What a CPU's `stats` file showed. */
enum { CPU_STAT_EMPTY = 1, CPU_STAT_OVERWRITTEN = 2 };

struct dat_container {
    struct trace_file *file;
    uint64_t file_size;
    bool big_endian, has_latency_text, is_cut_off;
    enum dat_compression compression;
    uint32_t page_size;
    uint32_t long_size;      /* the kernel's, which a 32-bit recorder's need not be */
    uint32_t kernel_version; /* major * 1000 + minor, or 0 */
    uint64_t last_boot_text; /* where `_text` was, if the events outlived a reboot; else 0 */
    struct dat_section sections[OPTION_CMDLINES + 1];
    VECTOR(struct dat_stream) streams;

    int64_t ts_offset;
    uint32_t tsc_multiplier, tsc_shift;
    string_id clock;
    struct dat_host_clock host_clock;
    bool is_on_host_clock;

    string_id top_instance;  /* its name is empty */
    string_id stat_instance; /* the one that the next CPUSTAT option is about */
    struct map cpu_stats;    /* from instance and CPU */
    byte_buffer saved_tgids; /* lines of "tid tgid" */

    /* For use while opening. */
    struct dat_inflater inflater;
    byte_buffer scratch, options;
    VECTOR(uint64_t) buffer_offsets; /* version 6: of the instances' options */
    uint64_t last_buffer_offset;     /* version 7: of the last section that an option described */
};

bool dat_container_open(struct dat_container *dat, struct trace_file *file, struct error *error);
void dat_container_free(struct dat_container *dat);

/* A missing section is empty. The cursor has failed if the section is damaged. */
struct dat_cursor dat_section_load(const struct dat_container *dat, struct dat_section section,
                                   struct dat_inflater *inflater, byte_buffer *into);

/* 0 past the end of the file. */
uint64_t dat_number_at(const struct dat_container *dat, uint64_t offset, unsigned size);

static inline unsigned dat_cpu_stat(const struct dat_container *dat, string_id instance, unsigned cpu)
{
    uint32_t stat = map_get(&dat->cpu_stats, instance, cpu);
    return stat == MAP_MISSING ? 0 : stat;
}

/* May be negative or past TS_MAX. */
static ALWAYS_INLINE int64_t dat_time(const struct dat_container *dat, unsigned cpu, uint64_t ticks)
{
    if (unlikely(dat->is_on_host_clock))
        ticks = dat_host_ticks(&dat->host_clock, cpu, ticks);
    if (unlikely(dat->tsc_multiplier))
        ticks = (uint64_t)((unsigned __int128)ticks * dat->tsc_multiplier >> dat->tsc_shift);
    return (int64_t)(ticks + (uint64_t)dat->ts_offset);
}

/* The rest is for the files that open a container. */

static inline bool dat_is_page_size(uint64_t size)
{
    return size >= 256 && size <= 2 << 20 && (size & (size - 1)) == 0;
}

/* Up to `size` bytes, valid until the next call. */
struct dat_cursor dat_peek(struct dat_container *dat, uint64_t offset, size_t size);

/* Reports a part that cannot be read: as a cut if it would end past the file's end, or else as damage. */
void dat_report_unreadable(struct dat_container *dat, uint64_t offset, uint64_t size);
void dat_add_stream(struct dat_container *dat, struct dat_stream stream, uint64_t cpu);

/* Both begin after the page size in the file's header. */
bool dat_open_v6(struct dat_container *dat, uint64_t offset, struct error *error);
bool dat_open_v7(struct dat_container *dat, uint64_t offset, struct error *error);

/* Takes in an option that both versions share, and ignores others. */
void dat_read_option(struct dat_container *dat, unsigned option, struct str content);

/* From a clock's name, or from the kernel's list, in which the one in use is in brackets. The first is the file's. */
string_id dat_set_clock(struct dat_container *dat, struct str text);
