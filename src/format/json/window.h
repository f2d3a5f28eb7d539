/* The part of a file that one thread has in memory, followed by zeros. */
#pragma once

#include "base/input.h"

struct json_window {
    byte_buffer storage;
    struct str text;
    uint64_t offset;
    bool reaches_end; /* of the file */
};

static inline void json_window_load(struct json_window *window, struct input *input, uint64_t offset, size_t size)
{
    /* On AMD CPUs the kernel's copy is several times slower unless both sides are aligned alike. */
    enum { ALIGNMENT = 64 };
    vector_reserve(&window->storage, ALIGNMENT + size + INPUT_PADDING);
    char *into = window->storage.items + (offset - (uintptr_t)window->storage.items) % ALIGNMENT;
    window->text = (struct str){into, input_read(input, offset, into, size)};
    memset(into + window->text.size, 0, INPUT_PADDING);
    window->offset = offset;
    window->reaches_end = window->text.size < size;
}

static inline const char *json_window_end(const struct json_window *window)
{
    return window->text.data + window->text.size;
}

/* The end of the window, for a place beyond it. */
static inline const char *json_window_at(const struct json_window *window, uint64_t offset)
{
    return window->text.data + min_u64(offset - window->offset, window->text.size);
}

static inline uint64_t json_window_offset(const struct json_window *window, const char *at)
{
    return window->offset + (uint64_t)(at - window->text.data);
}
