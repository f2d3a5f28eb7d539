#include "model/threads.h"

static void remember(struct threads *threads, int64_t tid, uint32_t utid)
{
    *threads_recent(threads, tid) = (struct recent_tid){tid, utid, threads->machine};
}

static void forget(struct threads *threads, int64_t tid)
{
    *threads_recent(threads, tid) = (struct recent_tid){0};
}

void threads_add_idle(struct threads *threads, struct store *store)
{
    threads_start(threads, 0, CELL_NULL);
    threads_adopt(threads, threads_idle(threads), 0);
    threads_name(threads, threads_idle(threads), store_intern(store, "swapper"), NAME_FIXED);
}

void threads_free(struct threads *threads)
{
    vector_free(&threads->threads);
    vector_free(&threads->processes);
    vector_free(&threads->thread_counts);
    vector_free(&threads->process_counts);
    map_free(&threads->by_tid);
    map_free(&threads->by_pid);
    map_free(&threads->by_pid_and_tid);
}

uint32_t threads_find(const struct threads *threads, int64_t tid)
{
    return map_get(&threads->by_tid, (uint64_t)tid, threads->machine);
}

static uint32_t add_thread(struct threads *threads, int64_t tid, int64_t ts)
{
    uint32_t utid = (uint32_t)threads->threads.count;
    vector_push(&threads->threads, {.tid = tid,
                                    .start_ts = ts,
                                    .end_ts = CELL_NULL,
                                    .exit_ts = CELL_NULL,
                                    .machine = threads->machine,
                                    .slot = (*vector_at(&threads->thread_counts, threads->machine))++,
                                    .upid = NO_ID,
                                    .predecessor = threads_find(threads, tid),
                                    .cloner = NO_ID});
    threads->reuses_tids |= ts != CELL_NULL && vector_last(&threads->threads)->predecessor != NO_ID;
    /* A program may count its threads from 0, but to the kernel that tid stays the idle thread's. */
    if (tid == 0 && utid != threads_idle(threads))
        return utid;
    map_put(&threads->by_tid, (uint64_t)tid, threads->machine, utid);
    remember(threads, tid, utid);
    return utid;
}

uint32_t threads_start(struct threads *threads, int64_t tid, int64_t ts)
{
    /* Every CPU that comes up forks an idle thread. */
    return tid == 0 && threads->threads.count > threads_idle(threads) ? threads_idle(threads)
                                                                      : add_thread(threads, tid, ts);
}

static bool process_lives(const struct threads *threads, uint32_t upid)
{
    const struct process *process = &threads->processes.items[upid];
    return process->end_ts == CELL_NULL && map_get(&threads->by_pid, (uint64_t)process->pid, threads->machine) == upid;
}

uint32_t threads_get_uncached(struct threads *threads, int64_t tid)
{
    uint32_t utid = threads_find(threads, tid);
    if (utid == NO_ID || threads->threads.items[utid].end_ts != CELL_NULL)
        return threads_start(threads, tid, CELL_NULL);
    remember(threads, tid, utid);
    return utid;
}

/* The living thread with this tid, unless it is known to be in another process than `upid`. */
static uint32_t join(struct threads *threads, int64_t tid, uint32_t upid)
{
    uint32_t utid = threads_get(threads, tid), old = threads_upid(threads, utid);
    if (old != NO_ID && old != upid)
        utid = threads_start(threads, tid, CELL_NULL);
    if (threads_upid(threads, utid) == NO_ID)
        threads->threads.items[utid].upid = upid;
    return utid;
}

static uint32_t add_process(struct threads *threads, int64_t pid, int64_t ts, uint32_t parent_utid)
{
    uint32_t upid = (uint32_t)threads->processes.count;
    vector_push(&threads->processes, {.pid = pid,
                                      .start_ts = ts,
                                      .end_ts = CELL_NULL,
                                      .uid = CELL_NULL,
                                      .machine = threads->machine,
                                      .slot = (*vector_at(&threads->process_counts, threads->machine))++,
                                      .parent_upid = NO_ID,
                                      .parent_utid = parent_utid,
                                      .predecessor = map_get(&threads->by_pid, (uint64_t)pid, threads->machine)});
    map_put(&threads->by_pid, (uint64_t)pid, threads->machine, upid);
    return upid;
}

