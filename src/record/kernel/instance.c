#include "record/kernel/instance.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <tracefs.h>
#include <unistd.h>

#include "format/dat/container.h"
#include "record/sink.h"

/* Then a pid and a time, for pids repeat across containers. */
#define NAME_PREFIX "fenceline-record-"

enum { DEFAULT_BUFFER_KB = 8 << 10, LEAST_DEFAULT_BUFFER_KB = 1 << 10, DEFAULT_TOTAL_KB = 128 << 10 };

static char *find_mount(void)
{
    FILE *mounts = setmntent("/proc/mounts", "re");
    if (!mounts)
        return NULL;
    char line[4096], *folder = NULL;
    for (struct mntent entry; !folder && getmntent_r(mounts, &entry, line, sizeof(line));) {
        if (strcmp(entry.mnt_type, "tracefs") == 0)
            folder = memory_copy_text(str_from(entry.mnt_dir));
    }
    endmntent(mounts);
    return folder;
}

/* libtracefs would mount it for good. This mount is attached nowhere, and ends with the process however that ends. */
static bool mount_privately(struct tracing *tracing, struct error *error)
{
    int context = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        tracing->mount_fd = fsmount(context, FSMOUNT_CLOEXEC, 0);
    int cause = errno;
    if (context >= 0)
        close(context);
    if (tracing->mount_fd >= 0) {
        tracing->folder = memory_format("/proc/self/fd/%d", tracing->mount_fd);
        return true;
    }
    if (cause == ENODEV)
        return error_set(error, "this kernel has no tracefs; it needs CONFIG_FTRACE and CONFIG_EVENT_TRACING");
    if (cause == EPERM && geteuid() != 0)
        return error_set(error, "no permission to mount tracefs; run with sudo");
    return error_set(error, "cannot mount tracefs (%s); try `mount -t tracefs nodev /sys/kernel/tracing`",
                     strerror(cause));
}

