/* The user on whose behalf root records: they run the command, and the output is written with their rights. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

typedef VECTOR(gid_t) group_list;

/* All zeros is the process's own user, for whom the functions below change nothing. */
struct user {
    bool is_other;
    uid_t uid;
    gid_t gid;
    char *name, *home; /* NULL if the system has no entry for them */
    group_list groups, own_groups;
};

void user_find(struct user *user, uid_t uid, gid_t gid);
void user_free(struct user *user);

/* Runs `action` under a guard, while this thread alone has the user's rights to files. */
bool user_act(const struct user *user, bool (*action)(void *context, struct error *error), void *context,
              struct error *error);

/* For a forked child: takes the user's ids and environment for good. Sets errno if it fails. */
bool user_become(const struct user *user);
