/* fenceline view: serves the timeline until it is told to stop, or writes it as one file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "browser.h"
#include "command.h"
#include "stop_signal.h"

enum { OPTION_PORT, OPTION_NO_BROWSER, OPTION_QUERY_MEMORY, OPTION_HTML, OPTION_MAX_SIZE, OPTION_COUNT };
enum { MAX_MEGABYTES = 1000000 };

static const struct command_option options[OPTION_COUNT + 1] = {
    [OPTION_PORT] = {"port", 0, "N", "listen on this port of 127.0.0.1 (default: any that is free)"},
    [OPTION_NO_BROWSER] = {"no-browser", 0, NULL, "only print the address"},
    [OPTION_QUERY_MEMORY] = {"query-memory", 0, "MB", "stop a query that takes more memory (default: 2000)"},
    [OPTION_HTML] = {"html", 0, "OUT", "write one self-contained file, and serve nothing"},
    [OPTION_MAX_SIZE] = {"max-size", 0, "MB", "keep less detail in that file rather than pass this (default: 10)"},
};

static enum status announce_and_wait(const char *address, bool opens_browser)
{
    stop_signal_catch();
    if (puts(address) < 0 || fflush(stdout) != 0)
        return command_fail("cannot write the address: %s", strerror(errno));
    if (opens_browser && !browser_open(address))
        command_note("found no browser to start; open the address in yours");
    if (isatty(STDERR_FILENO))
        fputs("Serving the timeline. Ctrl-C stops it.\n", stderr);
    stop_signal_wait();
    return STATUS_DONE;
}

static enum status serve(const struct invocation *invocation)
{
    unsigned port = 0, memory = 0;
    if (!command_read_number(invocation, OPTION_PORT, 0, UINT16_MAX, &port) ||
        !command_read_number(invocation, OPTION_QUERY_MEMORY, 1, MAX_MEGABYTES, &memory))
        return STATUS_USAGE;
    struct fenceline_error error;
    if (!fenceline_check_view(&error))
        return command_fail("%s", error.message);
    struct fenceline_trace *trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    command_warn(trace);
    struct fenceline_view_options request = {sizeof(request), (uint16_t)port, (uint64_t)memory * MEGABYTE};
    struct fenceline_view *view = fenceline_view_start(trace, &request, &error);
    enum status status = view ? announce_and_wait(fenceline_view_address(view), !invocation->values[OPTION_NO_BROWSER])
                              : command_fail("%s", error.message);
    fenceline_view_stop(view);
    fenceline_close(trace);
    return status;
}

static void warn_of_left_out(void *context, const char *sentence)
{
    (void)context;
    command_note("warning: %s --max-size allows more.", sentence);
}

static enum status write_html(const struct invocation *invocation)
{
    const char *path = invocation->values[OPTION_HTML];
    unsigned size = 0;
    if (!command_read_number(invocation, OPTION_MAX_SIZE, 1, MAX_MEGABYTES, &size))
        return STATUS_USAGE;
    struct fenceline_error error;
    if (!fenceline_check_html(invocation->paths, invocation->path_count, path, &error))
        return command_fail("%s", error.message);
    command_survive_size_limit();
    struct fenceline_trace *trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    command_warn(trace);
    struct fenceline_html_options request = {sizeof(request), (uint64_t)size * MEGABYTE, warn_of_left_out};
    bool written = fenceline_write_html(trace, path, &request, &error);
    fenceline_close(trace);
    return written ? STATUS_DONE : command_fail("%s", error.message);
}

static enum status run_view(const struct invocation *invocation)
{
    const char *const *values = invocation->values;
    if (values[OPTION_HTML] && (values[OPTION_PORT] || values[OPTION_QUERY_MEMORY]))
        return command_misused(invocation->command, "--html starts no server, so it takes no --port or --query-memory");
    if (values[OPTION_MAX_SIZE] && !values[OPTION_HTML])
        return command_misused(invocation->command, "--max-size goes with --html");
    return values[OPTION_HTML] ? write_html(invocation) : serve(invocation);
}

const struct command view_command = {"view", "show the timeline in a browser, or write it as one HTML file", options,
                                     run_view};
