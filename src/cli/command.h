/* What the commands share: their options, loading, and how they end. */
#pragma once

#include "fenceline.h"

enum status { STATUS_DONE, STATUS_FAILED, STATUS_USAGE, STATUS_REGRESSED };

/* A command's own option, besides those that arguments.c gives to every command. */
struct command_option {
    const char *name;       /* without the dashes; NULL ends a list */
    char letter;            /* or 0 */
    const char *value_name; /* NULL if it takes no value */
    const char *help;       /* NULL hides it */
};

enum { MAX_COMMAND_OPTIONS = 48, MAX_GIVEN_OPTIONS = 256 };
enum { MEGABYTE = 1000000 };

struct invocation {
    const struct command *command;
    const char *const *paths;
    struct fenceline_path_options *path_options; /* one for each path */
    size_t path_count;
    unsigned threads;
    const char *descriptors_path, *frame_marker;
    bool allow_empty;
    uint64_t open_file_limit; /* as it was before arguments.c raised it */
    /* For each of the command's options its last value, "" if it takes none, or NULL if it was not given. */
    const char *values[MAX_COMMAND_OPTIONS];
    /* All of them in their order, for an option that may be repeated. */
    struct given_option {
        int option;
        const char *value;
    } given[MAX_GIVEN_OPTIONS];
    size_t given_count;
};

struct command {
    const char *name, *summary;
    const struct command_option *options;
    enum status (*run)(const struct invocation *invocation);
    const char *operands; /* for the usage line; NULL means "TRACE..." */
    bool takes_command;   /* in `paths`, ending in NULL, in place of traces */
    bool needs_no_trace;
    bool is_program; /* its name is the program's, and no word after it */
};

extern const struct command report_command, why_command, query_command, view_command, export_command, diff_command,
    record_command, serve_command, trace_processor_command;

/* Those of `fenceline`, with the default first and NULL last. */
extern const struct command *const commands[];

struct fenceline_open_options command_open_options(const struct invocation *invocation);

/* Loads the invocation's files, with progress on a terminal. Returns NULL after saying why not. */
struct fenceline_trace *command_load(const struct invocation *invocation);

/* The same, but leaves it to the caller to say why not. */
struct fenceline_trace *command_try_load(const struct invocation *invocation, struct fenceline_error *error);

/* Whether the whole text is a decimal number in the range. */
bool command_parse_number(const char *text, int64_t least, int64_t most, int64_t *number);

/* Leaves `number` alone if the option was not given. Returns false after saying what is wrong. */
bool command_read_number(const struct invocation *invocation, int option, int least, int most, unsigned *number);

/* Text, in colour if standard output is a terminal that wants it. */
enum fenceline_report_format command_text_format(void);

/* For an option that is text, the default, or json. Returns false after saying what is wrong. */
bool command_read_format(const struct invocation *invocation, int option, enum fenceline_report_format *format);

/* Fails, and says so, if any write to standard output has. */
enum status command_flush_output(void);

/* Makes writing past `ulimit -f` an error like a full disk, and no core dump. */
void command_survive_size_limit(void);

/* A steady clock. */
int64_t command_now_ns(void);

/* Writes the trace's warnings to standard error. */
void command_warn(const struct fenceline_trace *trace);

/* Each writes one line to standard error. The last two return the status to end with. */
__attribute__((format(printf, 1, 2))) void command_note(const char *format, ...);
__attribute__((format(printf, 1, 2))) enum status command_fail(const char *format, ...);
__attribute__((format(printf, 2, 3))) enum status command_misused(const struct command *command, const char *format,
                                                                  ...);
