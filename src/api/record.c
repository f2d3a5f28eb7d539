/* Recording, for callers outside the library. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/trace.h"
#include "record/recording.h"
#include "record/tool_config.h"

struct fenceline_recording {
    struct recording recording;
};

struct record_call {
    struct record_plan plan;
    const char *path;
    struct fenceline_recording *handle;
    int stop_fd;
    enum recording_end end;
};

static void ignore_offer(void *context, bool is_available, const char *what, const char *detail)
{
    (void)context, (void)is_available, (void)what, (void)detail;
}

static void ignore_warning(void *context, const char *message)
{
    (void)context, (void)message;
}

static struct record_plan plan_of(const struct fenceline_record_options *theirs)
{
    struct fenceline_record_options options;
    api_copy_options(&options, sizeof(options), theirs);
    return (struct record_plan){
        .settings = {.root = options.root ? options.root : "",
                     .events = options.events,
                     .event_count = options.event_count,
                     .sample_hz = options.sample_hz ? options.sample_hz : FENCELINE_SAMPLE_HZ,
                     .buffer_kb = options.buffer_kb,
                     .uid = options.has_user ? options.uid : geteuid(),
                     .gid = options.has_user ? options.gid : getegid()},
        .notes = {options.context, options.on_offer ? options.on_offer : ignore_offer,
                  options.on_warning ? options.on_warning : ignore_warning},
        .leaves_out = {[PART_KERNEL] = options.no_kernel,
                       [PART_COUNTERS] = options.no_counters,
                       [PART_VULKAN] = options.no_vulkan},
        .duration_ns = options.duration_ns,
        .ring_ns = options.ring_ns,
        .command = options.command && options.command[0] ? options.command : NULL,
        .open_file_limit = options.open_file_limit,
    };
}

static bool check_plan(const struct record_plan *plan, struct error *error)
{
    const char *root = plan->settings.root;
    struct stat status;
    if (*root && stat(root, &status) != 0)
        return error_set(error, "%s: %s", root, strerror(errno));
    if (*root && !S_ISDIR(status.st_mode))
        return error_set(error, "%s: %s", root, strerror(ENOTDIR));
    if (plan->duration_ns < 0 || plan->ring_ns < 0)
        return error_set(error, "a recording's duration or ring cannot be negative");
    if (plan->settings.sample_hz > FENCELINE_MAX_SAMPLE_HZ)
        return error_set(error, "counters cannot be sampled at more than %d Hz", FENCELINE_MAX_SAMPLE_HZ);
    return true;
}

static bool list_sources(void *context, struct error *error)
{
    if (!check_plan(context, error))
        return false;
    recording_list(context);
    return true;
}

bool fenceline_record_list(const struct fenceline_record_options *options, struct fenceline_error *error)
{
    struct record_plan plan = plan_of(options);
    return api_call(list_sources, &plan, error);
}

struct config_call {
    struct record_plan plan;
    enum fenceline_record_tool tool;
    const char *path;
    FILE *out;
};

static bool write_config(void *context, struct error *error)
{
    const struct config_call *call = context;
    if (!check_plan(&call->plan, error))
        return false;
    return call->tool == FENCELINE_TOOL_PERFETTO ? write_perfetto_config(&call->plan, call->out, error)
                                                 : write_trace_cmd_line(&call->plan, call->path, call->out, error);
}

bool fenceline_record_write_config(enum fenceline_record_tool tool, const char *path,
                                   const struct fenceline_record_options *options, FILE *out,
                                   struct fenceline_error *error)
{
    return api_call(write_config, &(struct config_call){plan_of(options), tool, path, out}, error);
}

/* Many writers can share a device such as /dev/null. */
static bool is_open_as(int fd, const char *path)
{
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino && !S_ISCHR(named.st_mode);
}

static bool start(void *context, struct error *error)
{
    struct record_call *call = context;
    if (!check_plan(&call->plan, error))
        return false;
    if (call->plan.command && (strcmp(call->path, "-") == 0 || is_open_as(STDOUT_FILENO, call->path)))
        return error_set(error, "the trace cannot go to standard output, which the command writes to");
    if (is_open_as(STDERR_FILENO, call->path))
        return error_set(error, "the trace cannot go to standard error, which takes the messages");
    call->handle = NEW(struct fenceline_recording);
    call->handle->recording.plan = call->plan;
    return recording_start(&call->handle->recording, call->path, error);
}

struct fenceline_recording *fenceline_record_start(const char *path, const struct fenceline_record_options *options,
                                                   struct fenceline_error *error)
{
    struct record_call call = {plan_of(options), path};
    if (api_call(start, &call, error))
        return call.handle;
    if (call.handle) {
        recording_stop(&call.handle->recording, &(struct error){0});
        if (call.handle->recording.child.channel < 0)
            fenceline_record_end_command(call.handle, SIGTERM, 1000);
    }
    fenceline_record_free(call.handle);
    return NULL;
}

static bool run(void *context, struct error *error)
{
    struct record_call *call = context;
    call->end = recording_wait(&call->handle->recording, call->stop_fd);
    return recording_stop(&call->handle->recording, error);
}

enum fenceline_record_end fenceline_record_run(struct fenceline_recording *recording, int stop_fd,
                                               struct fenceline_error *error)
{
    struct record_call call = {.handle = recording, .stop_fd = stop_fd};
    if (!api_call(run, &call, error))
        return FENCELINE_RECORD_FAILED;
    return call.end == END_OF_COMMAND    ? FENCELINE_RECORD_COMMAND_ENDED
           : call.end == END_OF_DURATION ? FENCELINE_RECORD_TIME_UP
                                         : FENCELINE_RECORD_STOPPED;
}

int fenceline_record_end_command(struct fenceline_recording *recording, int signal, int patience_ms)
{
    struct child *child = &recording->recording.child;
    return child_end(child, signal, patience_ms) ? child->status : -1;
}

int fenceline_record_pid(const struct fenceline_recording *recording)
{
    return recording->recording.child.pid;
}

void fenceline_record_free(struct fenceline_recording *recording)
{
    if (!recording)
        return;
    recording_stop(&recording->recording, &(struct error){0});
    recording_free(&recording->recording);
    free(recording);
}
