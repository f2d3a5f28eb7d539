#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool folder_exists(const char *path)
{
    struct stat entry;
    return strcmp(path, "-") != 0 && stat(path, &entry) == 0 && S_ISDIR(entry.st_mode);
}

static int is_own_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

enum status folder_visit(const char *folder, enum status (*visit)(void *context, const char *path), void *context)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_own_entry, alphasort);
    if (count < 0)
        return command_fail("%s: %s", folder, strerror(errno));
    enum status status = STATUS_DONE;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof(path), "%s%s%s", folder, slash, entries[i]->d_name);
        if (status == STATUS_DONE)
            status = visit(context, path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

bool folder_check_entry(const char *path, struct fenceline_error *error)
{
    struct stat entry;
    if (stat(path, &entry) != 0 || S_ISREG(entry.st_mode) || S_ISDIR(entry.st_mode))
        return true;
    snprintf(error->message, sizeof(error->message), "%.900s: not a file or a folder", path);
    return false;
}
