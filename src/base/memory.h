/* Allocation that raises "out of memory" and never returns NULL. Release with free(). */
#pragma once

#include <stdlib.h>

#include "base/str.h"

__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *memory_copy_text(struct str text);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *memory_format(const char *format, ...);

/* Returns freed pages to the system. What one thread's heap holds on to, no other thread can use. */
void memory_give_back(void);

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed(count, sizeof(type)))

/* Many small allocations that are freed together. All zeros is an empty arena. */
struct arena {
    struct arena_page *pages;
    char *next;
    size_t left;
};

/* The memory is aligned to 8 bytes, and not cleared. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);

/* The copy ends in NUL. */
struct str arena_copy(struct arena *arena, struct str text);
void arena_free(struct arena *arena);
