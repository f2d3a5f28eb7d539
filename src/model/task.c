/* The births, names and deaths of threads and processes. */
#include "model/cpu_models.h"
#include "model/thread_state.h"
#include "model/threads.h"
#include "store/args.h"

struct tasks {
    struct machine *machine;
    struct threads *threads;
    bool logs_newtask;
};

enum { NEW_PID, NEW_COMM, NEW_CLONE_FLAGS };
static const struct event_field newtask_fields[] = {
    {"pid", FIELD_INT, 1}, {"comm", FIELD_NAME, 2}, {"clone_flags", FIELD_INT, 3}, {"oom_score_adj", FIELD_INT, 4}};
static const struct event_type task_newtask = {
    "task", "task_newtask", 235, EVENT_FIELDS(newtask_fields),
    EVENT_PATTERNS("pid={pid} comm={comm} clone_flags=0x{clone_flags:x} oom_score_adj={oom_score_adj}",
                   "pid={pid} comm={comm} clone_flags={clone_flags:x} oom_score_adj={oom_score_adj}")};

static void on_newtask(void *model, const struct kernel_event *event)
{
    enum { CLONES_THREAD = 0x10000 };
    struct tasks *tasks = model;
    tasks->logs_newtask = true;
    int64_t tid = event_int(event, NEW_PID);
    if (tid == 0)
        return;
    uint32_t utid;
    if (event_int(event, NEW_CLONE_FLAGS) & CLONES_THREAD) {
        utid = threads_start(tasks->threads, tid, event->ts);
        if (event->utid != threads_idle(tasks->threads)) {
            tasks->threads->threads.items[utid].cloner = event->utid;
            tasks->threads->threads.items[utid].upid = threads_upid(tasks->threads, event->utid);
        }
    } else {
        utid = threads_start_process(tasks->threads, tid, event->ts, event->utid);
    }
    threads_name(tasks->threads, utid, event_name(event, NEW_COMM), NAME_LOGGED);
    thread_state_note(tasks->machine->store, event->ts, CHANGE_WOKEN, utid, event->utid, false);
}

enum { FORK_PARENT_COMM, FORK_PARENT_PID, FORK_CHILD_COMM, FORK_CHILD_PID };
static const struct event_field fork_fields[] = {{"parent_comm", FIELD_UNUSED, 1},
                                                 {"parent_pid", FIELD_INT, 2},
                                                 {"child_comm", FIELD_NAME, 3},
                                                 {"child_pid", FIELD_INT, 4}};
static const struct event_type sched_process_fork = {
    "sched", "sched_process_fork", 239, EVENT_FIELDS(fork_fields),
    EVENT_PATTERNS("comm={parent_comm} pid={parent_pid} child_comm={child_comm} child_pid={child_pid}")};

/* This follows task_newtask, and unlike it does not say whether the child is a thread or a process. */
static void on_fork(void *model, const struct kernel_event *event)
{
    struct tasks *tasks = model;
    if (tasks->logs_newtask)
        return;
    uint32_t utid = threads_start(tasks->threads, event_int(event, FORK_CHILD_PID), event->ts);
    threads_name(tasks->threads, utid, event_name(event, FORK_CHILD_COMM), NAME_LOGGED);
}

enum { RENAME_PID, RENAME_OLDCOMM, RENAME_NEWCOMM };
static const struct event_field rename_fields[] = {
    {"pid", FIELD_INT, 1}, {"oldcomm", FIELD_UNUSED, 2}, {"newcomm", FIELD_NAME, 3}, {"oom_score_adj", FIELD_INT, 4}};
static const struct event_type task_rename = {
    "task", "task_rename", 236, EVENT_FIELDS(rename_fields),
    EVENT_PATTERNS("pid={pid} oldcomm={oldcomm} newcomm={newcomm} oom_score_adj={oom_score_adj}",
                   "oldcomm={oldcomm} newcomm={newcomm} oom_score_adj={oom_score_adj}")};

static void on_rename(void *model, const struct kernel_event *event)
{
    struct threads *threads = ((struct tasks *)model)->threads;
    string_id name = event_name(event, RENAME_NEWCOMM);

    /* Some kernels leave out the pid. Nearly always, a thread renames itself. */
    uint32_t utid = event_has(event, RENAME_PID) ? threads_get(threads, event_int(event, RENAME_PID)) : event->utid;
    if (utid == threads_idle(threads) || name == STRING_NONE)
        return;
    struct thread *thread = &threads->threads.items[utid];
    thread->name = name;
    thread->name_rank = NAME_LOGGED;
    if (thread->upid != NO_ID && threads->processes.items[thread->upid].pid == thread->tid)
        threads->processes.items[thread->upid].name = name;
}

enum { EXEC_FILENAME, EXEC_PID, EXEC_OLD_PID };
static const struct event_field exec_fields[] = {
    {"filename", FIELD_UNUSED, 1}, {"pid", FIELD_INT, 2}, {"old_pid", FIELD_INT, 3}};
static const struct event_type sched_process_exec = {"sched", "sched_process_exec", 237, EVENT_FIELDS(exec_fields),
                                                     EVENT_PATTERNS("filename={filename} pid={pid} old_pid={old_pid}")};

