/* Turns a command's words into a struct invocation, with the options that every command has. */
#pragma once

#include "command.h"

/*
 * Parses the words after the first, and runs the command unless they ask for help or are wrong. `is_named` says that
 * the user typed the command's name, so that --help is about it.
 */
enum status arguments_run(const struct command *command, int count, char **words, bool is_named);
