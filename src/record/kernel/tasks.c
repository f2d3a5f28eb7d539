#include "record/kernel/tasks.h"

#include <stdio.h>
#include <sys/stat.h>

#include "format/dat/cursor.h"
#include "format/proto/tags.h"
#include "record/proc_file.h"
#include "record/system_packets.h"

/* The kernel gives the first pid namespace this fixed inode. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

enum { MAX_CMDLINE_BYTES = 4096, KTHREADD_PID = 2 };

bool tasks_can_be_listed(void)
{
    struct stat space;
    return stat("/proc/self/ns/pid", &space) != 0 || space.st_ino == FIRST_PID_NAMESPACE;
}

/* Unlike `status`, this file does not escape the name. It reuses the buffer of the command line. */
static struct str read_name(struct task_lister *lister, int32_t pid, int32_t tid)
{
    return dat_without_newline(proc_file_read(&lister->cmdline, "/proc/%d/task/%d/comm", pid, tid));
}

static void put_thread(struct task_lister *lister, int32_t pid, int32_t tid)
{
    struct str name = read_name(lister, pid, tid);
    if (name.size)
        put_tree_thread(&lister->tree, pid, tid, name);
}

static void put_process(struct task_lister *lister, int32_t pid, struct str status)
{
    struct proto_writer *tree = &lister->tree;
    uint64_t parent = dat_number_after(status, STR("\nPPid:\t"));
    size_t process = proto_begin(tree, TREE_PROCESS);
    proto_put_int(tree, TREE_PROCESS_PID, pid);
    proto_put_uint(tree, TREE_PROCESS_PPID, parent);
    proto_put_uint(tree, TREE_PROCESS_UID, dat_number_after(status, STR("\nUid:\t")));
    proto_put_uint(tree, TREE_PROCESS_IS_KTHREAD, pid == KTHREADD_PID || parent == KTHREADD_PID);

    struct str cmdline = proc_file_read(&lister->cmdline, "/proc/%d/cmdline", pid);
    cmdline.size = min_u64(cmdline.size, MAX_CMDLINE_BYTES);
    while (cmdline.size && cmdline.data[cmdline.size - 1] == '\0')
        cmdline.size--;
    if (cmdline.size == 0) {
        cmdline = read_name(lister, pid, pid);
        proto_put_uint(tree, TREE_PROCESS_CMDLINE_IS_COMM, cmdline.size > 0);
    }
    while (cmdline.size)
        proto_put_bytes(tree, TREE_PROCESS_CMDLINE, str_split(&cmdline, '\0'));
    proto_end(tree, process);
}

static void put_task(struct task_lister *lister, int32_t tid)
{
    struct str status = proc_file_read(&lister->status, "/proc/%d/status", tid);
    int32_t pid = (int32_t)dat_number_after(status, STR("\nTgid:\t"));
    if (pid == 0)
        return;
    if (pid == tid)
        put_process(lister, pid, status);
    put_thread(lister, pid, tid);
}

/* It lasts, since a task may outlive the stretch that --ring keeps. */
static void write_tree(struct task_lister *lister, int64_t ts)
{
    if (lister->tree.count == 0)
        return;
    struct proto_writer *writer = &lister->packet;
    size_t packet = proto_begin(writer, TRACE_PACKET);
    proto_put_int(writer, PACKET_TIMESTAMP, ts);
    proto_put_uint(writer, PACKET_SEQUENCE_ID, lister->sequence_id);
    proto_put_bytes(writer, PACKET_PROCESS_TREE, proto_written(&lister->tree));
    proto_end(writer, packet);
    sink_write(lister->sink, PACKET_LASTING, proto_written(writer));
    writer->count = lister->tree.count = 0;
}

void tasks_list_all(struct task_lister *lister)
{
    DIR *processes = opendir("/proc");
    for (int32_t pid; (pid = proc_next_id_or_close(processes));) {
        int64_t ts = record_now();
        put_task(lister, pid);
        char path[32];
        snprintf(path, sizeof(path), "/proc/%d/task", pid);
        DIR *threads = opendir(path);
        for (int32_t tid; (tid = proc_next_id_or_close(threads));) {
            if (tid != pid)
                put_thread(lister, pid, tid);
        }
        write_tree(lister, ts);
    }
}

void tasks_note(struct task_lister *lister, int32_t tid)
{
    if (map_get(&lister->is_noted, (uint32_t)tid, 0) != MAP_MISSING)
        return;
    map_put(&lister->is_noted, (uint32_t)tid, 0, 1);
    vector_push(&lister->noted, tid);
}

/* The time is taken first, so that each task that is found was alive then. */
void tasks_list_noted(struct task_lister *lister)
{
    int64_t ts = record_now();
    vector_each(tid, &lister->noted)
        put_task(lister, *tid);
    write_tree(lister, ts);
    lister->noted.count = 0;
    map_free(&lister->is_noted);
}

void tasks_free(struct task_lister *lister)
{
    vector_free(&lister->noted);
    map_free(&lister->is_noted);
    vector_free(&lister->tree);
    vector_free(&lister->packet);
    vector_free(&lister->status);
    vector_free(&lister->cmdline);
}
