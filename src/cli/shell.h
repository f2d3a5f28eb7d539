/* The SQL shell: gathers lines into statements, and runs those and its dot commands. */
#pragma once

#include "runner.h"

/* Reads standard input to its end. If that is no terminal, there are no prompts and the first failure ends it. */
enum status shell_run(struct runner *runner);
