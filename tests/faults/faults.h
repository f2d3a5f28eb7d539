/*
 * Stands in front of the C library, and makes its calls fail on request. A program links to it, or is given it in
 * LD_PRELOAD with FAULT="KIND NUMBER", where KIND is one of fault_names.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum fault_kind {
    FAULT_NONE,
    FAULT_ALLOCATION, /* one fails */
    FAULT_MEMORY,     /* one fails, and all after it */
    FAULT_THREADS,    /* likewise */
    FAULT_SPACE,      /* likewise, of the writes at an offset, which temporary files get */
};

/* FAULT_NONE if there is none of that name. */
enum fault_kind fault_named(const char *name);

/* The call of this kind with that number, counted from 0, will fail. */
void fault_arm(enum fault_kind kind, size_t number);

/* Fails nothing, but notes the number of the first call from each distinct stack, up to `capacity` of them. */
void fault_survey(enum fault_kind kind, size_t *numbers, size_t capacity);

/* Returns how many numbers were noted. */
size_t fault_disarm(void);
