/* fenceline export: the trace, or a part of it, for other programs. */
#include <string.h>

#include "command.h"

enum { OPTION_OUTPUT, OPTION_FORMAT, OPTION_FROM, OPTION_TO, OPTION_PROCESS, OPTION_COUNT };

static const struct command_option options[OPTION_COUNT + 1] = {
    [OPTION_OUTPUT] = {"output", 'o', "OUT", "the file to write, or '-' for standard output"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "perfetto, json or sqlite (default: by OUT's extension, else perfetto)"},
    [OPTION_FROM] = {"from", 0, "T", "start at an offset (1.5s, 200ms) or a timestamp (@4394.25s)"},
    [OPTION_TO] = {"to", 0, "T", "end at an offset or a timestamp"},
    [OPTION_PROCESS] = {"process", 0, "NAME|PID", "leave out other processes' threads, slices, counters and jobs"},
};

static bool parse_format(const char *name, enum fenceline_export_format *format)
{
    static const char *const names[] = {[FENCELINE_EXPORT_PERFETTO] = "perfetto",
                                        [FENCELINE_EXPORT_JSON] = "json",
                                        [FENCELINE_EXPORT_SQLITE] = "sqlite"};
    for (*format = FENCELINE_EXPORT_PERFETTO; *format <= FENCELINE_EXPORT_SQLITE; ++*format) {
        if (strcmp(name, names[*format]) == 0)
            return true;
    }
    return false;
}

static enum status write_export(struct fenceline_trace *trace, const struct invocation *invocation,
                                const struct fenceline_export_options *request)
{
    struct fenceline_error error;
    if (!fenceline_check_export_range(trace, request->from, request->to, &error))
        return command_misused(invocation->command, "%s", error.message);
    bool written = fenceline_export(trace, invocation->values[OPTION_OUTPUT], request, &error);
    command_warn(trace); /* The export adds what it had to leave out. */
    return written ? STATUS_DONE : command_fail("%s", error.message);
}

static enum status run_export(const struct invocation *invocation)
{
    const char *const *values = invocation->values;
    struct fenceline_export_options request = {sizeof(request), FENCELINE_EXPORT_BY_EXTENSION, values[OPTION_FROM],
                                               values[OPTION_TO], values[OPTION_PROCESS]};
    if (!values[OPTION_OUTPUT])
        return command_misused(invocation->command, "name the output with -o OUT");
    if (values[OPTION_FORMAT] && !parse_format(values[OPTION_FORMAT], &request.format))
        return command_misused(invocation->command, "--format is perfetto, json or sqlite, not '%s'",
                               values[OPTION_FORMAT]);
    struct fenceline_error error;
    if (!fenceline_check_export(invocation->paths, invocation->path_count, values[OPTION_OUTPUT], &request, &error))
        return command_fail("%s", error.message);

    command_survive_size_limit();
    struct fenceline_trace *trace = command_load(invocation);
    if (!trace)
        return STATUS_FAILED;
    enum status status = write_export(trace, invocation, &request);
    fenceline_close(trace);
    return status;
}

const struct command export_command = {
    "export", "write the trace, or a part, for Perfetto, as Chrome JSON or as SQLite", options, run_export};
