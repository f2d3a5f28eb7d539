#include "load/folder.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

enum { MAX_ENTRIES = 10000, MAX_DEPTH = 64 };

static bool list_folder(struct folder_listing *listing, const char *path, unsigned depth, struct error *error);

/* Recorders, browsers and copying tools rename such a file when it is whole. */
static bool is_unfinished(const char *name)
{
    static const char *const endings[] = {".tmp", ".part", ".partial", ".crdownload"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        if (strcmp(ending, endings[i]) == 0)
            return true;
    }
    return false;
}

static bool is_first_visit(struct folder_listing *listing, const struct stat *status)
{
    bool is_first = map_get(&listing->seen, status->st_dev, status->st_ino) == MAP_MISSING;
    map_put(&listing->seen, status->st_dev, status->st_ino, 0);
    return is_first;
}

static bool list_entry(struct folder_listing *listing, const char *path, const char *name, unsigned depth,
                       struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        listing->unreadable_count++;
        return true;
    }
    bool is_file = S_ISREG(status.st_mode) && status.st_size > 0 && !is_unfinished(name);
    if (!is_file && (!S_ISDIR(status.st_mode) || name[0] == '.')) {
        listing->skipped_count++;
        return true;
    }
    if (!is_first_visit(listing, &status))
        return true;
    if (!is_file)
        return list_folder(listing, path, depth + 1, error);
    vector_reserve(&listing->paths, 1);
    vector_push(&listing->paths, memory_format("%s", path));
    return true;
}

static int is_own_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* By bytes, so that the locale has no say. */
static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool list_folder(struct folder_listing *listing, const char *path, unsigned depth, struct error *error)
{
    if (depth > MAX_DEPTH)
        return error_set(error, "its folders are nested more than %d deep", MAX_DEPTH);
    struct dirent **entries;
    int count = scandir(path, &entries, is_own_entry, compare_entries);
    if (count < 0) {
        listing->unreadable_count++;
        return depth > 0 || error_set(error, "%s", strerror(errno));
    }
    listing->entry_count += (size_t)count;
    bool done = listing->entry_count <= MAX_ENTRIES ||
                error_set(error, "the folder holds more than %d files and folders; name the traces", MAX_ENTRIES);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *inner = memory_format("%s%s%s", path, slash, entries[i]->d_name);
        done = done && list_entry(listing, inner, entries[i]->d_name, depth, error);
        free(inner);
        free(entries[i]);
    }
    free(entries);
    return done;
}

bool folder_list(struct folder_listing *listing, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0)
        is_first_visit(listing, &status);
    return list_folder(listing, path, 0, error);
}

void folder_listing_free(struct folder_listing *listing)
{
    vector_each(path, &listing->paths)
        free(*path);
    vector_free(&listing->paths);
    map_free(&listing->seen);
    *listing = (struct folder_listing){0};
}
