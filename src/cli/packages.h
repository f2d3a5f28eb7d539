/* The SQL packages that a command line names, each as DIR or DIR@NAME. */
#pragma once

#include "command.h"

struct packages {
    struct fenceline_package items[MAX_GIVEN_OPTIONS];
    size_t count;
};

/* Reads every value of the option. They lie in the program's arguments, where each is cut at its '@': call it once. */
void packages_read(const struct invocation *invocation, int option, struct packages *packages);

bool packages_add(const struct packages *packages, struct fenceline_session *session, struct fenceline_error *error);
