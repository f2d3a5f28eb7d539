#include "record/offspring.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/proto/tags.h"
#include "record/proc_file.h"
#include "record/sink.h"
#include "record/system_packets.h"

/* The second half of a key in the maps. */
enum { KEY_PARENT, KEY_COMMAND_LINE, KEY_THREAD_NAME };

/* A name's value in the maps is its hash, with this bit if two looks in a row found it. */
enum { IS_SETTLED = 1, LOOKS_PER_SETTLED_NAME = 8 };
enum { STRANGER = 0, TEXT_BYTES = 4096 };

static struct str read_task_file(pid_t id, const char *name, char text[TEXT_BYTES])
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/%s", id, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : max_i64(read(fd, text, TEXT_BYTES - 1), 0);
    if (fd >= 0)
        close(fd);
    text[size] = '\0';
    return (struct str){text, (size_t)size};
}

/* The line is "pid (name) state ppid ...", and the name may hold anything. */
static pid_t read_parent(pid_t pid)
{
    char text[TEXT_BYTES];
    const char *after_name = strrchr(read_task_file(pid, "stat", text).data, ')');
    return after_name && strlen(after_name) > 4 ? (pid_t)strtol(after_name + 4, NULL, 10) : 0;
}

/* Its parent if it descends from the command, or else STRANGER. Only a new process costs a read. */
static uint32_t classify(struct offspring *offspring, pid_t pid, pid_t command)
{
    enum { MAX_NEW_GENERATIONS = 64 };
    uint32_t known = map_get(&offspring->before, (uint64_t)pid, KEY_PARENT);
    if (known != MAP_MISSING)
        return known;
    pid_t parent = read_parent(pid), ancestor = parent;
    for (int i = 0; pid != command && ancestor != command; i++, ancestor = read_parent(ancestor)) {
        known = map_get(&offspring->before, (uint64_t)ancestor, KEY_PARENT);
        if (known == STRANGER || ancestor <= 1 || i == MAX_NEW_GENERATIONS)
            return STRANGER;
        if (known != MAP_MISSING)
            break;
    }
    return (uint32_t)parent;
}

static bool is_news(struct offspring *offspring, pid_t id, unsigned key, struct str text)
{
    uint32_t hash = (uint32_t)hash_text(text) >> 2 << 1;
    bool is_same = map_get(&offspring->before, (uint64_t)id, key) >> 1 == hash >> 1;
    map_put(&offspring->now, (uint64_t)id, key, is_same ? hash | IS_SETTLED : hash);
    return text.size && !is_same;
}

static size_t begin_process(struct proto_writer *to, pid_t pid, pid_t parent, uid_t uid)
{
    size_t process = proto_begin(to, TREE_PROCESS);
    proto_put_int(to, TREE_PROCESS_PID, pid);
    proto_put_int(to, TREE_PROCESS_PPID, parent);
    proto_put_int(to, TREE_PROCESS_UID, (int32_t)uid);
    return process;
}

static void put_process(struct offspring *offspring, pid_t pid, pid_t parent, uid_t uid, struct proto_writer *to)
{
    char text[TEXT_BYTES];
    struct str words = read_task_file(pid, "cmdline", text);
    if (!is_news(offspring, pid, KEY_COMMAND_LINE, words))
        return;
    size_t process = begin_process(to, pid, parent, uid);
    while (words.size)
        proto_put_bytes(to, TREE_PROCESS_CMDLINE, str_split(&words, '\0'));
    proto_end(to, process);
}

static void put_thread(struct offspring *offspring, pid_t pid, pid_t tid, struct proto_writer *to)
{
    /* A game has hundreds of threads, and nearly all are named as they start. */
    uint32_t known = map_get(&offspring->before, (uint64_t)tid, KEY_THREAD_NAME);
    if (tid != pid && known != MAP_MISSING && known & IS_SETTLED &&
        (offspring->looks + (unsigned)tid) % LOOKS_PER_SETTLED_NAME) {
        map_put(&offspring->now, (uint64_t)tid, KEY_THREAD_NAME, known);
        return;
    }
    char file[32], text[TEXT_BYTES];
    snprintf(file, sizeof(file), "task/%d/comm", tid);
    struct str name = read_task_file(pid, file, text);
    if (!is_news(offspring, tid, KEY_THREAD_NAME, name))
        return;
    put_tree_thread(to, pid, tid, str_split(&name, '\n'));
}

static void put_member(struct offspring *offspring, pid_t pid, pid_t parent, struct proto_writer *to)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    size_t before = to->count;
    size_t packet = begin_recorder_packet(to, record_now()), tree = proto_begin(to, PACKET_PROCESS_TREE);
    put_process(offspring, pid, parent, status.st_uid, to);
    DIR *threads = opendir(path);
    for (pid_t tid; (tid = proc_next_id_or_close(threads));)
        put_thread(offspring, pid, tid, to);
    if (to->count == tree) {
        to->count = before;
        return;
    }
    proto_end(to, tree);
    proto_end(to, packet);
}

void offspring_put_command(pid_t pid, uid_t uid, const char *const *command, int64_t ts, struct proto_writer *to)
{
    size_t packet = begin_recorder_packet(to, ts), tree = proto_begin(to, PACKET_PROCESS_TREE);
    size_t process = begin_process(to, pid, getpid(), uid);
    for (; *command; command++)
        proto_put_bytes(to, TREE_PROCESS_CMDLINE, str_from(*command));
    proto_end(to, process);
    proto_end(to, tree);
    proto_end(to, packet);
}

void offspring_put_news(struct offspring *offspring, pid_t command, struct proto_writer *to)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (pid_t pid; (pid = proc_next_id_or_close(processes));) {
        uint32_t parent = classify(offspring, pid, command);
        map_put(&offspring->now, (uint64_t)pid, KEY_PARENT, parent);
        if (parent != STRANGER)
            put_member(offspring, pid, (pid_t)parent, to);
    }
    offspring->looks++;
    map_free(&offspring->before);
    offspring->before = offspring->now;
    offspring->now = (struct map){0};
}

void offspring_free(struct offspring *offspring)
{
    map_free(&offspring->before);
    map_free(&offspring->now);
}
