/*
 * Sets of arguments. An arg_set_id names either a place in a trace file, which is decoded only when someone asks, or
 * rows of _stored_arg, for arguments that a model made or merged.
 */
#pragma once

#include "store/store.h"

/* A reader's reference to a place in its file has this many bits. */
enum { ARG_REF_BITS = 48 };

static inline int64_t arg_set_in_file(uint32_t file, uint64_t ref)
{
    return (int64_t)((uint64_t)(file + 1) << ARG_REF_BITS | ref);
}

/*
 * Each of these adds to the stored set `*set`, which starts as CELL_NULL. A set's arguments must be added in one go,
 * with none for another set between them.
 */
void args_add(struct store *store, int64_t *set, string_id key, enum arg_type type, int64_t cell);
void args_include(struct store *store, int64_t *set, int64_t other_set);

/* One thread's cursors into the files. Start with {.store = store}. */
struct arg_reader {
    struct store *store;
    VECTOR(void *) cursors;
};

/* Any number is safe as `set`; one that names no set has no meaning. May raise. */
void args_visit(struct arg_reader *reader, int64_t set, struct arg_visitor visitor);
void arg_reader_free(struct arg_reader *reader);
