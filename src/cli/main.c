/* The command line: picks the command and parses its options. */
#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"

static const struct command *const commands[] = {&report_command, &query_command};
enum { COMMAND_COUNT = sizeof(commands) / sizeof(commands[0]) };

/* getopt's codes. A command's own option without a letter has FIRST_OWN_OPTION plus its index. */
enum { OPTION_PATH = 1, OPTION_HELP = 'h', OPTION_THREADS = 256, OPTION_VERSION, OPTION_DESCRIPTORS, FIRST_OWN_OPTION };

static void print_overview(FILE *out)
{
    fputs("Fenceline reads GPU and kernel traces, and says what the GPU did, for whom, and why it waited.\n\n"
          "usage: fenceline [COMMAND] TRACE... [OPTIONS]\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nThe default command is report. 'fenceline COMMAND --help' lists a command's options.\n"
          "A trace may be compressed or in an archive, and '-' is standard input.\n",
          out);
}

static void print_option(const struct command_option *option)
{
    char letter[8] = "", spelling[64];
    if (option->letter)
        snprintf(letter, sizeof(letter), "-%c,", option->letter);
    snprintf(spelling, sizeof(spelling), "%-3s --%s %s", letter, option->name,
             option->value_name ? option->value_name : "");
    printf("  %-28s %s\n", spelling, option->help);
}

static void print_help(const struct command *command)
{
    printf("usage: fenceline %s TRACE... [OPTIONS]\n\n  %s\n\n", command->name, command->summary);
    for (const struct command_option *option = command->options; option->name; option++)
        print_option(option);
    print_option(&(struct command_option){"threads", 0, "N", "load on N threads (default: one for each core)"});
    print_option(&(struct command_option){"descriptors", 0, "FILE",
                                          "name a Perfetto trace's kernel events from protoc's output"});
    print_option(&(struct command_option){"help", 'h', NULL, "show this"});
}

struct grammar {
    struct option longs[MAX_COMMAND_OPTIONS + 5];
    char shorts[MAX_COMMAND_OPTIONS * 2 + 4];
};

static void describe_options(const struct command *command, struct grammar *grammar)
{
    *grammar = (struct grammar){
        .longs = {{"help", no_argument, NULL, OPTION_HELP},
                  {"version", no_argument, NULL, OPTION_VERSION},
                  {"threads", required_argument, NULL, OPTION_THREADS},
                  {"descriptors", required_argument, NULL, OPTION_DESCRIPTORS}},
        .shorts = "-:h",
    };
    for (int i = 0; command->options[i].name; i++) {
        const struct command_option *option = &command->options[i];
        grammar->longs[4 + i] = (struct option){option->name, option->value_name ? required_argument : no_argument,
                                                NULL, FIRST_OWN_OPTION + i};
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

/* `words` begins with one that is no argument. The paths are gathered at its front. */
static enum status run_command(const struct command *command, int count, char **words, bool is_named)
{
    struct grammar grammar;
    describe_options(command, &grammar);
    struct invocation invocation = {.command = command, .paths = (const char *const *)words};
    for (int code; (code = getopt_long(count, words, grammar.shorts, grammar.longs, NULL)) != -1;) {
        if (code == OPTION_PATH) {
            words[invocation.path_count++] = optarg;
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
        words[invocation.path_count++] = words[optind++];
    if (invocation.path_count == 0)
        return command_misused(command, "no trace was named");
    return command->run(&invocation);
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

/* Every trace stays open for its arguments, and a job of a thousand ranks passes the usual soft limit. */
static void allow_many_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int main(int count, char **words)
{
    allow_many_files();
    /* Output is UTF-8 whatever the user's locale, and this tells how wide its characters are. */
    setlocale(LC_CTYPE, "C.UTF-8");
    enum status status = run(count, words);
    if (status == STATUS_DONE && (fflush(stdout) != 0 || ferror(stdout)))
        status = command_fail("cannot write the output: %s", strerror(errno));
    return (int)status;
}
