/*
 * Finds the layer's record of a Vulkan handle, without a lock. A removed record stays in its bucket until another
 * handle takes it over, so a reader never meets freed memory. Vulkan's own rules keep the users of one handle apart.
 */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"

enum { HANDLE_BUCKET_BITS = 12, HANDLE_BUCKETS = 1 << HANDLE_BUCKET_BITS };

/* The first member of each record. */
struct handle_entry {
    _Atomic uint64_t key; /* 0 if free */
    struct handle_entry *next;
};

/* All zeros is empty. A table's records have one size. */
struct handle_table {
    struct handle_entry *_Atomic buckets[HANDLE_BUCKETS];
};

/* For any handle: those that are not dispatchable are integers on 32-bit machines. */
#define HANDLE_KEY(handle) (sizeof(handle) == 8 ? (uint64_t)(handle) : (uint64_t)(uintptr_t)(handle)) /* NOLINT */

static inline size_t handle_bucket(uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HANDLE_BUCKET_BITS));
}

static inline void *handles_find(struct handle_table *table, uint64_t key)
{
    struct handle_entry *entry = key ? table->buckets[handle_bucket(key)] : NULL;
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

/* Returns a zeroed record, or NULL without memory. */
void *handles_add(struct handle_table *table, uint64_t key, size_t size);

static inline void handles_remove(struct handle_entry *entry)
{
    entry->key = 0;
}

void handles_visit(struct handle_table *table, void (*visit)(void *record));
void handles_free(struct handle_table *table);
