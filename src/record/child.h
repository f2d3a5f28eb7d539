/* The recorded command. It is forked before anything else is opened, so that it inherits nothing, and then waits. */
#pragma once

#include "record/source.h"
#include "record/user.h"

/* All zeros is no command. */
struct child {
    pid_t pid;
    int channel; /* to the child, until it runs the command */
    int pidfd;   /* readable once it has ended; or -1 */
    char *name;
    bool has_ended;
    int status; /* as from waitpid() */
};

/* `open_file_limit` is the command's soft limit, or 0 for this process's. */
bool child_fork(struct child *child, const char *const *command, const struct user *user, uint64_t open_file_limit,
                struct error *error);

/* Lets it run the command, and fails if it could not. */
bool child_release(struct child *child, const environment_list *environment, struct error *error);

bool child_has_ended(struct child *child);

/* Sends the signal, unless it is 0, and says whether the command ended within the time. */
bool child_end(struct child *child, int signal, int patience_ms);

/* A command that runs is left running. */
void child_free(struct child *child);
