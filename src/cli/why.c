/* fenceline why: divides the time of a job, a frame or the worst few among its causes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* The first three choose the subject. The last three narrow the search for the worst. */
enum { OPTION_JOB, OPTION_FRAME, OPTION_WORST, OPTION_FORMAT, OPTION_FROM, OPTION_TO, OPTION_PROCESS, OPTION_COUNT };

static const struct command_option options[OPTION_COUNT + 1] = {
    [OPTION_JOB] = {"job", 0, "ID", "explain this row of gpu_job"},
    [OPTION_FRAME] = {"frame", 0, "ID", "explain this row of frame"},
    [OPTION_WORST] = {"worst", 0, "N", "explain the N worst frames, or jobs if there are no frames"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "text (the default) or json"},
    [OPTION_FROM] = {"from", 0, "T", "start at an offset (1.5s, 200ms) or a timestamp (@4394.25s)"},
    [OPTION_TO] = {"to", 0, "T", "end at an offset or a timestamp"},
    [OPTION_PROCESS] = {"process", 0, "NAME|PID", "explain only this process's frames and jobs"},
};

/* With no sign or space. */
static bool parse_digits(const char *text, int64_t *number)
{
    errno = 0;
    *number = strtoll(text, NULL, 10);
    return *text && text[strspn(text, "0123456789")] == '\0' && errno == 0;
}

static enum status choose_subject(const struct invocation *invocation, struct fenceline_why_options *request)
{
    int chosen = OPTION_JOB;
    while (chosen <= OPTION_WORST && !invocation->values[chosen])
        chosen++;
    if (chosen > OPTION_WORST)
        return STATUS_DONE;
    for (int other = chosen + 1; other < OPTION_COUNT; other++) {
        if (invocation->values[other] && other != OPTION_FORMAT && chosen != OPTION_WORST)
            return command_misused(invocation->command, "--%s does not go with --%s", options[other].name,
                                   options[chosen].name);
    }
    const char *value = invocation->values[chosen];
    int64_t number;
    if (!parse_digits(value, &number) || (chosen == OPTION_WORST && number == 0))
        return command_misused(invocation->command, "--%s takes %s, not '%s'", options[chosen].name,
                               chosen == OPTION_WORST ? "a number from 1 up" : "an id, such as 12", value);
    if (chosen == OPTION_WORST) {
        request->worst_count = (size_t)number;
    } else {
        request->subject = chosen == OPTION_JOB ? FENCELINE_WHY_JOB : FENCELINE_WHY_FRAME;
        request->id = number;
    }
    return STATUS_DONE;
}

static enum status print_why(const struct fenceline_trace *trace, const struct command *command,
                             const struct fenceline_why_options *request, enum fenceline_report_format format)
{
    struct fenceline_error error;
    if ((request->from || request->to) && !fenceline_check_range(trace, request->from, request->to, &error))
        return command_misused(command, "%s", error.message);
    command_warn(trace);
    struct fenceline_why *why = fenceline_why_new(trace, request, &error);
    if (!why)
        return command_fail("%s", error.message);
    fenceline_why_write(why, stdout, format);
    fenceline_why_free(why);
    return STATUS_DONE;
}

static enum status run_why(const struct invocation *invocation)
{
    enum fenceline_report_format format;
    if (!command_read_format(invocation, OPTION_FORMAT, &format))
        return STATUS_USAGE;
    struct fenceline_why_options request = {.size = sizeof(request),
                                            .from = invocation->values[OPTION_FROM],
                                            .to = invocation->values[OPTION_TO],
                                            .process = invocation->values[OPTION_PROCESS]};
    enum status status = choose_subject(invocation, &request);
    if (status != STATUS_DONE)
        return status;
    struct fenceline_trace *trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    status = print_why(trace, invocation->command, &request, format);
    fenceline_close(trace);
    return status;
}

const struct command why_command = {"why", "say why a frame or a job took so long, and why the GPU sat idle", options,
                                    run_why};
