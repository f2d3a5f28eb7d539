/*
 * What stands before an event's name: the thread, CPU, flags and time.
 *
 *     comm-tid (tgid) [cpu] flags 12.345678:    the kernel and trace-cmd; tgid and flags are optional
 *     comm-tid cpuflags 345678us+:              latency format
 *     comm-tid [cpu]-0xflags 12.345678:         trace-cmd's raw format; with -l, the CPU has no brackets
 *     comm pid/tid [cpu] 12.345678:             perf; comm, pid and cpu are optional. With -L, cpu has no brackets
 *
 * Latency format with the `verbose` option has columns of its own; see parse_verbose().
 *
 * A thread's name can hold anything, so the columns are read from the right, starting at the colon after the time.
 */
#pragma once

#include "event/kernel_event.h"
#include "format/text/scan.h"

enum layout { LAYOUT_FTRACE, LAYOUT_LATENCY, LAYOUT_PERF };

enum {
    COMM_MAX_BYTES = 15,
    COLUMNS_MAX_BYTES = 256,
};

struct columns {
    struct str comm; /* empty if the line gives no name */
    int32_t tid, tgid;
    uint16_t cpu; /* MAX_CPUS if out of range */
    int16_t flags;
    enum layout layout;
};

struct line_head {
    struct columns columns;
    int64_t ts;      /* above TS_MAX if out of range */
    bool is_counter; /* the clock prints a number without a unit */
    struct str body; /* from the event's name on */
};

/* False if the line is no event. */
bool line_head_parse(struct str line, struct line_head *head);

/* `text` is all that stands before the time, without spaces around it. */
bool columns_parse(struct str text, struct columns *columns);

/*
 * The first steps of line_head_parse(), quickly, for the usual line: one whose first colon past the longest possible
 * name ends a time in seconds with six or nine decimals. Returns false for any other line.
 */
static ALWAYS_INLINE bool line_split_usual(struct str line, struct str *columns, int64_t *ts, struct str *body)
{
    const char *begin = skip_spaces(line.data), *end = text_end(line), *from = begin + COMM_MAX_BYTES;
    uint64_t colons = match_32(from, ':') | (uint64_t)match_16(from + 32, ':') << 32;
    const char *colon = from + __builtin_ctzll(colons | UINT64_C(1) << 48);
    if (unlikely(colon + 1 >= end || load_u16(colon) != load_u16(": ")))
        return false;

    const char *point = colon - 7;
    uint64_t word = load_u64(colon - 8), ns;
    if (likely(*point == '.' && !(non_digits(word) >> 16))) {
        ns = eight_digits(word >> 16 << 16) * 1000;
    } else {
        point = colon - 10;
        if (point - begin < 8 || *point != '.' || !is_digit(point[1]) || non_digits(word))
            return false;
        ns = (uint64_t)(point[1] - '0') * 100000000 + eight_digits(word);
    }

    word = load_u64(point - 8);
    unsigned digits = (unsigned)__builtin_clzll(non_digits(word) | 1) / 8;
    const char *last = point - digits - 1;
    if (unlikely(digits == 0 || *last != ' '))
        return false;
    *ts = (int64_t)(eight_digits(word & ~UINT64_C(0) << (64 - 8 * digits)) * NS_PER_SECOND + ns);
    while (*last == ' ')
        last--;
    *columns = str_between(begin, last + 1);
    *body = str_between(colon + 2, end);
    return true;
}
