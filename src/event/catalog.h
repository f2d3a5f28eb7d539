/* The event types that the models have asked for, numbered. Two may share a name, if their systems differ. */
#pragma once

#include "event/event_type.h"

/*
 * Notices are what a reader has to say besides the kernel's events, at its place in time among them. They have no
 * name, and are no rows of ftrace_event. Their fields are listed below.
 */
enum {
    EVENT_UNDECLARED,    /* a kernel event that no model asked for; it has no values */
    NOTICE_LOST,         /* this CPU's events since its last were lost; `ts` is that of its next */
    NOTICE_OVERWRITTEN,  /* this CPU's record begins at `ts`, because its earlier events were overwritten */
    NOTICE_PROCESS,      /* a process, from a listing taken at `ts` */
    NOTICE_THREAD,       /* a thread, from such a listing */
    NOTICE_SAVED_THREAD, /* what the kernel recalled of a tid after recording; `ts` is TS_AFTER_ALL */
    EVENT_FIRST_DECLARED,
    EVENT_MAX_TYPES = 512,
};

enum { NOTICE_LOST_COUNT };
enum { LOSS_COUNTED_ELSEWHERE = -1 }; /* as that count: it breaks the CPU's record, and is no row of lost_span */
enum {
    NOTICE_PROCESS_PID,
    NOTICE_PROCESS_PPID,
    NOTICE_PROCESS_UID,
    NOTICE_PROCESS_NAME,
    NOTICE_PROCESS_CMDLINE,
    NOTICE_PROCESS_START_TS,
    NOTICE_PROCESS_IS_KTHREAD
};
enum { NOTICE_THREAD_TID, NOTICE_THREAD_TGID, NOTICE_THREAD_NAME }; /* also for NOTICE_SAVED_THREAD */

extern const struct event_type notice_lost, notice_overwritten, notice_process, notice_thread, notice_saved_thread;

struct event_catalog {
    const struct event_type *types[EVENT_MAX_TYPES];
    uint16_t count;
};

void event_catalog_init(struct event_catalog *catalog);

/* Returns the type's number, which is the same if it was added before. */
uint16_t event_catalog_add(struct event_catalog *catalog, const struct event_type *type);
