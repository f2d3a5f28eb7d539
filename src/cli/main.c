/* The command line: picks the command and parses its options. */
#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"

static const struct command *const commands[] = {&report_command, &why_command,    &diff_command,   &query_command,
                                                 &view_command,   &export_command, &record_command, &serve_command};
enum { COMMAND_COUNT = sizeof(commands) / sizeof(commands[0]) };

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

static void print_overview(FILE *out)
{
    fputs("Fenceline reads GPU and kernel traces, and says what the GPU did, for whom, and why it waited.\n\n"
          "usage: fenceline [COMMAND] TRACE... [OPTIONS]\n"
          "       fenceline record -o FILE [OPTIONS] [-- PROGRAM...]\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nThe default command is report. 'fenceline COMMAND --help' lists a command's options.\n"
          "A trace may be compressed, or in an archive or a folder, and '-' is standard input. Several load as one.\n",
          out);
}

static void print_option(const struct command_option *option)
{
    if (!option->help)
        return;
    char letter[8] = "", spelling[64];
    if (option->letter)
        snprintf(letter, sizeof(letter), "-%c,", option->letter);
    snprintf(spelling, sizeof(spelling), "%-3s --%s %s", letter, option->name,
             option->value_name ? option->value_name : "");
    printf("  %-28s %s\n", spelling, option->help);
}

static void print_help(const struct command *command)
{
    printf("usage: %s%s %s [OPTIONS]%s\n\n  %s\n\n", command->is_program ? "" : "fenceline ", command->name,
           command->operands ? command->operands : "TRACE...", command->takes_command ? " [-- COMMAND...]" : "",
           command->summary);
    for (const struct command_option *option = command->options; option->name; option++)
        print_option(option);
    if (!command->takes_command) {
        print_option(&(struct command_option){"machine", 0, "NAME", "say which machine the files after it are from"});
        print_option(&(struct command_option){"offset", 0, "T", "add T (1.5s, -200ms) to every time in the next file"});
    }
    print_option(&(struct command_option){"frame-marker", 0, "NAME", "begin a frame at each slice or event so named"});
    print_option(&(struct command_option){"threads", 0, "N", "load on N threads (default: one for each core)"});
    if (!command->takes_command)
        print_option(&(struct command_option){"descriptors", 0, "FILE",
                                              "name a Perfetto trace's kernel events from protoc's output"});
    print_option(&(struct command_option){"help", 'h', NULL, "show this"});
}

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

static void set_option(struct invocation *invocation, int code)
{
    const struct command_option *options = invocation->command->options;
    for (int i = 0; options[i].name; i++) {
        if (code == FIRST_OWN_OPTION + i || code == options[i].letter) {
            invocation->values[i] = optarg ? optarg : "";
            invocation->given[invocation->given_count++] = (struct given_option){i, invocation->values[i]};
        }
    }
}

static bool parse_threads(const char *text, unsigned *threads)
{
    char *end;
    long count = strtol(text, &end, 10);
    *threads = (unsigned)count;
    return *end == '\0' && count >= 1 && count <= 1 << 16;
}

/* What --machine and --offset have said about the next path. */
struct next_path {
    struct fenceline_path_options options;
    bool has_new_machine;
};

static enum status describe_next_path(const struct command *command, struct next_path *next, int code)
{
    bool *given = code == OPTION_MACHINE ? &next->has_new_machine : &next->options.has_offset;
    if (*given)
        return command_misused(command, "--%s was given twice with no file between",
                               code == OPTION_MACHINE ? "machine" : "offset");
    *given = true;
    if (code == OPTION_MACHINE) {
        next->options.machine = optarg;
        return *optarg ? STATUS_DONE : command_misused(command, "--machine needs a name");
    }
    if (!fenceline_parse_duration(optarg, &next->options.offset_ns))
        return command_misused(command, "--offset takes a time such as 1.5s or -200ms, not '%s'", optarg);
    return STATUS_DONE;
}

