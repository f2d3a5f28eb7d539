#include "arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "help.h"

/* getopt's codes. A command's own option without a letter has FIRST_OWN_OPTION plus its index. */
enum {
    OPTION_PATH = 1,
    OPTION_HELP = 'h',
    OPTION_THREADS = 256,
    OPTION_VERSION,
    OPTION_DESCRIPTORS,
    OPTION_MACHINE,
    OPTION_OFFSET,
    OPTION_FRAME_MARKER,
    FIRST_OWN_OPTION
};
enum { SHARED_OPTION_COUNT = 7 };

struct grammar {
    struct option longs[MAX_COMMAND_OPTIONS + SHARED_OPTION_COUNT + 1];
    char shorts[MAX_COMMAND_OPTIONS * 2 + 4];
};

static void describe_options(const struct command *command, struct grammar *grammar)
{
    *grammar = (struct grammar){
        .longs = {{"help", no_argument, NULL, OPTION_HELP},
                  {"version", no_argument, NULL, OPTION_VERSION},
                  {"threads", required_argument, NULL, OPTION_THREADS},
                  {"descriptors", required_argument, NULL, OPTION_DESCRIPTORS},
                  {"frame-marker", required_argument, NULL, OPTION_FRAME_MARKER},
                  {"machine", required_argument, NULL, OPTION_MACHINE},
                  {"offset", required_argument, NULL, OPTION_OFFSET}},
        .shorts = "-:h",
    };
    for (int i = 0; command->options[i].name; i++) {
        const struct command_option *option = &command->options[i];
        grammar->longs[SHARED_OPTION_COUNT + i] = (struct option){
            option->name, option->value_name ? required_argument : no_argument, NULL, FIRST_OWN_OPTION + i};
        char *end = strchr(grammar->shorts, '\0');
        end[0] = option->letter;
        end[1] = option->letter && option->value_name ? ':' : '\0';
    }
}

struct parser {
    struct invocation invocation;
    char **words; /* the paths are gathered at its front */
    /* What --machine and --offset have said about the next path. */
    struct fenceline_path_options next_path;
    bool has_new_machine;
};

static void add_path(struct parser *parser, char *path)
{
    struct invocation *invocation = &parser->invocation;
    parser->next_path.size = sizeof(parser->next_path);
    invocation->path_options[invocation->path_count] = parser->next_path;
    parser->words[invocation->path_count++] = path;
    parser->next_path = (struct fenceline_path_options){.machine = parser->next_path.machine};
    parser->has_new_machine = false;
}

static enum status describe_next_path(struct parser *parser, int code)
{
    const struct command *command = parser->invocation.command;
    bool *given = code == OPTION_MACHINE ? &parser->has_new_machine : &parser->next_path.has_offset;
    if (*given)
        return command_misused(command, "--%s was given twice with no file between",
                               code == OPTION_MACHINE ? "machine" : "offset");
    *given = true;
    if (code == OPTION_MACHINE) {
        parser->next_path.machine = optarg;
        return *optarg ? STATUS_DONE : command_misused(command, "--machine needs a name");
    }
    if (!fenceline_parse_duration(optarg, &parser->next_path.offset_ns))
        return command_misused(command, "--offset takes a time such as 1.5s or -200ms, not '%s'", optarg);
    return STATUS_DONE;
}

static enum status set_threads(struct invocation *invocation)
{
    int64_t count;
    if (!command_parse_number(optarg, 1, 1 << 16, &count))
        return command_misused(invocation->command, "--threads takes a number from 1 up, not '%s'", optarg);
    invocation->threads = (unsigned)count;
    return STATUS_DONE;
}

static enum status set_own_option(struct invocation *invocation, int code)
{
    if (invocation->given_count == MAX_GIVEN_OPTIONS)
        return command_misused(invocation->command, "more than %d options", MAX_GIVEN_OPTIONS);
    const struct command_option *options = invocation->command->options;
    for (int i = 0; options[i].name; i++) {
        if (code == FIRST_OWN_OPTION + i || code == options[i].letter) {
            invocation->values[i] = optarg ? optarg : "";
            invocation->given[invocation->given_count++] = (struct given_option){i, invocation->values[i]};
        }
    }
    return STATUS_DONE;
}