static uint32_t add_with_main_thread(struct threads *threads, int64_t pid, int64_t ts, uint32_t parent_utid)
{
    uint32_t upid = add_process(threads, pid, ts, parent_utid);
    join(threads, pid, upid);
    return upid;
}

uint32_t threads_get_process(struct threads *threads, int64_t pid)
{
    uint32_t upid = map_get(&threads->by_pid, (uint64_t)pid, threads->machine);
    return upid != MAP_MISSING && process_lives(threads, upid) ? upid
                                                               : add_with_main_thread(threads, pid, CELL_NULL, NO_ID);
}

uint32_t threads_get_in_process(struct threads *threads, int64_t tid, int64_t pid)
{
    return join(threads, tid, threads_get_process(threads, pid));
}

void threads_adopt(struct threads *threads, uint32_t utid, int64_t pid)
{
    if (threads_upid(threads, utid) != NO_ID)
        return;
    uint32_t upid = threads_get_process(threads, pid);
    threads->threads.items[utid].upid = upid;
}

uint32_t threads_start_process(struct threads *threads, int64_t pid, int64_t ts, uint32_t parent_utid)
{
    uint32_t utid = threads_start(threads, pid, ts);
    if (utid != threads_idle(threads))
        add_with_main_thread(threads, pid, ts, parent_utid);
    return utid;
}

void threads_end(struct threads *threads, int64_t tid, int64_t ts)
{
    uint32_t utid = threads_find(threads, tid);
    if (utid == NO_ID || utid == threads_idle(threads) || threads->threads.items[utid].end_ts != CELL_NULL)
        return;
    struct thread *thread = &threads->threads.items[utid];
    thread->end_ts = ts;
    forget(threads, tid);
    if (thread->upid != NO_ID && threads->processes.items[thread->upid].pid == tid &&
        process_lives(threads, thread->upid))
        threads->processes.items[thread->upid].end_ts = ts;
}

/* How many earlier holders of a number are looked at, so that a look-up takes constant time. */
enum { MAX_PREDECESSORS = 64 };

uint32_t threads_process_at(struct threads *threads, int64_t pid, int64_t ts)
{
    uint32_t upid = map_get(&threads->by_pid, (uint64_t)pid, threads->machine);
    if (upid == MAP_MISSING)
        return add_with_main_thread(threads, pid, CELL_NULL, NO_ID);
    const struct process *all = threads->processes.items;
    for (int step = 0; step < MAX_PREDECESSORS && all[upid].predecessor != NO_ID; step++) {
        if (ts >= max_i64(all[upid].start_ts, all[all[upid].predecessor].end_ts))
            break;
        upid = all[upid].predecessor;
    }
    return upid;
}

uint32_t threads_thread_at(struct threads *threads, int64_t pid, int64_t tid, int64_t ts)
{
    uint32_t upid = pid == NO_PID ? NO_ID : threads_process_at(threads, pid, ts);
    uint64_t owner = upid == NO_ID ? (uint64_t)threads->machine << 32 | NO_ID : upid;
    uint32_t found = map_get(&threads->by_pid_and_tid, owner, (uint64_t)tid);
    if (found != MAP_MISSING)
        return found;

    const struct thread *all = threads->threads.items;
    uint32_t utid = threads_find(threads, tid);
    for (int step = 0; step < MAX_PREDECESSORS && utid != NO_ID; step++, utid = all[utid].predecessor) {
        bool may_be_in_process = upid == NO_ID || all[utid].upid == upid || all[utid].upid == NO_ID;
        if (!may_be_in_process || (found != NO_ID && ts >= max_i64(all[found].start_ts, all[utid].end_ts)))
            continue;
        found = utid;
    }
    if (found == NO_ID) {
        found = add_thread(threads, tid, CELL_NULL);
        map_put(&threads->by_pid_and_tid, owner, (uint64_t)tid, found);
    }
    if (threads_upid(threads, found) == NO_ID)
        threads->threads.items[found].upid = upid;
    return found;
}

