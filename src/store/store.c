#include "store/store.h"

#include "base/error.h"

struct store *store_new(struct string_pool *strings)
{
    struct store *store = NEW(struct store);
    store->strings = strings;
    for (int id = 0; id < TABLE_COUNT; id++)
        store->tables[id].column_count = table_schemas[id].stored_count;

    /* One derived table may need another. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&store->derive_lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return store;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    for (int id = 0; id < TABLE_COUNT; id++)
        table_clear(&store->tables[id]);
    vector_free(&store->arg_sources);
    vector_free(&store->event_types);
    pthread_mutex_destroy(&store->derive_lock);
    free(store);
}

void store_derive_later(struct store *store, enum table_id id, table_deriver *deriver)
{
    store->derivers[id] = deriver;
}

struct derivation {
    struct store *store;
    enum table_id id;
};

static bool derive(void *context, struct error *error)
{
    (void)error;
    const struct derivation *derivation = context;
    struct store *store = derivation->store;
    table_deriver *deriver = store->derivers[derivation->id];
    if (deriver) {
        table_clear(&store->tables[derivation->id]); /* An earlier try may have run out of memory. */
        deriver(store, &store->tables[derivation->id]);
        store->derivers[derivation->id] = NULL;
    }
    return true;
}

const struct table *store_table(struct store *store, enum table_id id)
{
    if (store->derivers[id]) {
        struct error error;
        pthread_mutex_lock(&store->derive_lock);
        bool derived = error_guard(derive, &(struct derivation){store, id}, &error);
        pthread_mutex_unlock(&store->derive_lock);
        if (!derived)
            error_raise("%s", error.message);
    }
    return &store->tables[id];
}
