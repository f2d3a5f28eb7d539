/* Reads the files of /proc, whose size is not known before they are read, and its folders of numbers. */
#pragma once

#include <dirent.h>

#include "base/input.h"

/* Replaces what `into` holds. The result is empty if the file cannot be read, as when its task has ended. */
PRINTF_LIKE(2) struct str proc_file_read(byte_buffer *into, const char *path_format, ...);

/* The next pid or tid in the folder, or 0 past the last. The folder may be NULL. */
int32_t proc_next_id(DIR *folder);

/* The same, but it closes the folder past the last. */
int32_t proc_next_id_or_close(DIR *folder);
