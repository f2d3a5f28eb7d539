#include "record/proc_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

struct str proc_file_read(byte_buffer *into, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);

    into->count = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return STR("");
    for (ssize_t size = 1; size > 0; into->count += (size_t)max_i64(size, 0)) {
        vector_reserve(into, 4096);
        size = read(fd, into->items + into->count, into->capacity - into->count);
    }
    close(fd);
    return (struct str){into->items, into->count};
}

int32_t proc_next_id(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int32_t id = (int32_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            return id;
    }
    return 0;
}

int32_t proc_next_id_or_close(DIR *folder)
{
    int32_t id = proc_next_id(folder);
    if (!id && folder)
        closedir(folder);
    return id;
}
