#include "record/counters/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

const char *arena_format(struct arena *arena, const char *format, ...)
{
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return arena_copy(arena, str_from(text)).data;
}

const char **paths_matching(struct arena *arena, const char *folder, const char *pattern)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort), found = 0;
    const char **paths = (const char **)arena_alloc(arena, (size_t)(max_i64(count, 0) + 1) * sizeof(*paths));
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
            paths[found++] = arena_format(arena, "%s/%s", folder, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    paths[found] = NULL;
    return paths;
}

const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *link_name(struct arena *arena, const char *folder, const char *name)
{
    char target[PATH_MAX];
    if (!realpath(arena_format(arena, "%s/%s", folder, name), target))
        return "";
    return arena_copy(arena, str_from(last_part(target))).data;
}

const char *first_line(struct arena *arena, const char *folder, const char *name)
{
    char buffer[256];
    struct str text = read_once(arena_format(arena, "%s/%s", folder, name), buffer, sizeof(buffer));
    return arena_copy(arena, str_split(&text, '\n')).data;
}

struct str read_afresh(int fd, char *buffer, size_t size)
{
    ssize_t got = fd < 0 ? 0 : pread(fd, buffer, size, 0);
    return (struct str){buffer, (size_t)max_i64(got, 0)};
}

struct str read_once(const char *path, char *buffer, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct str text = read_afresh(fd, buffer, size);
    if (fd >= 0)
        close(fd);
    return text;
}

struct str next_word(struct str *text)
{
    size_t begin = 0;
    while (begin < text->size && (unsigned char)text->data[begin] <= ' ')
        begin++;
    size_t end = begin;
    while (end < text->size && (unsigned char)text->data[end] > ' ')
        end++;
    struct str word = {text->data + begin, end - begin};
    *text = str_skip(*text, end);
    return word;
}
