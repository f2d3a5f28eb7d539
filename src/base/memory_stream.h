/* Like open_memstream(), which in glibc drops text in silence when memory runs out. This one sets the error flag. */
#pragma once

#include <stdio.h>

/* NULL if there is no memory. `*bytes` and `*size` are up to date after fclose(). The caller frees `*bytes`. */
FILE *memory_stream_open(char **bytes, size_t *size);
