/* All of a trace's tables. One thread fills them; after that any number may read. */
#pragma once

#include <pthread.h>

#include "base/arg.h"
#include "store/schema.h"
#include "store/table.h"

struct store;

/* Fills `table` from the store's other tables. */
typedef void table_deriver(struct store *store, struct table *table);

/* A file whose arguments are decoded when a query asks. Each reading thread opens its own cursor. */
struct arg_source {
    void *reader;
    void *(*open)(void *reader);
    void (*read)(void *cursor, uint64_t ref, struct arg_visitor visitor);
    void (*close)(void *cursor);
};

struct store {
    struct string_pool *strings; /* borrowed */
    struct table tables[TABLE_COUNT];
    VECTOR(struct arg_source) arg_sources;         /* by trace_file id */
    VECTOR(const struct event_type *) event_types; /* those that models declared, for printing events */
    string_id frame_marker;                        /* the name that the user says marks frames, if any */
    unsigned threads;                              /* how many may work on it at once, for parallel_for() */

    pthread_mutex_t derive_lock;
    table_deriver *_Atomic derivers[TABLE_COUNT];
};

struct store *store_new(struct string_pool *strings);
void store_free(struct store *store);

/* Puts off filling a table until someone reads it. */
void store_derive_later(struct store *store, enum table_id id, table_deriver *deriver);

/* A table to read, derived first if need be. Writers use store->tables. */
const struct table *store_table(struct store *store, enum table_id id);

/* Each machine has one idle thread and one process for it. Their utid and upid are the machine's id. */
static inline bool store_is_idle(const struct store *store, int64_t utid)
{
    return (uint64_t)utid < store->tables[TABLE_MACHINE].row_count;
}

static inline string_id store_intern(struct store *store, const char *text)
{
    return text ? string_pool_intern(store->strings, str_from(text)) : STRING_NONE;
}

/* The text of a string cell; empty for NULL. */
static inline struct str store_text(const struct store *store, int64_t cell)
{
    return string_pool_get(store->strings, cell_string(cell));
}

/* The text of a string cell, or NULL. */
static inline const char *text_or_null(const struct store *store, int64_t cell)
{
    return cell_string(cell) == STRING_NONE ? NULL : store_text(store, cell).data;
}
