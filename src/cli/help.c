#include "help.h"

void help_print_overview(FILE *out)
{
    fputs("Fenceline reads GPU and kernel traces, and says what the GPU did, for whom, and why it waited.\n\n"
          "usage: fenceline [COMMAND] TRACE... [OPTIONS]\n"
          "       fenceline record -o FILE [OPTIONS] [-- PROGRAM...]\n\n",
          out);
    for (size_t i = 0; commands[i]; i++)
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

void help_print_command(const struct command *command)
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
