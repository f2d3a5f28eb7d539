#include "base/memory_stream.h"

#include <stdlib.h>
#include <string.h>

struct stream {
    char **bytes;
    size_t *size, capacity;
};

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
    struct stream *stream = cookie;
    size_t needed = *stream->size + size;
    if (needed > stream->capacity) {
        char *grown = realloc(*stream->bytes, needed * 2);
        if (!grown)
            return 0;
        *stream->bytes = grown;
        stream->capacity = needed * 2;
    }
    memcpy(*stream->bytes + *stream->size, bytes, size);
    *stream->size = needed;
    return (ssize_t)size;
}

/* Only ftell() works. */
static int tell(void *cookie, off64_t *offset, int whence)
{
    if (*offset != 0 || whence == SEEK_SET)
        return -1;
    *offset = (off64_t) * ((struct stream *)cookie)->size;
    return 0;
}

static int release(void *cookie)
{
    free(cookie);
    return 0;
}

FILE *memory_stream_open(char **bytes, size_t *size)
{
    *bytes = NULL;
    *size = 0;
    struct stream *stream = malloc(sizeof(*stream));
    if (!stream)
        return NULL;
    *stream = (struct stream){bytes, size};
    FILE *file = fopencookie(stream, "w", (cookie_io_functions_t){NULL, append, tell, release});
    if (!file)
        free(stream);
    return file;
}
