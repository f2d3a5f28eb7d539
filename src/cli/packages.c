#include "packages.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A folder's own name may have an '@' in it. */
static struct fenceline_package split(const char *value)
{
    const char *mark = strrchr(value, '@');
    if (!mark || strchr(mark, '/') || access(value, F_OK) == 0)
        return (struct fenceline_package){strdup(value), NULL};
    return (struct fenceline_package){strndup(value, (size_t)(mark - value)), mark + 1};
}

bool packages_read(const struct invocation *invocation, int option, struct packages *packages,
                   struct fenceline_error *error)
{
    packages->count = 0;
    for (size_t i = 0; i < invocation->given_count; i++) {
        if (invocation->given[i].option != option)
            continue;
        packages->items[packages->count] = split(invocation->given[i].value);
        if (!packages->items[packages->count++].folder) {
            *error = (struct fenceline_error){"out of memory"};
            return false;
        }
    }
    return true;
}

void packages_free(struct packages *packages)
{
    for (size_t i = 0; i < packages->count; i++)
        free((char *)packages->items[i].folder);
}

bool packages_add(const struct invocation *invocation, int option, struct fenceline_session *session,
                  struct fenceline_error *error)
{
    struct packages packages;
    bool added = packages_read(invocation, option, &packages, error);
    for (size_t i = 0; added && i < packages.count; i++)
        added = fenceline_session_add_package(session, packages.items[i].folder, packages.items[i].name, error);
    packages_free(&packages);
    return added;
}
