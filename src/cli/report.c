/* fenceline report: how busy each engine was, for whom, and how long jobs waited. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

enum { OPTION_FORMAT, OPTION_FROM, OPTION_TO, OPTION_PROCESS, OPTION_COUNT };

static const struct command_option options[OPTION_COUNT + 1] = {
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "text (the default) or json"},
    [OPTION_FROM] = {"from", 0, "T", "start at an offset (1.5s, 200ms) or a timestamp (@4394.25s)"},
    [OPTION_TO] = {"to", 0, "T", "end at an offset or a timestamp"},
    [OPTION_PROCESS] = {"process", 0, "NAME|PID", "count only this process's jobs and CPU time"},
};

static bool wants_colour(void)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static enum status print_report(const struct fenceline_trace *trace, const struct invocation *invocation, bool as_json)
{
    struct fenceline_error error;
    struct fenceline_report_options request = {sizeof(request), invocation->values[OPTION_FROM],
                                               invocation->values[OPTION_TO], invocation->values[OPTION_PROCESS]};
    if (!fenceline_check_range(trace, request.from, request.to, &error))
        return command_misused(invocation->command, "%s", error.message);
    struct fenceline_report *report = fenceline_report_new(trace, &request, &error);
    if (!report)
        return command_fail("%s", error.message);

    /* On a terminal the text itself shows the problems. */
    if (as_json || !isatty(STDOUT_FILENO))
        command_warn(trace);
    enum fenceline_report_format text = wants_colour() ? FENCELINE_REPORT_COLOUR_TEXT : FENCELINE_REPORT_TEXT;
    fenceline_report_write(report, stdout, as_json ? FENCELINE_REPORT_JSON : text);
    fenceline_report_free(report);
    return STATUS_DONE;
}

static enum status run_report(const struct invocation *invocation)
{
    const char *format = invocation->values[OPTION_FORMAT] ? invocation->values[OPTION_FORMAT] : "text";
    bool as_json = strcmp(format, "json") == 0;
    if (!as_json && strcmp(format, "text") != 0)
        return command_misused(invocation->command, "--format is text or json, not '%s'", format);
    struct fenceline_trace *trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    enum status status = print_report(trace, invocation, as_json);
    fenceline_close(trace);
    return status;
}

const struct command report_command = {"report", "say how busy each GPU engine was, for whom, and how long jobs waited",
                                       options, run_report};
