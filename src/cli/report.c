/* fenceline report: how busy each engine was, for whom, and how long jobs waited. */
#include <string.h>
#include <unistd.h>

#include "command.h"

/* Those from OPTION_SPLIT on are trace.pl's own, and it has none of the others. */
enum {
    OPTION_FORMAT,
    OPTION_FROM,
    OPTION_TO,
    OPTION_PROCESS,
    OPTION_SPLIT,
    OPTION_IGNORE,
    OPTION_DELAYS,
    OPTION_COUNT
};

static const struct command_option options[OPTION_COUNT + 1] = {
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "text (the default), json, or trace.pl for that script's i915 lines"},
    [OPTION_FROM] = {"from", 0, "T", "start at an offset (1.5s, 200ms) or a timestamp (@4394.25s)"},
    [OPTION_TO] = {"to", 0, "T", "end at an offset or a timestamp"},
    [OPTION_PROCESS] = {"process", 0, "NAME|PID", "count only this process's jobs and CPU time"},
    [OPTION_SPLIT] = {"split-requests", 's', NULL, "trace.pl: split requests that were submitted together"},
    [OPTION_IGNORE] = {"ignore-ring", 'i', "RING", "trace.pl: leave out an engine, such as 2:0; may be repeated"},
    [OPTION_DELAYS] = {"avg-delay-stats", 0, NULL, "trace.pl: add the mean submit, execute and context-save delays"},
};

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
    fenceline_report_write(report, stdout, as_json ? FENCELINE_REPORT_JSON : command_text_format());
    fenceline_report_free(report);
    return STATUS_DONE;
}

static enum status print_trace_pl(const struct fenceline_trace *trace, const struct invocation *invocation)
{
    const char *rings[MAX_GIVEN_OPTIONS];
    struct fenceline_trace_pl_options request = {sizeof(request), invocation->values[OPTION_SPLIT] != NULL,
                                                 invocation->values[OPTION_DELAYS] != NULL, rings};
    for (size_t i = 0; i < invocation->given_count; i++) {
        if (invocation->given[i].option == OPTION_IGNORE)
            rings[request.ignored_ring_count++] = invocation->given[i].value;
    }
    command_warn(trace);
    struct fenceline_error error;
    return fenceline_write_trace_pl(trace, &request, stdout, &error) ? STATUS_DONE : command_fail("%s", error.message);
}

/* As "2:0", or "2" in old kernels. */
static bool is_ring(const char *text)
{
    size_t class = strspn(text, "0123456789");
    size_t instance = text[class] == ':' ? strspn(text + class + 1, "0123456789") : 0;
    return class && text[class + (instance ? instance + 1 : 0)] == '\0';
}

static enum status check_options(const struct invocation *invocation, bool as_trace_pl)
{
    for (size_t i = 0; i < invocation->given_count; i++) {
        const struct given_option *given = &invocation->given[i];
        if (given->option != OPTION_FORMAT && (given->option >= OPTION_SPLIT) != as_trace_pl)
            return command_misused(invocation->command, "--%s %s --format trace.pl", options[given->option].name,
                                   as_trace_pl ? "does not go with" : "needs");
        if (given->option == OPTION_IGNORE && !is_ring(given->value))
            return command_misused(invocation->command, "--ignore-ring takes CLASS:INSTANCE, such as 2:0, not '%s'",
                                   given->value);
    }
    return STATUS_DONE;
}

static enum status run_report(const struct invocation *invocation)
{
    const char *format = invocation->values[OPTION_FORMAT] ? invocation->values[OPTION_FORMAT] : "text";
    bool as_json = strcmp(format, "json") == 0, as_trace_pl = strcmp(format, "trace.pl") == 0;
    if (!as_json && !as_trace_pl && strcmp(format, "text") != 0)
        return command_misused(invocation->command, "--format is text, json or trace.pl, not '%s'", format);
    enum status status = check_options(invocation, as_trace_pl);
    if (status != STATUS_DONE)
        return status;
    /* Exiting frees it sooner than closing would. Being static, it stays reachable for leak checkers. */
    static struct fenceline_trace *volatile trace;
    trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    return as_trace_pl ? print_trace_pl(trace, invocation) : print_report(trace, invocation, as_json);
}

const struct command report_command = {"report", "say how busy each GPU engine was, for whom, and how long jobs waited",
                                       options, run_report};
