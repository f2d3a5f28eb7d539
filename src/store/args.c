#include "store/args.h"

void args_add(struct store *store, int64_t *set, string_id key, enum arg_type type, int64_t cell)
{
    struct row row = table_append(&store->tables[TABLE_STORED_ARG]);
    if (*set == CELL_NULL)
        *set = row.id + 1;
    row_set(row, STORED_ARG_SET, *set);
    row_set(row, STORED_ARG_KEY, key);
    row_set(row, STORED_ARG_TYPE, type);
    row_set(row, STORED_ARG_VALUE, cell);
}

void args_include(struct store *store, int64_t *set, int64_t other_set)
{
    if (other_set != CELL_NULL)
        args_add(store, set, STRING_NONE, ARG_NULL, other_set);
}

/* Remembers that the visitor has had enough, for the sets that follow an included one. */
struct visit {
    struct arg_visitor visitor;
    bool stopped;
};

static bool forward(void *context, const struct arg *arg)
{
    struct visit *visit = context;
    visit->stopped = visit->stopped || !visit->visitor.visit(visit->visitor.context, arg);
    return !visit->stopped;
}

static void visit_stored(struct arg_reader *reader, int64_t set, struct arg_visitor visitor)
{
    const struct store *store = reader->store;
    const struct table *args = &store->tables[TABLE_STORED_ARG];
    struct visit visit = {visitor, false};
    for (int64_t at = set - 1; at >= 0 && at < args->row_count && !visit.stopped; at++) {
        uint32_t row = (uint32_t)at;
        if (table_get(args, STORED_ARG_SET, row) != set)
            break;
        int64_t key = table_get(args, STORED_ARG_KEY, row), cell = table_get(args, STORED_ARG_VALUE, row);
        if (key == STRING_NONE) {
            args_visit(reader, cell, (struct arg_visitor){forward, &visit, visitor.needed_key});
            continue;
        }
        struct arg arg = {store_text(store, key), (enum arg_type)table_get(args, STORED_ARG_TYPE, row), {cell}};
        if (arg.type == ARG_STRING)
            arg.text = store_text(store, cell);
        else if (arg.type == ARG_REAL)
            arg.real = cell_real(cell);
        forward(&visit, &arg);
    }
}

void args_visit(struct arg_reader *reader, int64_t set, struct arg_visitor visitor)
{
    uint64_t origin = (uint64_t)set >> ARG_REF_BITS;
    if (origin == 0) {
        visit_stored(reader, set, visitor);
    } else if (origin <= reader->store->arg_sources.count && reader->store->arg_sources.items[origin - 1].open) {
        const struct arg_source *source = &reader->store->arg_sources.items[origin - 1];
        void **cursor = vector_at(&reader->cursors, origin - 1);
        if (!*cursor)
            *cursor = source->open(source->reader);
        source->read(*cursor, (uint64_t)set & ((UINT64_C(1) << ARG_REF_BITS) - 1), visitor);
    }
}

void arg_reader_free(struct arg_reader *reader)
{
    for (size_t file = 0; file < reader->cursors.count; file++) {
        if (reader->cursors.items[file])
            reader->store->arg_sources.items[file].close(reader->cursors.items[file]);
    }
    vector_free(&reader->cursors);
}
