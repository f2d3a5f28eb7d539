/* The SQL packages that a command line names, each as DIR or DIR@NAME. */
#pragma once

#include "command.h"

struct packages {
    struct fenceline_package items[MAX_GIVEN_OPTIONS];
    size_t count;
};

/* Reads every value of the option. Free the packages even if it fails. */
bool packages_read(const struct invocation *invocation, int option, struct packages *packages,
                   struct fenceline_error *error);
void packages_free(struct packages *packages);

/* Gives the session every package that the option names. */
bool packages_add(const struct invocation *invocation, int option, struct fenceline_session *session,
                  struct fenceline_error *error);
