/* The kernel's ring buffer pages, and the records in them. All bytes given here must be padded. */
#pragma once

#include "format/dat/cursor.h"

/* A record starts with 5 bits of type and 27 of time. Types 1 to 28 are events of that many words. */
enum { RING_LONG_EVENT = 0, RING_PADDING = 29, RING_TIME_EXTEND = 30, RING_TIME_STAMP = 31, RING_DELTA_BITS = 27 };

struct ring_page {
    const char *next, *end;
    uint64_t ticks;      /* of the last record taken */
    uint64_t lost_count; /* 0 if the page had no room to say */
    bool lost;           /* events were lost before this page */
    bool damaged;
};

/* `bytes` is less than `page_size` where the file is cut off. */
static inline struct ring_page ring_page_open(struct str bytes, size_t page_size, unsigned long_size, bool big_endian)
{
    struct dat_cursor cursor = {bytes, big_endian};
    struct ring_page page = {.ticks = cursor_number(&cursor, 8)};
    uint32_t commit = (uint32_t)cursor_number(&cursor, long_size), size = commit & ((1U << 27) - 1);
    page.damaged = size > page_size - 8 - long_size;
    page.next = cursor.rest.data;
    page.end = page.next + (page.damaged ? 0 : min_u64(size, cursor.rest.size));
    page.lost = commit >> 31 && !page.damaged;
    cursor_bytes(&cursor, size);
    if (commit >> 30 == 3)
        page.lost_count = cursor_number(&cursor, long_size);
    return page;
}

static ALWAYS_INLINE unsigned ring_type(const char *record, bool big_endian)
{
    uint32_t header = (uint32_t)dat_number(record, 4, big_endian);
    return big_endian ? header >> RING_DELTA_BITS : header & 31;
}

/* The bytes that a record takes, by its first eight. */
static ALWAYS_INLINE uint64_t ring_record_size(const char *record, bool big_endian)
{
    unsigned type = ring_type(record, big_endian);
    if (likely(type != RING_LONG_EVENT && type < RING_PADDING))
        return 4 + 4 * type;
    if (type > RING_PADDING)
        return 8;
    return 4 + max_u64((dat_number(record + 4, 4, big_endian) + 3) & ~UINT64_C(3), 4);
}

static ALWAYS_INLINE struct str ring_payload(const char *record, uint64_t size, bool big_endian)
{
    return str_between(record + (ring_type(record, big_endian) == RING_LONG_EVENT ? 8 : 4), record + size);
}

/* An absolute stamp lacks the top five bits, which come from the time before it. */
static inline uint64_t ring_complete_stamp(uint64_t stamp, uint64_t before)
{
    uint64_t top = before >> 59 << 59;
    return (stamp | top) + (top && (stamp | top) < before ? UINT64_C(1) << 59 : 0);
}

/* Returns the next event's record, or NULL at the end of the page. */
static ALWAYS_INLINE const char *ring_next_event(struct ring_page *page, struct str *payload, bool big_endian)
{
    while (page->next < page->end) {
        const char *record = page->next;
        uint32_t header = (uint32_t)dat_number(record, 4, big_endian);
        uint64_t delta = big_endian ? header & ((1U << RING_DELTA_BITS) - 1) : header >> 5;
        uint64_t size = ring_record_size(record, big_endian);
        unsigned type = ring_type(record, big_endian);
        if (unlikely(type == RING_PADDING && delta == 0))
            break; /* the rest of the page is unused */
        if (unlikely(size > (size_t)(page->end - record))) {
            page->damaged = true;
            break;
        }
        page->next += size;
        if (likely(type < RING_PADDING)) {
            page->ticks += delta;
            *payload = ring_payload(record, size, big_endian);
            return record;
        }
        /* A discarded event leaves padding, whose time still counts. */
        if (type != RING_PADDING)
            delta |= dat_number(record + 4, 4, big_endian) << RING_DELTA_BITS;
        page->ticks = type == RING_TIME_STAMP ? ring_complete_stamp(delta, page->ticks) : page->ticks + delta;
    }
    return NULL;
}
