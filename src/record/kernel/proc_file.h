/* Reads the kernel's files, whose size is not known before they are read. */
#pragma once

#include "base/input.h"

/* Replaces what `into` holds. The result is empty if the file cannot be read, as when its task has ended. */
PRINTF_LIKE(2) struct str proc_file_read(byte_buffer *into, const char *path_format, ...);
