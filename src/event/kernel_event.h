/* One kernel event, the same whichever format it came in. */
#pragma once

#include "base/string_pool.h"
#include "event/catalog.h"

/* Readers drop, as damaged, events whose time is below 0 or above TS_MAX, or whose CPU is not below MAX_CPUS. */
#define TS_MAX (INT64_C(1) << 62)
#define TS_AFTER_ALL (TS_MAX + 1)
/* Times may be negative once a file is shifted, so 0 is not the least. */
#define TS_BEFORE_ALL (-TS_MAX)
enum { MAX_CPUS = 8192 };

enum {
    TID_RUNNING = -1, /* the format leaves out the thread: it is whichever was running on the CPU */
    TID_NOBODY = -2,  /* as a switch's next_pid: a thread left, and who followed it is not known */
    TGID_UNKNOWN = 0,
    FLAGS_UNKNOWN = -1,
    FLAG_HARDIRQ = 0x08,
    FLAG_SOFTIRQ = 0x10,
};

struct kernel_event {
    int64_t ts;
    uint64_t
        args_ref;   /* below 2^48: what the reader needs to find the arguments again. Close in time, close in value */
    string_id name; /* STRING_NONE for a notice */
    string_id comm; /* the thread's name, where the format puts one beside each event */
    int32_t tid, tgid;
    uint32_t utid;    /* set by the loader */
    uint32_t present; /* a bit for each field that has a value */
    uint16_t cpu;
    uint16_t type; /* in the event_catalog */
    uint16_t words;
    int16_t flags; /* the kernel's common_flags */
    int64_t values[];
};

static inline bool event_has(const struct kernel_event *event, unsigned field)
{
    return event->present >> field & 1;
}

/* An absent field reads as 0, STRING_NONE or empty. */
static inline int64_t event_int(const struct kernel_event *event, unsigned field)
{
    return event_has(event, field) ? event->values[field] : 0;
}

static inline uint64_t event_u64(const struct kernel_event *event, unsigned field)
{
    return (uint64_t)event_int(event, field);
}

static inline string_id event_name(const struct kernel_event *event, unsigned field)
{
    return (string_id)event_int(event, field);
}

/* Valid as long as the event. */
static inline struct str event_text(const struct kernel_event *event, unsigned field)
{
    uint64_t place = event_u64(event, field);
    return (struct str){(const char *)event + (place >> 32), (uint32_t)place};
}
