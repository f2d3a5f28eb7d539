/* fenceline record: records a command, or the whole machine, and prints the report. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

enum {
    OPTION_OUTPUT,
    OPTION_DURATION,
    OPTION_RING,
    OPTION_EVENT,
    OPTION_NO_KERNEL,
    OPTION_NO_COUNTERS,
    OPTION_NO_VULKAN,
    OPTION_NO_REPORT,
    OPTION_RATE,
    OPTION_BUFFER,
    OPTION_ROOT,
    OPTION_LIST,
    OPTION_CONFIG,
    OPTION_COUNT
};

static const struct command_option options[OPTION_COUNT + 1] = {
    [OPTION_OUTPUT] = {"output", 'o', "FILE", "the Perfetto trace to write"},
    [OPTION_DURATION] = {"duration", 0, "T", "stop after T (10s, 500ms), and end the command"},
    [OPTION_RING] = {"ring", 0, "T", "keep only the last T"},
    [OPTION_EVENT] = {"event", 'e', "EVENT", "add a kernel event (SYSTEM:NAME, SYSTEM or NAME); may be repeated"},
    [OPTION_NO_KERNEL] = {"no-kernel", 0, NULL, "leave out the kernel's events"},
    [OPTION_NO_COUNTERS] = {"no-counters", 0, NULL, "leave out the GPUs' counters"},
    [OPTION_NO_VULKAN] = {"no-vulkan", 0, NULL, "do not time the command's Vulkan work"},
    [OPTION_NO_REPORT] = {"no-report", 0, NULL, "do not print the report afterwards"},
    [OPTION_RATE] = {"sample-hz", 0, "N", "sample the counters N times a second (default: 100)"},
    [OPTION_BUFFER] = {"buffer-kb", 0, "N", "give the kernel a buffer of N KiB for each CPU"},
    [OPTION_ROOT] = {"root", 0, "DIR", "look for GPUs and their counters in DIR/sys and DIR/proc"},
    [OPTION_LIST] = {"list", 0, NULL, "show what this machine can record, and what is missing"},
    [OPTION_CONFIG] = {"print-config", 0, "TOOL", "print the same set-up for perfetto or trace-cmd"},
};

/* For the signal handler. */
static int stop_fd = -1;
static volatile sig_atomic_t signal_for_command = SIGTERM;

static void on_stop_signal(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    int cause = errno;
    /* The terminal sends Ctrl-C to the command too, and many programs take a second one as "quit at once". */
    signal_for_command = number == SIGINT && info->si_code == SI_KERNEL ? 0 : number;
    eventfd_write(stop_fd, 1);
    errno = cause;
}

static void on_write_signal(int number)
{
    (void)number;
}

/*
 * Handlers, unlike ignored signals, do not pass to the command. What was ignored, as by nohup, stays so. A signal to
 * stop restarts no call, so that it ends the wait for a pipe's reader.
 */
static void handle_signals(bool is_recording)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        if (!is_recording)
            action = (struct sigaction){.sa_handler = SIG_DFL};
        else if (numbers[i] == SIGPIPE || numbers[i] == SIGXFSZ)
            action = (struct sigaction){.sa_handler = on_write_signal, .sa_flags = SA_RESTART};
        else
            action = (struct sigaction){.sa_sigaction = on_stop_signal, .sa_flags = SA_SIGINFO};
        sigaction(numbers[i], &action, NULL);
    }
}

static void print_warning(void *context, const char *message)
{
    (void)context;
    command_note("warning: %s", message);
}

static void print_offer(void *context, bool is_available, const char *what, const char *detail)
{
    (void)context;
    fputs(is_available ? "yes  " : "no   ", stdout);
    fenceline_write_text(stdout, what);
    if (detail && *detail) {
        fputs("\n       ", stdout);
        fenceline_write_text(stdout, detail);
    }
    putchar('\n');
}

static bool read_id(const char *variable, int64_t least, unsigned *id)
{
    const char *text = getenv(variable);
    int64_t number;
    if (!text || !command_parse_number(text, least, UINT32_MAX - 1, &number))
        return false;
    *id = (unsigned)number;
    return true;
}

static bool read_time(const struct invocation *invocation, int option, int64_t *ns)
{
    const char *text = invocation->values[option];
    if (!text || (fenceline_parse_duration(text, ns) && *ns > 0))
        return true;
    command_misused(invocation->command, "--%s takes a time above zero, such as 10s or 500ms, not '%s'",
                    options[option].name, text);
    return false;
}

static bool read_options(const struct invocation *invocation, struct fenceline_record_options *request,
                         const char **events)
{
    enum { MAX_BUFFER_KB = 1 << 20 };
    const char *const *values = invocation->values;
    *request = (struct fenceline_record_options){
        .size = sizeof(*request),
        .command = invocation->path_count ? invocation->paths : NULL,
        .no_kernel = values[OPTION_NO_KERNEL] != NULL,
        .no_counters = values[OPTION_NO_COUNTERS] != NULL,
        .no_vulkan = values[OPTION_NO_VULKAN] != NULL,
        .events = events,
        .root = values[OPTION_ROOT],
        .open_file_limit = invocation->open_file_limit,
        .on_warning = print_warning,
        .on_offer = print_offer,
    };
    for (size_t i = 0; i < invocation->given_count; i++) {
        if (invocation->given[i].option == OPTION_EVENT)
            events[request->event_count++] = invocation->given[i].value;
    }
    request->has_user =
        geteuid() == 0 && read_id("SUDO_UID", 1, &request->uid) && read_id("SUDO_GID", 0, &request->gid);
    if (request->no_kernel && request->event_count) {
        command_misused(invocation->command, "-e does not go with --no-kernel");
        return false;
    }
    return read_time(invocation, OPTION_DURATION, &request->duration_ns) &&
           read_time(invocation, OPTION_RING, &request->ring_ns) &&
           command_read_number(invocation, OPTION_RATE, 1, FENCELINE_MAX_SAMPLE_HZ, &request->sample_hz) &&
           command_read_number(invocation, OPTION_BUFFER, 4, MAX_BUFFER_KB, &request->buffer_kb);
}

