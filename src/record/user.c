#include "record/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void user_find(struct user *user, uid_t uid, gid_t gid)
{
    *user = (struct user){.is_other = true, .uid = uid, .gid = gid};
    int count = getgroups(0, NULL);
    vector_reserve(&user->own_groups, count + 1);
    user->own_groups.count = (size_t)max_i64(getgroups(count, user->own_groups.items), 0);
    vector_push(&user->groups, gid);

    char text[16384];
    struct passwd entry, *found;
    if (getpwuid_r(uid, &entry, text, sizeof(text), &found) != 0 || !found)
        return;
    user->name = memory_copy_text(str_from(entry.pw_name));
    user->home = memory_copy_text(str_from(entry.pw_dir));
    for (count = 1; getgrouplist(user->name, gid, user->groups.items, &count) < 0;)
        vector_reserve(&user->groups, count);
    user->groups.count = (size_t)count;
}

void user_free(struct user *user)
{
    free(user->name);
    free(user->home);
    vector_free(&user->groups);
    vector_free(&user->own_groups);
}

/* The C library's setgroups() would change every thread. */
static bool set_file_ids(uid_t uid, gid_t gid, const group_list *groups)
{
#ifdef SYS_setgroups32
    long failed = syscall(SYS_setgroups32, groups->count, groups->items);
#else
    long failed = syscall(SYS_setgroups, groups->count, groups->items);
#endif
    setfsgid(gid);
    setfsuid(uid);
    /* These two report no failure, only the id that they found. */
    return !failed && (gid_t)setfsgid(gid) == gid && (uid_t)setfsuid(uid) == uid;
}

bool user_act(const struct user *user, bool (*action)(void *context, struct error *error), void *context,
              struct error *error)
{
    if (!user->is_other)
        return error_guard(action, context, error);
    bool done = set_file_ids(user->uid, user->gid, &user->groups)
                    ? error_guard(action, context, error)
                    : error_set(error, "cannot take the rights of user %u", (unsigned)user->uid);
    set_file_ids(geteuid(), getegid(), &user->own_groups);
    return done;
}

bool user_become(const struct user *user)
{
    if (!user->is_other)
        return true;
    if (setgroups(user->groups.count, user->groups.items) != 0 || setgid(user->gid) != 0 || setuid(user->uid) != 0)
        return false;
    if (user->name) {
        setenv("HOME", user->home, true);
        setenv("USER", user->name, true);
        setenv("LOGNAME", user->name, true);
    }
    /* sudo removes this, and Wayland's socket is found through it. */
    char usual[32];
    snprintf(usual, sizeof(usual), "/run/user/%u", (unsigned)user->uid);
    const char *folders[] = {getenv("XDG_RUNTIME_DIR"), usual};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct stat status;
        if (folders[i] && stat(folders[i], &status) == 0 && status.st_uid == user->uid)
            return setenv("XDG_RUNTIME_DIR", folders[i], true) == 0;
    }
    return unsetenv("XDG_RUNTIME_DIR") == 0;
}
