/* A folder whose entries are each a trace of their own, as `diff` and `query --each` take it. */
#pragma once

#include "command.h"

bool folder_exists(const char *path);

/* Calls `visit` on each entry's path, in the order of their names, until it fails. Says why if the folder is
 * unreadable. */
enum status folder_visit(const char *folder, enum status (*visit)(void *context, const char *path), void *context);

/* Refuses an entry such as a pipe: opening one that nobody writes to would never return. */
bool folder_check_entry(const char *path, struct fenceline_error *error);