static void add_path(struct invocation *invocation, struct next_path *next, char **words, char *path)
{
    next->options.size = sizeof(next->options);
    invocation->path_options[invocation->path_count] = next->options;
    words[invocation->path_count++] = path;
    *next = (struct next_path){.options.machine = next->options.machine};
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

/* `words` begins with one that is no argument. The paths are gathered at its front. */
static enum status parse_and_run(const struct command *command, int count, char **words, bool is_named,
                                 struct fenceline_path_options *path_options)
{
    struct next_path next = {0};
    struct grammar grammar;
    describe_options(command, &grammar);
    struct invocation invocation = {.command = command,
                                    .paths = (const char *const *)words,
                                    .path_options = path_options,
                                    .open_file_limit = allow_many_files()};
    for (int code; (code = getopt_long(count, words, grammar.shorts, grammar.longs, NULL)) != -1;) {
        if (code == OPTION_PATH && command->takes_command) {
            optind--; /* The words from here on are the command's, options too. */
            break;
        }
        if (command->takes_command && (code == OPTION_MACHINE || code == OPTION_OFFSET || code == OPTION_DESCRIPTORS))
            return command_misused(command, "--machine, --offset and --descriptors are for reading traces");
        if (code == OPTION_PATH) {
            add_path(&invocation, &next, words, optarg);
        } else if (code == OPTION_MACHINE || code == OPTION_OFFSET) {
            if (describe_next_path(command, &next, code) != STATUS_DONE)
                return STATUS_USAGE;
        } else if (code == OPTION_HELP) {
            is_named ? print_help(command) : print_overview(stdout);
            return STATUS_DONE;
        } else if (code == OPTION_VERSION) {
            printf("fenceline %s\n", fenceline_version());
            return STATUS_DONE;
        } else if (code == OPTION_THREADS) {
            if (!parse_threads(optarg, &invocation.threads))
                return command_misused(command, "--threads takes a number from 1 up, not '%s'", optarg);
        } else if (code == OPTION_DESCRIPTORS) {
            invocation.descriptors_path = optarg;
        } else if (code == OPTION_FRAME_MARKER) {
            invocation.frame_marker = optarg;
            if (!*optarg)
                return command_misused(command, "--frame-marker needs a name");
        } else if (code == ':') {
            return command_misused(command, "%s needs a value", words[optind - 1]);
        } else if (code == '?') {
            return optopt > 0 && optopt < OPTION_THREADS
                       ? command_misused(command, "unknown option -%c", optopt)
                       : command_misused(command, "unknown option %s", words[optind - 1]);
        } else if (invocation.given_count == MAX_GIVEN_OPTIONS) {
            return command_misused(command, "more than %d options", MAX_GIVEN_OPTIONS);
        } else {
            set_option(&invocation, code);
        }
    }
    while (optind < count)
        add_path(&invocation, &next, words, words[optind++]);
    if (next.has_new_machine || next.options.has_offset)
        return command_misused(command, "--%s goes before the file that it is about, and none follows",
                               next.has_new_machine ? "machine" : "offset");
    words[invocation.path_count] = NULL;
    if (invocation.path_count == 0 && !command->takes_command && !command->needs_no_trace)
        return command_misused(command, "no trace was named");
    return command->run(&invocation);
}

static enum status run_command(const struct command *command, int count, char **words, bool is_named)
{
    struct fenceline_path_options *path_options = calloc((size_t)count, sizeof(*path_options));
    if (!path_options)
        return command_fail("out of memory");
    enum status status = parse_and_run(command, count, words, is_named, path_options);
    free(path_options);
    return status;
}

/* NULL if there is no word at `place`, or it names no command. */
static const struct command *command_at(int place, int count, char **words)
{
    for (size_t i = 0; place < count && i < COMMAND_COUNT; i++) {
        if (strcmp(words[place], commands[i]->name) == 0)
            return commands[i];
    }
    return NULL;
}

static enum status run(int count, char **words)
{
    if (count < 2) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(words[1], "help") == 0) {
        const struct command *topic = command_at(2, count, words);
        topic ? print_help(topic) : print_overview(stdout);
        return STATUS_DONE;
    }
    /* --threads belongs to no one command, so it may stand before the command's name. */
    int place = strcmp(words[1], "--threads") == 0 ? 3 : strncmp(words[1], "--threads=", 10) == 0 ? 2 : 1;
    const struct command *command = command_at(place, count, words);
    if (command) {
        memmove(words + 2, words + 1, (size_t)(place - 1) * sizeof(*words));
        return run_command(command, count - 1, words + 1, true);
    }
    bool is_word = words[1][strspn(words[1], "abcdefghijklmnopqrstuvwxyz")] == '\0';
    if (is_word && count > 2 && access(words[1], F_OK) != 0)
        return command_misused(NULL, "'%s' is neither a command nor a file", words[1]);
    return run_command(&report_command, count, words, false);
}

static bool is_called_trace_processor(int count, char **words)
{
    const char *name = count > 0 ? basename(words[0]) : "";
    return strcmp(name, "trace_processor_shell") == 0 || strcmp(name, "trace_processor") == 0;
}

/* Perfetto's program has one status for every failure. */
static enum status run_as_trace_processor(int count, char **words)
{
    if (count == 1 || strcmp(words[1], "help") == 0) {
        print_help(&trace_processor_command);
        return STATUS_DONE;
    }
    return run_command(&trace_processor_command, count, words, true) == STATUS_DONE ? STATUS_DONE : STATUS_FAILED;
}

int main(int count, char **words)
{
    /* Output is UTF-8 whatever the user's locale, and this tells how wide its characters are. */
    setlocale(LC_CTYPE, "C.UTF-8");
    enum status status =
        is_called_trace_processor(count, words) ? run_as_trace_processor(count, words) : run(count, words);
    if (status == STATUS_DONE && (fflush(stdout) != 0 || ferror(stdout)))
        status = command_fail("cannot write the output: %s", strerror(errno));
    return (int)status;
}
