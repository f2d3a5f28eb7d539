/* Adds to, walks and frees a table of handles. */
#include "layer/handles.h"

#include <stdlib.h>

void *handles_add(struct handle_table *table, uint64_t key, size_t size)
{
    struct handle_entry *_Atomic *bucket = &table->buckets[handle_bucket(key)];
    for (struct handle_entry *entry = *bucket; entry; entry = entry->next) {
        uint64_t none = 0;
        if (atomic_compare_exchange_strong(&entry->key, &none, key)) {
            memset(entry + 1, 0, size - sizeof(*entry));
            return entry;
        }
    }
    struct handle_entry *entry = calloc(1, size);
    if (!entry)
        return NULL;
    entry->key = key;
    struct handle_entry *first = *bucket;
    do
        entry->next = first;
    while (!atomic_compare_exchange_weak(bucket, &first, entry));
    return entry;
}

void handles_visit(struct handle_table *table, void (*visit)(void *record))
{
    for (size_t i = 0; i < HANDLE_BUCKETS; i++) {
        for (struct handle_entry *entry = table->buckets[i]; entry; entry = entry->next) {
            if (entry->key)
                visit(entry);
        }
    }
}

void handles_free(struct handle_table *table)
{
    for (size_t i = 0; i < HANDLE_BUCKETS; i++) {
        for (struct handle_entry *entry = table->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            free(entry);
        }
    }
}
