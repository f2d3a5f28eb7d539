/* What --help prints. packaging/make_manual.py makes the man page and the completions from it. */
#pragma once

#include "command.h"

void help_print_overview(FILE *out);
void help_print_command(const struct command *command);
