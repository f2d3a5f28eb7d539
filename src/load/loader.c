#include "load/loader.h"

#include "load/file_tables.h"
#include "load/merge.h"
#include "load/models.h"
#include "load/unwrap.h"

struct loader {
    struct string_pool *strings;
    struct store *store;
    struct event_catalog catalog;
    struct unwrapped unwrapped;
    VECTOR(struct source) sources; /* one for each unwrapped trace */

    /* Only while loading. */
    const struct load_request *request;
    struct workers *workers;
    struct models models;
    struct decode_queue queue;
    struct merge merge;
};

static void start_afresh(struct loader *loader)
{
    merge_free(&loader->merge);
    models_free(&loader->models);
    store_free(loader->store);
    loader->store = NULL;
    loader->store = store_new(loader->strings);
    models_start(&loader->models, loader->store, &loader->catalog);
    loader->merge = (struct merge){&loader->queue, loader->models.machine};
}

static bool open_sources(struct loader *loader, struct error *error)
{
    for (size_t i = 0; i < loader->request->path_count; i++) {
        if (!unwrap_path(&loader->unwrapped, loader->request->paths[i], error))
            return false;
    }
    vector_reserve(&loader->sources, loader->unwrapped.traces.count); /* Readers point into these. */
    vector_each(trace, &loader->unwrapped.traces) {
        vector_push(&loader->sources, {.id = (uint32_t)loader->sources.count,
                                       .name = trace->name,
                                       .format = trace->format,
                                       .file = {trace->input, &loader->catalog, loader->strings, loader->workers},
                                       .start_ts = INT64_MAX,
                                       .end_ts = INT64_MIN});
        if (!source_open(vector_last(&loader->sources), error))
            return false;
    }
    loader->queue = (struct decode_queue){loader->sources.items, loader->sources.count, loader->workers};
    return true;
}

static void report_progress(struct loader *loader)
{
    const struct load_request *request = loader->request;
    if (!request->progress)
        return;
    uint64_t total = 0;
    vector_each(source, &loader->sources)
        total += input_size_now(source->file.input);
    if (!request->progress(request->progress_context, min_u64(loader->queue.bytes_taken, total), total))
        error_raise("loading was cancelled");
}

static enum merge_state run_events(struct loader *loader)
{
    file_tables_begin(loader->models.machine, loader->sources.items, loader->sources.count);
    enum merge_state state;
    while ((state = merge_step(&loader->merge)) == MERGE_MORE)
        report_progress(loader);
    return state;
}

static void finish(struct loader *loader)
{
    decode_queue_free(&loader->queue);
    vector_each(source, &loader->sources) {
        struct bare_trace *trace = &loader->unwrapped.traces.items[source->id];
        source_end_decoding(source);
        bare_trace_finish(trace);
        problems_merge(&source->file.problems, &trace->problems);
        problems_merge(&source->file.problems, &source->chunk_problems);
    }
    file_tables_end(loader->models.machine, loader->sources.items, loader->sources.count);
    models_finish(&loader->models);
    file_tables_write_stats(loader->models.machine, loader->sources.items, loader->sources.count);
}

static bool read_sources(void *context, struct error *error)
{
    struct loader *loader = context;

    /* Nearly every file is in order. One that is not costs a second pass, rather than every file a sort. */
    if (run_events(loader) == MERGE_TOO_LATE) {
        decode_queue_replan(&loader->queue);
        start_afresh(loader);
        if (run_events(loader) == MERGE_TOO_LATE)
            return error_set(error, "the file changed while it was being read");
    }
    finish(loader);
    return true;
}

static bool load(void *context, struct error *error)
{
    struct loader *loader = context;
    loader->strings = string_pool_new();
    loader->workers = workers_new(loader->request->threads);
    event_catalog_init(&loader->catalog);
    start_afresh(loader); /* Readers bind the events that the models ask for. */
    if (!open_sources(loader, error))
        return false;
    if (error_guard(read_sources, loader, error))
        return true;
    return loader->sources.count == 1 && error_prefix(error, loader->sources.items[0].name);
}

struct loader *loader_load(const struct load_request *request, struct error *error)
{
    struct loader *loader = NEW(struct loader);
    loader->request = request;
    bool loaded = error_guard(load, loader, error);
    if (!loaded)
        unwrapped_cancel(&loader->unwrapped); /* A worker may be waiting for a pipe. */
    decode_queue_free(&loader->queue);
    merge_free(&loader->merge);
    models_free(&loader->models);
    workers_free(loader->workers);
    if (loaded)
        return loader;
    loader_free(loader);
    return NULL;
}

struct store *loader_store(const struct loader *loader)
{
    return loader->store;
}

void loader_free(struct loader *loader)
{
    if (!loader)
        return;
    store_free(loader->store);
    vector_each(source, &loader->sources)
        source_close(source);
    vector_free(&loader->sources);
    unwrapped_free(&loader->unwrapped);
    string_pool_free(loader->strings);
    free(loader);
}
