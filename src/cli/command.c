#include "command.h"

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

bool command_read_number(const struct invocation *invocation, int option, long least, long most, long *number)
{
    const char *text = invocation->values[option];
    if (!text)
        return true;
    char *end;
    *number = strtol(text, &end, 10);
    if (end > text && *end == '\0' && *number >= least && *number <= most)
        return true;
    command_misused(invocation->command, "--%s takes a number from %ld to %ld, not '%s'",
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

void command_warn(const struct fenceline_trace *trace)
{
    const char *warning;
    for (size_t i = 0; (warning = fenceline_warning(trace, i)); i++) {
        say("fenceline: warning: ", warning);
        fputc('\n', stderr);
    }
}

struct progress {
    int64_t next_ms;
    bool shown;
};

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool show_progress(void *context, uint64_t bytes_done, uint64_t bytes_total)
{
    enum { INTERVAL_MS = 100 };
    struct progress *progress = context;
    if (now_ms() >= progress->next_ms) {
        fprintf(stderr, "\rLoading: %.0f of %.0f MB\033[K", (double)bytes_done / 1e6, (double)bytes_total / 1e6);
        *progress = (struct progress){now_ms() + INTERVAL_MS, true};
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
    enum { QUIET_MS = 400 };
    struct progress progress = {now_ms() + QUIET_MS};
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