/* Whichever thread calls exec is its process's main thread afterwards. */
static void on_exec(void *model, const struct kernel_event *event)
{
    struct threads *threads = ((struct tasks *)model)->threads;
    int64_t pid = event_int(event, EXEC_PID);
    uint32_t utid = threads_get(threads, pid);
    threads_adopt(threads, utid, pid);
    threads->threads.items[utid].exit_ts = CELL_NULL;
    threads->threads.items[utid].is_dead = false;
}

enum { END_COMM, END_PID };
static const struct event_field exit_fields[] = {
    {"comm", FIELD_NAME, 1}, {"pid", FIELD_INT, 2}, {"prio", FIELD_INT, 4}, {"tgid", FIELD_INT, 3}};
static const struct event_field free_fields[] = {
    {"comm", FIELD_UNUSED, 1}, {"pid", FIELD_INT, 2}, {"prio", FIELD_INT, 3}};
static const char *const end_patterns[] = {"comm={comm} pid={pid} prio={prio}", NULL};
static const struct event_type sched_process_exit = {"sched", "sched_process_exit", 238, EVENT_FIELDS(exit_fields),
                                                     end_patterns};
static const struct event_type sched_process_free = {"sched", "sched_process_free", 240, EVENT_FIELDS(free_fields),
                                                     end_patterns};

/* An exiting thread goes on running for a while, so it keeps its tid until it is freed. */
static void on_exit_begun(void *model, const struct kernel_event *event)
{
    struct threads *threads = ((struct tasks *)model)->threads;
    uint32_t utid = threads_get(threads, event_int(event, END_PID));
    threads_name(threads, utid, event_name(event, END_COMM), NAME_LOGGED);
    if (utid != threads_idle(threads))
        threads->threads.items[utid].exit_ts = event->ts;
}

static void on_free(void *model, const struct kernel_event *event)
{
    threads_end(((struct tasks *)model)->threads, event_int(event, END_PID), event->ts);
}

static void on_listed_process(void *model, const struct kernel_event *event)
{
    struct threads *threads = ((struct tasks *)model)->threads;
    uint32_t parent = NO_ID;
    if (event_has(event, NOTICE_PROCESS_PPID))
        parent = threads_get_process(threads, event_int(event, NOTICE_PROCESS_PPID));
    uint32_t upid = threads_get_process(threads, event_int(event, NOTICE_PROCESS_PID));
    struct process *process = &threads->processes.items[upid];

    /* An orphan gets a new parent, but the first says more. */
    if (process->parent_upid == NO_ID && process->parent_utid == NO_ID && parent != upid)
        process->parent_upid = parent;
    if (event_has(event, NOTICE_PROCESS_NAME))
        process->name = event_name(event, NOTICE_PROCESS_NAME);
    if (event_has(event, NOTICE_PROCESS_CMDLINE))
        process->cmdline = event_name(event, NOTICE_PROCESS_CMDLINE);
    if (event_has(event, NOTICE_PROCESS_UID))
        process->uid = event_int(event, NOTICE_PROCESS_UID);
    if (event_has(event, NOTICE_PROCESS_START_TS) && process->start_ts == CELL_NULL)
        process->start_ts = event_int(event, NOTICE_PROCESS_START_TS);
    if (event_has(event, NOTICE_PROCESS_IS_KTHREAD) && !process->arg_set) {
        struct store *store = ((struct tasks *)model)->machine->store;
        process->arg_set = CELL_NULL;
        args_add(store, &process->arg_set, store_intern(store, "is_kthread"), ARG_BOOL,
                 event_int(event, NOTICE_PROCESS_IS_KTHREAD));
    }
}

static void on_listed_thread(void *model, const struct kernel_event *event)
{
    struct threads *threads = ((struct tasks *)model)->threads;
    int64_t tid = event_int(event, NOTICE_THREAD_TID), pid = event_int(event, NOTICE_THREAD_TGID);
    uint32_t utid = pid > 0 ? threads_get_in_process(threads, tid, pid) : threads_get(threads, tid);
    threads_name(threads, utid, event_name(event, NOTICE_THREAD_NAME), NAME_LISTED);
}

static void on_saved_thread(void *model, const struct kernel_event *event)
{
    threads_recall(((struct tasks *)model)->threads, event_int(event, NOTICE_THREAD_TID),
                   event_int(event, NOTICE_THREAD_TGID), event_name(event, NOTICE_THREAD_NAME));
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {
        {&task_newtask, on_newtask},
        {&sched_process_fork, on_fork},
        {&task_rename, on_rename},
        {&sched_process_exec, on_exec},
        {&sched_process_exit, on_exit_begun},
        {&sched_process_free, on_free},
        {&notice_process, on_listed_process},
        {&notice_thread, on_listed_thread},
        {&notice_saved_thread, on_saved_thread},
    };
    *(struct tasks *)model = (struct tasks){machine, machine->threads};
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

const struct model_type task_model = {sizeof(struct tasks), start, .counts_once = true};