/* `code` is what getopt has just returned. */
static enum status take_argument(struct parser *parser, int code)
{
    struct invocation *invocation = &parser->invocation;
    const struct command *command = invocation->command;
    if (command->takes_command && (code == OPTION_MACHINE || code == OPTION_OFFSET || code == OPTION_DESCRIPTORS))
        return command_misused(command, "--machine, --offset and --descriptors are for reading traces");
    switch (code) {
    case OPTION_PATH:
        add_path(parser, optarg);
        return STATUS_DONE;
    case OPTION_MACHINE:
    case OPTION_OFFSET:
        return describe_next_path(parser, code);
    case OPTION_THREADS:
        return set_threads(invocation);
    case OPTION_DESCRIPTORS:
        invocation->descriptors_path = optarg;
        return STATUS_DONE;
    case OPTION_FRAME_MARKER:
        invocation->frame_marker = optarg;
        return *optarg ? STATUS_DONE : command_misused(command, "--frame-marker needs a name");
    case ':':
        return command_misused(command, "%s needs a value", parser->words[optind - 1]);
    case '?':
        if (optopt > 0 && optopt < OPTION_THREADS)
            return command_misused(command, "unknown option -%c", optopt);
        return command_misused(command, "unknown option %s", parser->words[optind - 1]);
    default:
        return set_own_option(invocation, code);
    }
}

/* Takes the words that getopt has left. */
static enum status finish_paths(struct parser *parser, int count)
{
    const struct command *command = parser->invocation.command;
    while (optind < count)
        add_path(parser, parser->words[optind++]);
    if (parser->has_new_machine || parser->next_path.has_offset)
        return command_misused(command, "--%s goes before the file that it is about, and none follows",
                               parser->has_new_machine ? "machine" : "offset");
    parser->words[parser->invocation.path_count] = NULL;
    if (parser->invocation.path_count == 0 && !command->takes_command && !command->needs_no_trace)
        return command_misused(command, "no trace was named");
    return STATUS_DONE;
}

static enum status parse_and_run(struct parser *parser, int count, bool is_named)
{
    const struct command *command = parser->invocation.command;
    struct grammar grammar;
    describe_options(command, &grammar);
    for (int code; (code = getopt_long(count, parser->words, grammar.shorts, grammar.longs, NULL)) != -1;) {
        if (code == OPTION_PATH && command->takes_command) {
            optind--; /* The words from here on are the command's, options too. */
            break;
        }
        if (code == OPTION_HELP) {
            is_named ? help_print_command(command) : help_print_overview(stdout);
            return STATUS_DONE;
        }
        if (code == OPTION_VERSION) {
            printf("fenceline %s\n", fenceline_version());
            return STATUS_DONE;
        }
        if (take_argument(parser, code) != STATUS_DONE)
            return STATUS_USAGE;
    }
    return finish_paths(parser, count) == STATUS_DONE ? command->run(&parser->invocation) : STATUS_USAGE;
}

/*
 * Every trace stays open for its arguments, and a job of a thousand ranks passes the usual soft limit. Returns that
 * limit, or 0.
 */
static uint64_t allow_many_files(void)
{
    struct rlimit files = {0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return files.rlim_cur;
}

enum status arguments_run(const struct command *command, int count, char **words, bool is_named)
{
    struct fenceline_path_options *path_options = calloc((size_t)count, sizeof(*path_options));
    if (!path_options)
        return command_fail("out of memory");
    struct parser parser = {.invocation = {.command = command,
                                           .paths = (const char *const *)words,
                                           .path_options = path_options,
                                           .open_file_limit = allow_many_files()},
                            .words = words};
    enum status status = parse_and_run(&parser, count, is_named);
    free(path_options);
    return status;
}
