/* fenceline diff: what changed between two traces, or two folders of repeated runs. */
#include <math.h>
#include <stdlib.h>

#include "folder.h"

enum { OPTION_FAIL_ABOVE, OPTION_FORMAT, OPTION_FROM, OPTION_TO, OPTION_PROCESS, OPTION_COUNT };

static const struct command_option options[OPTION_COUNT + 1] = {
    [OPTION_FAIL_ABOVE] = {"fail-above", 0, "PERCENT", "exit with 3 if a figure clearly rose by more than this"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "text (the default) or json"},
    [OPTION_FROM] = {"from", 0, "T", "start each run at an offset (1.5s, 200ms)"},
    [OPTION_TO] = {"to", 0, "T", "end each run at an offset"},
    [OPTION_PROCESS] = {"process", 0, "NAME|PID", "compare only this process's jobs and frames"},
};

struct side {
    const struct invocation *invocation;
    struct fenceline_diff *diff;
    enum fenceline_diff_side which;
    size_t run_count;
};

static struct fenceline_trace *load_run(const struct side *side, const char *path, struct fenceline_error *error)
{
    struct invocation alone = *side->invocation;
    alone.paths = &path;
    alone.path_options += side->which;
    alone.path_count = 1;
    return command_try_load(&alone, error);
}

/* Closes the trace. */
static enum status add_run(struct side *side, struct fenceline_trace *trace, const char *path)
{
    const char *const *values = side->invocation->values, *warning;
    struct fenceline_error error;
    enum status status = STATUS_DONE;
    for (size_t i = 0; (warning = fenceline_warning(trace, i)); i++)
        command_note("warning: %s: %s", path, warning);
    if (!fenceline_check_range(trace, values[OPTION_FROM], values[OPTION_TO], &error))
        status = command_misused(side->invocation->command, "%s: %s", path, error.message);
    else if (!fenceline_diff_add(side->diff, side->which, trace, path, &error))
        status = command_fail("%s", error.message);
    side->run_count++;
    fenceline_close(trace);
    return status;
}

static enum status add_entry(void *context, const char *path)
{
    struct side *side = context;
    struct fenceline_error error;
    struct fenceline_trace *trace = folder_check_entry(path, &error) ? load_run(side, path, &error) : NULL;
    if (trace)
        return add_run(side, trace, path);
    command_note("warning: skipped %s", error.message);
    if (!fenceline_diff_skip(side->diff, side->which, path, error.message, &error))
        return command_fail("%s", error.message);
    return STATUS_DONE;
}

static enum status add_folder(struct side *side, const char *folder)
{
    enum status status = folder_visit(folder, add_entry, side);
    if (status == STATUS_DONE && side->run_count == 0)
        return command_fail("%s: the folder holds no trace that Fenceline reads", folder);
    return status;
}

static enum status add_side(struct side *side)
{
    const char *path = side->invocation->paths[side->which];
    if (folder_exists(path))
        return add_folder(side, path);
    struct fenceline_error error;
    struct fenceline_trace *trace = load_run(side, path, &error);
    return trace ? add_run(side, trace, path) : command_fail("%s", error.message);
}

static enum status compare(const struct invocation *invocation, struct fenceline_diff *diff,
                           enum fenceline_report_format format)
{
    for (enum fenceline_diff_side which = FENCELINE_BEFORE; which <= FENCELINE_AFTER; which++) {
        enum status status = add_side(&(struct side){invocation, diff, which});
        if (status != STATUS_DONE)
            return status;
    }
    struct fenceline_error error;
    enum fenceline_diff_outcome outcome = fenceline_diff_finish(diff, &error);
    if (outcome == FENCELINE_DIFF_ERROR)
        return command_fail("%s", error.message);
    fenceline_diff_write(diff, stdout, format);
    if (command_flush_output() != STATUS_DONE)
        return STATUS_FAILED;
    if (outcome == FENCELINE_DIFF_UNDECIDED)
        return command_fail("--fail-above has too little to judge: both sides need the same work or frames, "
                            "with 10 samples or 3 runs on each");
    return outcome == FENCELINE_DIFF_REGRESSED ? STATUS_REGRESSED : STATUS_DONE;
}

static bool parse_percent(const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    return end != text && end[*end == '%'] == '\0' && isfinite(*percent) && *percent >= 0;
}

static enum status run_diff(const struct invocation *invocation)
{
    const char *const *values = invocation->values;
    struct fenceline_diff_options request = {sizeof(request), values[OPTION_FROM], values[OPTION_TO],
                                             values[OPTION_PROCESS], values[OPTION_FAIL_ABOVE] != NULL};
    if (invocation->path_count != 2)
        return command_misused(invocation->command, "diff takes two paths, BEFORE and AFTER, not %zu%s",
                               invocation->path_count,
                               invocation->path_count > 2 ? "; put repeated runs in a folder" : "");
    enum fenceline_report_format format;
    if (!command_read_format(invocation, OPTION_FORMAT, &format))
        return STATUS_USAGE;
    if (request.has_guard && !parse_percent(values[OPTION_FAIL_ABOVE], &request.fail_above_percent))
        return command_misused(invocation->command, "--fail-above takes a percentage from 0 up, not '%s'",
                               values[OPTION_FAIL_ABOVE]);
    struct fenceline_error error;
    struct fenceline_diff *diff = fenceline_diff_new(&request, &error);
    if (!diff)
        return command_fail("%s", error.message);
    enum status status = compare(invocation, diff, format);
    fenceline_diff_free(diff);
    return status;
}

const struct command diff_command = {"diff", "say what changed between two traces, or two folders of repeated runs",
                                     options, run_diff, "BEFORE AFTER"};
