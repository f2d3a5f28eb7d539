#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

enum { LEAST_PAGE_BYTES = 64 << 10, MOST_PAGE_BYTES = 16 << 20 };

/* A huge page rounds an array up by as much as 2 MB. */
enum { LEAST_HUGE_BYTES = 4 << 20 };

struct arena_page {
    struct arena_page *previous;
    size_t total; /* with all those before it */
    char bytes[];
};

static void *or_raise(void *allocated)
{
    if (!allocated)
        error_raise("out of memory");
    return allocated;
}

/* Faulting large arrays in by small pages takes up to a fifth of a load. This is advice, and may be ignored. */
static void *with_huge_pages(void *allocated, size_t size)
{
    if (size >= LEAST_HUGE_BYTES) {
        /* Whole pages at both ends, or the mapping would be split, and realloc() would have to copy. */
        size_t lead = (uintptr_t)allocated % (size_t)getpagesize();
        madvise((char *)allocated - lead, lead + malloc_usable_size(allocated), MADV_HUGEPAGE);
    }
    return allocated;
}

void *memory_zeroed(size_t count, size_t size)
{
    return with_huge_pages(or_raise(calloc(max_u64(count, 1), size)), count * size);
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return with_huge_pages(or_raise(reallocarray(old, max_u64(count, 1), size)), count * size);
}

void memory_give_back(void)
{
    malloc_trim(0);
}

static struct str terminate_copy(char *copy, struct str text)
{
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return (struct str){copy, text.size};
}

char *memory_copy_text(struct str text)
{
    char *copy = memory_resize(NULL, text.size + 1, 1);
    terminate_copy(copy, text);
    return copy;
}

char *memory_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_raise(size < 0 ? NULL : text);
}

/* Pages grow with the arena. One that is likely to fill is faulted in at once, which takes half as long. */
static void add_page(struct arena *arena, size_t least)
{
    size_t total = arena->pages ? arena->pages->total : 0;
    size_t size = max_u64(max_u64(least, LEAST_PAGE_BYTES), min_u64(total / 32, MOST_PAGE_BYTES));
    struct arena_page *page = memory_resize(NULL, sizeof(*page) + size, 1);
    if (total > 0)
        madvise((char *)page - (uintptr_t)page % (size_t)getpagesize(), size, MADV_POPULATE_WRITE);
    *page = (struct arena_page){arena->pages, total + size};
    *arena = (struct arena){.pages = page, .next = page->bytes, .left = size};
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > arena->left || !arena->next)
        add_page(arena, size);
    void *allocated = arena->next;
    arena->next += size;
    arena->left -= size;
    return allocated;
}

struct str arena_copy(struct arena *arena, struct str text)
{
    return terminate_copy(arena_alloc(arena, text.size + 1), text);
}

void arena_free(struct arena *arena)
{
    while (arena->pages) {
        struct arena_page *page = arena->pages;
        arena->pages = page->previous;
        free(page);
    }
    *arena = (struct arena){0};
}