void threads_recall(struct threads *threads, int64_t tid, int64_t pid, string_id name)
{
    uint32_t utid = threads_find(threads, tid);
    if (utid == NO_ID)
        return;
    threads_name(threads, utid, name, NAME_RECALLED);
    if (pid <= 0 || threads_upid(threads, utid) != NO_ID)
        return;

    /* The process may be over by now, and must not be made a second time. */
    uint32_t main_utid = threads_find(threads, pid);
    if (main_utid != NO_ID && threads->threads.items[main_utid].end_ts != CELL_NULL) {
        struct thread *main_thread = &threads->threads.items[main_utid];
        int64_t end_ts = main_thread->end_ts;
        main_thread->end_ts = CELL_NULL;
        if (main_thread->upid == NO_ID)
            add_with_main_thread(threads, pid, CELL_NULL, NO_ID);
        threads->threads.items[utid].upid = threads_upid(threads, main_utid);
        threads_end(threads, pid, end_ts);
    } else {
        threads_adopt(threads, utid, pid);
    }
}

/* A thread and the one that cloned it share a process. Cloners come first, so a pass each way tells everyone. */
static void share_processes(struct threads *threads)
{
    struct thread *all = threads->threads.items;
    for (size_t utid = threads->threads.count; utid-- > 0;) {
        if (all[utid].cloner != NO_ID && all[all[utid].cloner].upid == NO_ID)
            all[all[utid].cloner].upid = all[utid].upid;
    }
    vector_each(thread, &threads->threads) {
        if (thread->cloner != NO_ID && thread->upid == NO_ID)
            thread->upid = all[thread->cloner].upid;
    }
}

void threads_settle(struct threads *threads)
{
    share_processes(threads);
    vector_each(thread, &threads->threads) {
        if (thread->end_ts == CELL_NULL)
            thread->end_ts = thread->exit_ts;
        struct process *process = thread->upid == NO_ID ? NULL : &threads->processes.items[thread->upid];
        if (process && process->name == STRING_NONE && process->pid == thread->tid && thread->tid != 0)
            process->name = thread->name;
    }
    vector_each(process, &threads->processes) {
        if (process->parent_upid == NO_ID && process->parent_utid != NO_ID)
            process->parent_upid = threads_upid(threads, process->parent_utid);
    }
}

static void write_process(const struct process *process, struct row row)
{
    enum { UIDS_PER_ANDROID_USER = 100000 };
    row_set(row, PROCESS_PID, process->pid);
    row_set(row, PROCESS_NAME, process->name);
    row_set(row, PROCESS_START_TS, process->start_ts);
    row_set(row, PROCESS_END_TS, process->end_ts);
    row_set(row, PROCESS_PARENT_UPID, cell_from_id(process->parent_upid));
    row_set(row, PROCESS_ARG_SET_ID, process->arg_set ? process->arg_set : CELL_NULL);
    row_set(row, PROCESS_CMDLINE, process->cmdline);
    if (process->uid != CELL_NULL) {
        row_set(row, PROCESS_UID, process->uid);
        row_set(row, PROCESS_ANDROID_APPID, process->uid % UIDS_PER_ANDROID_USER);
        row_set(row, PROCESS_ANDROID_USER_ID, process->uid / UIDS_PER_ANDROID_USER);
    }
}

void threads_write(const struct threads *threads, struct store *store)
{
    vector_each(process, &threads->processes) {
        struct row row = table_append(&store->tables[TABLE_PROCESS]);
        write_process(process, row);
        row_set(row, PROCESS_MACHINE_ID, process->machine);
    }
    vector_each(thread, &threads->threads) {
        struct row row = table_append(&store->tables[TABLE_THREAD]);
        row_set(row, THREAD_TID, thread->tid);
        row_set(row, THREAD_NAME, thread->name);
        row_set(row, THREAD_START_TS, thread->start_ts);
        row_set(row, THREAD_END_TS, thread->end_ts);
        row_set(row, THREAD_UPID, cell_from_id(thread->upid));
        if (thread->upid != NO_ID)
            row_set(row, THREAD_IS_MAIN_THREAD, threads->processes.items[thread->upid].pid == thread->tid);
        row_set(row, THREAD_ARG_SET_ID, thread->arg_set ? thread->arg_set : CELL_NULL);
        row_set(row, THREAD_IS_IDLE, store_is_idle(store, row.id));
        row_set(row, THREAD_MACHINE_ID, thread->machine);
    }
}
