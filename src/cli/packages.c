#include "packages.h"

#include <string.h>
#include <unistd.h>

/* A folder's own name may have an '@' in it. */
static struct fenceline_package split(const char *value)
{
    char *mark = strrchr(value, '@');
    if (!mark || strchr(mark, '/') || access(value, F_OK) == 0)
        return (struct fenceline_package){value, NULL};
    *mark = '\0';
    return (struct fenceline_package){value, mark + 1};
}

void packages_read(const struct invocation *invocation, int option, struct packages *packages)
{
    packages->count = 0;
    for (size_t i = 0; i < invocation->given_count; i++) {
        if (invocation->given[i].option == option)
            packages->items[packages->count++] = split(invocation->given[i].value);
    }
}

bool packages_add(const struct packages *packages, struct fenceline_session *session, struct fenceline_error *error)
{
    for (size_t i = 0; i < packages->count; i++) {
        if (!fenceline_session_add_package(session, packages->items[i].folder, packages->items[i].name, error))
            return false;
    }
    return true;
}
