#include "record/counters/holders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "record/proc_file.h"

/* Programs mostly open the GPU as they start, so a process is searched again after a quarter of its age. */
#define LISTING_NS (NS_PER_SECOND / 5)
#define LONGEST_PAUSE_NS (20 * NS_PER_SECOND)

/* Goes by the link, since reading fdinfo may wake the GPU. */
static const struct device *device_behind(const struct devices *devices, int folder, const char *fd_name)
{
    char target[64];
    ssize_t size = readlinkat(folder, fd_name, target, sizeof(target) - 1);
    target[max_i64(size, 0)] = '\0';
    if (!str_starts_with(str_from(target), STR("/dev/dri/")))
        return NULL;
    vector_each(device, &devices->all) {
        for (const char **node = device->nodes; *node; node++) {
            if (strcmp(last_part(*node), last_part(target)) == 0)
                return device;
        }
    }
    return NULL;
}

static void search(struct holders *holders, int32_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "%d/fd", pid);
    int folder = openat(dirfd(holders->proc), path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        holders->refusals += errno == EACCES;
        return;
    }
    DIR *entries = fdopendir(folder);
    if (!entries) {
        close(folder);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const struct device *device = device_behind(holders->devices, folder, entry->d_name);
        if (device)
            vector_push(&holders->found, {pid, (int32_t)strtol(entry->d_name, NULL, 10), device->id});
    }
    closedir(entries);
}

static void forget_ended(struct holders *holders)
{
    for (size_t i = holders->processes.count; i-- > 0;) {
        struct watched_process *process = &holders->processes.items[i];
        if (process->seen_ts == holders->listed_ts)
            continue;
        map_remove(&holders->process_by_pid, (uint64_t)process->pid, 0);
        *process = holders->processes.items[--holders->processes.count];
        if (i < holders->processes.count)
            map_put(&holders->process_by_pid, (uint64_t)process->pid, 0, (uint32_t)i);
    }
}

static void list_processes(struct holders *holders, int64_t ts)
{
    bool is_first = holders->listed_ts == 0;
    holders->listed_ts = ts;
    rewinddir(holders->proc);
    for (int32_t pid; (pid = proc_next_id(holders->proc));) {
        uint32_t at = map_get(&holders->process_by_pid, (uint64_t)pid, 0);
        if (at == MAP_MISSING) {
            at = (uint32_t)holders->processes.count;
            /* Those that ran before get different ages, so that their searches do not all fall due at once. */
            int64_t age = is_first ? (int64_t)(hash_pair((uint64_t)pid, 0) % (4 * LONGEST_PAUSE_NS)) : 0;
            vector_push(&holders->processes, {pid, .found_ts = ts - age - (is_first ? LONGEST_PAUSE_NS : 0)});
            map_put(&holders->process_by_pid, (uint64_t)pid, 0, at);
        }
        holders->processes.items[at].seen_ts = ts;
    }
    forget_ended(holders);
}

void holders_update(struct holders *holders, int64_t ts)
{
    holders->found.count = 0;
    if (!holders->proc)
        return;
    if (holders->listed_ts == 0 || ts - holders->listed_ts >= LISTING_NS)
        list_processes(holders, ts);
    vector_each(process, &holders->processes) {
        if (process->search_ts > ts)
            continue;
        search(holders, process->pid);
        process->search_ts = ts + min_i64(max_i64((ts - process->found_ts) / 4, LISTING_NS), LONGEST_PAUSE_NS);
    }
}

void holders_hurry(struct holders *holders, int32_t pid)
{
    uint32_t at = map_get(&holders->process_by_pid, (uint64_t)pid, 0);
    if (at != MAP_MISSING)
        holders->processes.items[at].search_ts = 0;
}

bool holders_has_process(const struct holders *holders, int32_t pid)
{
    return map_get(&holders->process_by_pid, (uint64_t)pid, 0) != MAP_MISSING;
}

void holders_free(struct holders *holders)
{
    if (holders->proc)
        closedir(holders->proc);
    vector_free(&holders->processes);
    vector_free(&holders->found);
    map_free(&holders->process_by_pid);
}
