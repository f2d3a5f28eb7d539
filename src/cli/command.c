#include "command.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void say(const char *lead, const char *text)
{
    fputs(lead, stderr);
    fenceline_write_text(stderr, text);
}

__attribute__((format(printf, 1, 0))) static void say_formatted(const char *format, va_list arguments)
{
    char text[4096];
    vsnprintf(text, sizeof(text), format, arguments);
    say("fenceline: ", text);
}

void command_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

enum status command_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return STATUS_FAILED;
}

enum status command_misused(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(format, arguments);
    va_end(arguments);
    fprintf(stderr, " (see '%s%s%s--help')\n", command && command->is_program ? "" : "fenceline ",
            command ? command->name : "", command ? " " : "");
    return STATUS_USAGE;
}

bool command_parse_number(const char *text, int64_t least, int64_t most, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    return end > text && *end == '\0' && *number >= least && *number <= most;
}

bool command_read_number(const struct invocation *invocation, int option, int least, int most, unsigned *number)
{
    const char *text = invocation->values[option];
    int64_t parsed;
    if (!text)
        return true;
    if (command_parse_number(text, least, most, &parsed)) {
        *number = (unsigned)parsed;
        return true;
    }
    command_misused(invocation->command, "--%s takes a number from %d to %d, not '%s'",
                    invocation->command->options[option].name, least, most, text);
    return false;
}

enum fenceline_report_format command_text_format(void)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool in_colour =
        isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    return in_colour ? FENCELINE_REPORT_COLOUR_TEXT : FENCELINE_REPORT_TEXT;
}

bool command_read_format(const struct invocation *invocation, int option, enum fenceline_report_format *format)
{
    const char *name = invocation->values[option] ? invocation->values[option] : "text";
    *format = strcmp(name, "json") == 0 ? FENCELINE_REPORT_JSON : command_text_format();
    if (*format == FENCELINE_REPORT_JSON || strcmp(name, "text") == 0)
        return true;
    command_misused(invocation->command, "--format is text or json, not '%s'", name);
    return false;
}

enum status command_flush_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail("cannot write the output: %s", strerror(errno));
    return STATUS_DONE;
}

void command_survive_size_limit(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

int64_t command_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void command_warn(const struct fenceline_trace *trace)
{
    const char *warning;
    for (size_t i = 0; (warning = fenceline_warning(trace, i)); i++) {
        say("fenceline: warning: ", warning);
        fputc('\n', stderr);
    }
}

struct progress {
    int64_t next_ns;
    bool shown;
};

static bool show_progress(void *context, uint64_t bytes_done, uint64_t bytes_total)
{
    enum { INTERVAL_NS = 100 * 1000 * 1000 };
    struct progress *progress = context;
    if (command_now_ns() >= progress->next_ns) {
        fprintf(stderr, "\rLoading: %.0f of %.0f MB\033[K", (double)bytes_done / 1e6, (double)bytes_total / 1e6);
        *progress = (struct progress){command_now_ns() + INTERVAL_NS, true};
    }
    return true;
}

struct fenceline_open_options command_open_options(const struct invocation *invocation)
{
    return (struct fenceline_open_options){
        .size = sizeof(struct fenceline_open_options),
        .threads = invocation->threads,
        .allow_empty = invocation->allow_empty,
        .descriptors_path = invocation->descriptors_path,
        .path_options = invocation->path_options,
        .frame_marker = invocation->frame_marker,
    };
}

struct fenceline_trace *command_try_load(const struct invocation *invocation, struct fenceline_error *error)
{
    enum { QUIET_NS = 400 * 1000 * 1000 };
    struct progress progress = {command_now_ns() + QUIET_NS};
    struct fenceline_open_options options = command_open_options(invocation);
    options.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    options.progress_context = &progress;
    struct fenceline_trace *trace = fenceline_open(invocation->paths, invocation->path_count, &options, error);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    return trace;
}

struct fenceline_trace *command_load(const struct invocation *invocation)
{
    struct fenceline_error error;
    struct fenceline_trace *trace = command_try_load(invocation, &error);
    if (!trace)
        command_fail("%s", error.message);
    return trace;
}