bool tracing_open(struct tracing *tracing, struct error *error)
{
    *tracing = (struct tracing){.is_open = true, .mount_fd = -1, .holder_fd = -1, .long_size = sizeof(long)};
    tracing->folder = find_mount();
    if (!tracing->folder && !mount_privately(tracing, error))
        return false;
    char *instances = memory_format("%s/instances", tracing->folder);
    int cause = faccessat(AT_FDCWD, instances, W_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
    free(instances);
    if (cause == EACCES)
        return error_set(error, "no permission for %s; run with sudo", tracing->folder);
    if (cause)
        return error_set(error, "cannot use %s/instances: %s", tracing->folder, strerror(cause));
    tracefs_set_tracing_dir(tracing->folder);
    tracing->top = tracefs_instance_alloc(tracing->folder, NULL);
    return tracing->top || error_set(error, "cannot use %s: %s", tracing->folder, strerror(errno));
}

static bool is_our_name(const char *name)
{
    int end = 0;
    (void)sscanf(name, NAME_PREFIX "%*[0-9]-%*[0-9]%n", &end);
    return end && !name[end];
}

/* The kernel refuses to remove an instance with a file open, as that of a live run has. */
static void remove_stale(DIR *instances)
{
    for (const struct dirent *entry; (entry = readdir(instances));) {
        if (is_our_name(entry->d_name))
            unlinkat(dirfd(instances), entry->d_name, AT_REMOVEDIR);
    }
}

/* Gives up after two seconds, since the holder may be suspended. */
static bool lock(DIR *instances)
{
    for (int tries = 0; tries < 200; tries++) {
        if (flock(dirfd(instances), LOCK_EX | LOCK_NB) == 0)
            return true;
        usleep(10000);
    }
    return false;
}

/* The lock keeps another run from taking our instance for a stale one before we hold it. */
static bool create(struct tracing *tracing, struct error *error)
{
    char text[PATH_MAX];
    snprintf(text, sizeof(text), "%s/instances", tracing->folder);
    DIR *instances = opendir(text);
    if (instances && lock(instances))
        remove_stale(instances);
    snprintf(text, sizeof(text), NAME_PREFIX "%d-%" PRId64, getpid(), record_now());
    tracing->instance = tracefs_instance_create(text);
    if (tracing->instance)
        tracing->holder_fd = tracefs_instance_file_open(tracing->instance, "free_buffer", O_WRONLY | O_CLOEXEC);
    int cause = errno;
    if (instances)
        closedir(instances);
    return tracing->holder_fd >= 0 || error_set(error, "cannot make a tracing instance: %s%s", strerror(cause),
                                                cause == EACCES ? "; run with sudo" : "");
}

/*
 * An instance inherits the top level's options. A kernel that lacks one of these does without. We need neither
 * record-cmd nor record-tgid, but clearing them here would clear them for every tool.
 */
static void set_options(struct tracefs_instance *instance)
{
    static const char *const options[] = {
        "disable_on_free", /* so that when a kill closes free_buffer, tracing stops and the memory is given back */
        "overwrite",       /* only then do pages say where events were lost */
        "markers",         "copy_trace_marker", "nostacktrace", "nouserstacktrace",
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        tracefs_instance_file_write(instance, "trace_options", options[i]);
}

static bool read_page_layout(struct tracing *tracing, struct error *error)
{
    char *text = tracefs_instance_file_read(tracing->instance, "events/header_page", NULL);
    struct str header = str_from(text ? text : ""), data = dat_after(header, STR(" data;"));
    tracing->long_size = (unsigned)dat_number_after(dat_after(header, STR(" commit;")), STR("size:"));
    tracing->page_size = dat_number_after(data, STR("offset:")) + dat_number_after(data, STR("size:"));
    free(text);
    return (dat_is_page_size(tracing->page_size) && (tracing->long_size == 4 || tracing->long_size == 8)) ||
           error_set(error, "this kernel's events/header_page is not understood");
}

/* There is a folder for every possible CPU. An offline one fails to be read until it comes online. */
static bool open_pipes(struct tracing *tracing, struct error *error)
{
    char *path = tracefs_instance_get_file(tracing->instance, "per_cpu");
    DIR *cpus = path ? opendir(path) : NULL;
    int cause = cpus ? 0 : errno;
    tracefs_put_tracing_file(path);
    for (const struct dirent *entry; cpus && !cause && (entry = readdir(cpus));) {
        struct str name = str_from(entry->d_name);
        if (!str_starts_with(name, STR("cpu")))
            continue;
        unsigned cpu = (unsigned)dat_number_after(name, STR("cpu"));
        char file[64];
        snprintf(file, sizeof(file), "per_cpu/cpu%u/trace_pipe_raw", cpu);
        int fd = tracefs_instance_file_open(tracing->instance, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0)
            vector_push(&tracing->pipes, {cpu, fd});
        else if (errno != ENODEV)
            cause = errno;
    }
    if (cpus)
        closedir(cpus);
    return !cause || error_set(error, "cannot open the kernel's buffers: %s", strerror(cause));
}

bool tracing_make_instance(struct tracing *tracing, struct error *error)
{
    if (!create(tracing, error))
        return false;
    tracefs_instance_file_write(tracing->instance, "tracing_on", "0");
    set_options(tracing->instance);
    if (tracefs_instance_file_write(tracing->instance, "trace_clock", "boot") < 0)
        return error_set(error, "this kernel cannot trace on the boot clock; that needs Linux 4.10");
    return read_page_layout(tracing, error) && open_pipes(tracing, error);
}

bool tracing_set_buffer(struct tracing *tracing, unsigned buffer_kb, struct error *error)
{
    uint64_t share_kb = DEFAULT_TOTAL_KB / (uint64_t)max_i64(sysconf(_SC_NPROCESSORS_ONLN), 1);
    tracing->buffer_kb = buffer_kb ? buffer_kb : min_u64(max_u64(share_kb, LEAST_DEFAULT_BUFFER_KB), DEFAULT_BUFFER_KB);
    return tracefs_instance_set_buffer_size(tracing->instance, tracing->buffer_kb, -1) == 0 ||
           error_set(error, "the kernel refuses a buffer of %zu KiB for each CPU; give a smaller --buffer-kb",
                     tracing->buffer_kb);
}

struct buffer_stats buffer_stats_read(struct tracefs_instance *instance, unsigned cpu)
{
    char file[64];
    snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
    char *text = tracefs_instance_file_read(instance, file, NULL);
    struct str stats = str_from(text ? text : "");
    struct buffer_stats counts = {
        dat_number_after(stats, STR("entries: ")), dat_number_after(stats, STR("\nread events: ")),
        dat_number_after(stats, STR("\noverrun: ")), dat_number_after(stats, STR("\ncommit overrun: ")),
        dat_number_after(stats, STR("\ndropped events: "))};
    free(text);
    return counts;
}

bool tracing_close(struct tracing *tracing, struct error *error)
{
    if (!tracing->is_open)
        return true;
    vector_each(pipe, &tracing->pipes)
        close(pipe->fd);
    vector_free(&tracing->pipes);
    if (tracing->holder_fd >= 0)
        close(tracing->holder_fd);
    bool is_gone = !tracing->instance || tracefs_instance_destroy(tracing->instance) == 0 || errno == ENOENT ||
                   error_set(error, "cannot remove the tracing instance %s (%s); the next recording will",
                             tracefs_instance_get_name(tracing->instance), strerror(errno));
    tracefs_instance_free(tracing->instance);
    tracefs_instance_free(tracing->top);
    tracefs_set_tracing_dir(NULL);
    if (tracing->mount_fd >= 0)
        close(tracing->mount_fd);
    free(tracing->folder);
    *tracing = (struct tracing){0};
    return is_gone;
}
