/* Core kernel events whose text does not give their fields under the names and values that trace.dat has. */
#include "format/text/reader.h"

static const struct field_word irq_results[] = {{"unhandled", 0}, {"handled", 1}, {NULL}};
static const struct event_field irq_exit[] = {{"irq", FIELD_INT}, {"ret", FIELD_INT, .words = irq_results}};
static const struct event_field work[] = {{"work", FIELD_POINTER}, {"function", FIELD_SYMBOL}};
static const struct event_field syscall_entry[] = {{"id", FIELD_INT}};
static const struct event_field syscall_exit[] = {{"id", FIELD_INT}, {"ret", FIELD_INT}};
static const struct event_field hwlat[] = {{"seqnum", FIELD_INT},
                                           {"duration", FIELD_INT},
                                           {"outer_duration", FIELD_INT},
                                           {"tv_sec", FIELD_INT},
                                           {"tv_nsec", FIELD_INT}};
static const struct field_word timer_contexts[] = {{"irq", 0}, {"thread", 1}, {"user-ret", 2}, {NULL}};
static const struct event_field timerlat[] = {
    {"seqnum", FIELD_INT}, {"context", FIELD_INT, .words = timer_contexts}, {"timer_latency", FIELD_INT}};
static const struct event_field osnoise[] = {{"runtime", FIELD_INT}, {"noise", FIELD_INT}, {"max_sample", FIELD_INT}};
static const struct event_field two_threads[] = {{"prev_pid", FIELD_INT},
                                                 {"prev_prio", FIELD_INT},
                                                 {"next_cpu", FIELD_INT},
                                                 {"next_pid", FIELD_INT},
                                                 {"next_prio", FIELD_INT}};
static const struct event_field raw_data[] = {{"id", FIELD_INT}, {"buf", FIELD_TEXT}};

/* Older kernels print no count. That of NMIs is left out if it is 0, and their time where the clock cannot tell it. */
#define HWLAT "#{seqnum} inner/outer(us): {duration}/{outer_duration} ts:{tv_sec}.{tv_nsec}"
#define NMI_PATTERNS(head)                                                                                             \
    (head " nmi-total:{nmi_total_ts} nmi-count:{nmi_count}"), (head " nmi-count:{nmi_count}"), (head)

/* A priority is padded to three bytes. */
#define THREADS(pad, arrow, next_pad)                                                                                  \
    ("{prev_pid}:" pad "{prev_prio}:{prev_state} " arrow " [{next_cpu}] {next_pid}:" next_pad                          \
     "{next_prio}:{next_state} {next_comm}")
#define THREADS_PATTERNS(arrow)                                                                                        \
    EVENT_PATTERNS(THREADS("", arrow, ""), THREADS("", arrow, " "), THREADS(" ", arrow, ""), THREADS(" ", arrow, " "))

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
    {"ftrace", "hwlat", EVENT_FIELDS(hwlat), EVENT_PATTERNS(NMI_PATTERNS(HWLAT " count:{count}"), NMI_PATTERNS(HWLAT))},
    {"ftrace", "timerlat", EVENT_FIELDS(timerlat),
     EVENT_PATTERNS("#{seqnum} context {context} timer_latency {timer_latency} ns")},
    {"ftrace", "osnoise", EVENT_FIELDS(osnoise),
     EVENT_PATTERNS(
         "{runtime} {noise} {_} {max_sample} {hw_count} {nmi_count} {irq_count} {softirq_count} {thread_count}")},
    {"ftrace", "context_switch", EVENT_FIELDS(two_threads), THREADS_PATTERNS("==>")},
    {"ftrace", "wakeup", EVENT_FIELDS(two_threads), THREADS_PATTERNS("+")},
    {"ftrace", "raw_data", EVENT_FIELDS(raw_data), EVENT_PATTERNS("# {id:x} buf: {buf}")},
};

const size_t text_spelling_count = COUNT_OF(text_spellings);