/* Returns the status to exit with, which is the command's only if it ended by itself. */
static int end_command(struct fenceline_recording *recording, enum fenceline_record_end end, const char *name)
{
    enum { PATIENCE_MS = 3000 };
    int status = fenceline_record_end_command(recording, signal_for_command, PATIENCE_MS);
    if (status < 0)
        command_note("warning: %s has not ended, and is left running as process %d", name,
                     fenceline_record_pid(recording));
    if (end != FENCELINE_RECORD_COMMAND_ENDED || status == 0)
        return STATUS_DONE;
    if (WIFSIGNALED(status)) {
        command_note("%s was ended by signal %d (%s)", name, WTERMSIG(status), strsignal(WTERMSIG(status)));
        return 128 + WTERMSIG(status);
    }
    command_note("%s exited with status %d", name, WEXITSTATUS(status));
    return WEXITSTATUS(status);
}

/* With the user's groups, since only one of those may open the trace's folder. */
static bool become_user(uid_t uid, gid_t gid)
{
    const struct passwd *entry = getpwuid(uid);
    return (entry ? initgroups(entry->pw_name, gid) : setgroups(0, NULL)) == 0 && setgid(gid) == 0 && setuid(uid) == 0;
}

static enum status print_report(const struct invocation *invocation, const struct fenceline_record_options *request)
{
    const char *path = invocation->values[OPTION_OUTPUT];
    struct stat file;
    if (strcmp(path, "-") == 0 || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return STATUS_DONE;
    bool is_small = file.st_size < 1000000;
    command_note("wrote %s (%.1f %s)", path, (double)file.st_size / (is_small ? 1e3 : 1e6), is_small ? "kB" : "MB");
    if (invocation->values[OPTION_NO_REPORT])
        return STATUS_DONE;
    /* The user may have put something else at that path by now, so root does not read it. */
    if (request->has_user && !become_user(request->uid, request->gid))
        return command_fail("cannot become user %u: %s", request->uid, strerror(errno));
    struct invocation report = {.command = &report_command,
                                .paths = &path,
                                .path_count = 1,
                                .threads = invocation->threads,
                                .frame_marker = invocation->frame_marker};
    return report_command.run(&report);
}

static enum status record(const struct invocation *invocation, const struct fenceline_record_options *request)
{
    struct fenceline_error error;
    stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (stop_fd < 0)
        return command_fail("cannot wait for signals: %s", strerror(errno));
    handle_signals(true);
    /* While this is ignored, the kernel throws the command's exit status away. */
    signal(SIGCHLD, SIG_DFL);
    struct fenceline_recording *recording = fenceline_record_start(invocation->values[OPTION_OUTPUT], request, &error);
    if (!recording)
        return command_fail("%s", error.message);
    if (!request->command && !request->duration_ns)
        command_note("recording; Ctrl-C stops");
    enum fenceline_record_end end = fenceline_record_run(recording, stop_fd, &error);
    handle_signals(false);
    if (end == FENCELINE_RECORD_FAILED)
        command_fail("%s", error.message);
    int command_status = request->command ? end_command(recording, end, request->command[0]) : STATUS_DONE;
    fenceline_record_free(recording);
    enum status status = end == FENCELINE_RECORD_FAILED ? STATUS_FAILED : print_report(invocation, request);
    return status == STATUS_DONE ? (enum status)command_status : status;
}

static enum status print_config(const struct invocation *invocation, const struct fenceline_record_options *request)
{
    const char *name = invocation->values[OPTION_CONFIG];
    bool is_perfetto = strcmp(name, "perfetto") == 0;
    if (!is_perfetto && strcmp(name, "trace-cmd") != 0)
        return command_misused(invocation->command, "--print-config takes perfetto or trace-cmd, not '%s'", name);
    if (invocation->values[OPTION_LIST])
        return command_misused(invocation->command, "--list does not go with --print-config");
    struct fenceline_error error;
    bool done = fenceline_record_write_config(is_perfetto ? FENCELINE_TOOL_PERFETTO : FENCELINE_TOOL_TRACE_CMD,
                                              invocation->values[OPTION_OUTPUT], request, stdout, &error);
    return done ? STATUS_DONE : command_fail("%s", error.message);
}

static enum status run_record(const struct invocation *invocation)
{
    const char *events[MAX_GIVEN_OPTIONS];
    struct fenceline_record_options request;
    struct fenceline_error error;
    if (!read_options(invocation, &request, events))
        return STATUS_USAGE;
    if (invocation->values[OPTION_CONFIG])
        return print_config(invocation, &request);
    if (invocation->values[OPTION_LIST])
        return fenceline_record_list(&request, &error) ? STATUS_DONE : command_fail("%s", error.message);
    if (!invocation->values[OPTION_OUTPUT])
        return command_misused(invocation->command, "name the trace to write with -o");
    return record(invocation, &request);
}

const struct command record_command = {"record",  "record a command's GPU work, or the machine's, and print the report",
                                       options,   run_record,
                                       "-o FILE", .takes_command = true};
