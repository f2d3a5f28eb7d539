/* The command line: picks the command, by its word or by the program's name. */
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "arguments.h"
#include "help.h"

const struct command *const commands[] = {&report_command, &why_command,   &diff_command,
                                          &query_command,  &view_command,  &export_command,
                                          &record_command, &serve_command, NULL};

/* NULL if there is no word at `place`, or it names no command. */
static const struct command *command_at(int place, int count, char **words)
{
    for (size_t i = 0; place < count && commands[i]; i++) {
        if (strcmp(words[place], commands[i]->name) == 0)
            return commands[i];
    }
    return NULL;
}

static enum status run(int count, char **words)
{
    if (count < 2) {
        help_print_overview(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(words[1], "help") == 0) {
        const struct command *topic = command_at(2, count, words);
        topic ? help_print_command(topic) : help_print_overview(stdout);
        return STATUS_DONE;
    }
    /* --threads belongs to no one command, so it may stand before the command's name. */
    int place = strcmp(words[1], "--threads") == 0 ? 3 : strncmp(words[1], "--threads=", 10) == 0 ? 2 : 1;
    const struct command *command = command_at(place, count, words);
    if (command) {
        memmove(words + 2, words + 1, (size_t)(place - 1) * sizeof(*words));
        return arguments_run(command, count - 1, words + 1, true);
    }
    bool is_word = words[1][strspn(words[1], "abcdefghijklmnopqrstuvwxyz")] == '\0';
    if (is_word && count > 2 && access(words[1], F_OK) != 0)
        return command_misused(NULL, "'%s' is neither a command nor a file", words[1]);
    return arguments_run(&report_command, count, words, false);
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
        help_print_command(&trace_processor_command);
        return STATUS_DONE;
    }
    return arguments_run(&trace_processor_command, count, words, true) == STATUS_DONE ? STATUS_DONE : STATUS_FAILED;
}

int main(int count, char **words)
{
    /* Output is UTF-8 whatever the user's locale, and this tells how wide its characters are. */
    setlocale(LC_CTYPE, "C.UTF-8");
    enum status status =
        is_called_trace_processor(count, words) ? run_as_trace_processor(count, words) : run(count, words);
    return (int)(status == STATUS_DONE ? command_flush_output() : status);
}
