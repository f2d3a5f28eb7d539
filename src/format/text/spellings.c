/* Core kernel events whose text does not give their fields under the names and values that trace.dat has. */
#include "format/text/reader.h"

static const struct field_word irq_results[] = {{"unhandled", 0}, {"handled", 1}, {NULL}};
static const struct event_field irq_exit[] = {{"irq", FIELD_INT}, {"ret", FIELD_INT, .words = irq_results}};
static const struct event_field work[] = {{"work", FIELD_POINTER}, {"function", FIELD_SYMBOL}};
static const struct event_field syscall_entry[] = {{"id", FIELD_INT}};
static const struct event_field syscall_exit[] = {{"id", FIELD_INT}, {"ret", FIELD_INT}};

#define WORK_PATTERNS                                                                                                  \
    EVENT_PATTERNS("work struct {work}: function {function}", "work struct {work} function={function}",                \
                   "work struct {work}", "work struct={work}")

const struct event_type text_spellings[] = {
    {"irq", "irq_handler_exit", EVENT_FIELDS(irq_exit)},
    {"workqueue", "workqueue_queue_work", EVENT_FIELDS(work), WORK_PATTERNS},
    {"workqueue", "workqueue_activate_work", EVENT_FIELDS(work), WORK_PATTERNS},
    {"workqueue", "workqueue_execute_start", EVENT_FIELDS(work), WORK_PATTERNS},
    {"workqueue", "workqueue_execute_end", EVENT_FIELDS(work), WORK_PATTERNS},
    {"raw_syscalls", "sys_enter", EVENT_FIELDS(syscall_entry),
     EVENT_PATTERNS("NR {id} ({args[0]:x}, {args[1]:x}, {args[2]:x}, {args[3]:x}, {args[4]:x}, {args[5]:x})")},
    {"raw_syscalls", "sys_exit", EVENT_FIELDS(syscall_exit), EVENT_PATTERNS("NR {id} = {ret}")},
};

const size_t text_spelling_count = COUNT_OF(text_spellings);
