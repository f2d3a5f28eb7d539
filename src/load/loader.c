#include "load/loader.h"

#include "base/stack.h"
#include "format/proto/descriptor_set.h"
#include "import/importer.h"
#include "load/align.h"
#include "load/file_tables.h"
#include "load/kernel_feed.h"
#include "load/models.h"
#include "load/unwrap.h"
#include "model/slices.h"

struct loader {
    struct string_pool *strings;
    struct store *store;
    struct event_catalog catalog;
    struct unwrapped unwrapped;
    char *why_empty;
    source_list sources; /* one for each unwrapped trace */

    /* Only while loading. */
    const struct load_request *request;
    byte_buffer descriptors;
    size_t outer_count, embedded_count;
    struct workers *workers;
    machine_plan plan;
    bool is_aligned; /* by all that a whole pass finds */
    source_list by_name;
    struct source *importing;
    struct models models;
    struct decode_queue queue;
    struct kernel_feed *feed;
};

static void start_afresh(struct loader *loader)
{
    models_free(&loader->models);
    store_free(loader->store);
    loader->store = NULL;
    loader->store = store_new(loader->strings);
    loader->store->threads = workers_count(loader->workers);
    machine_plan_make(&loader->plan, &loader->sources);
    models_start(&loader->models, loader->store, &loader->catalog, (uint32_t)loader->plan.count);
    vector_each(source, &loader->sources)
        (*source)->machine = loader->models.machines.items[(*source)->machine_id].machine;
}

static void take_embedded(struct loader *loader, struct source *source)
{
    size_t first = loader->unwrapped.traces.count;
    loader->unwrapped.path_index = source->path_index;
    vector_each(input, &source->file.embedded) {
        if (!*input)
            continue;
        if (++loader->embedded_count > MAX_EMBEDDED * loader->outer_count)
            error_raise("%s: more than %d traces are embedded in it", source->name, MAX_EMBEDDED);
        vector_reserve(&loader->unwrapped.inputs, 1);
        struct input *taken = *input;
        *input = NULL;
        problems_add(&source->file.problems, PROBLEM_EMBEDDED_SKIPPED,
                     !unwrap_embedded(&loader->unwrapped, taken, source->name), 0);
    }
    vector_each(guest, &source->file.guests) {
        vector_reserve(&loader->unwrapped.inputs, 1);
        struct guest_trace taken = *guest;
        guest->input = NULL;
        if (taken.input)
            unwrap_guest(&loader->unwrapped, &taken, source->name, source->format);
    }
    for (size_t i = first; i < loader->unwrapped.traces.count; i++)
        loader->unwrapped.traces.items[i].outer = source;
}

static void apply_settings(struct loader *loader, struct source *source, size_t path_index)
{
    const struct path_settings *settings = &loader->request->settings[path_index];
    source->path_index = path_index;
    source->offset_ns = settings->offset_ns;
    source->has_offset = settings->has_offset;
    if (settings->machine_name)
        source->machine_name = store_text(loader->store, store_intern(loader->store, settings->machine_name)).data;
}

static struct source *add_source(struct loader *loader, const struct bare_trace *trace)
{
    vector_reserve(&loader->sources, 1);
    struct source *source = NEW(struct source);
    *source = (struct source){.id = (uint32_t)loader->sources.count,
                              .name = trace->name,
                              .outer = trace->outer,
                              .format = trace->format,
                              .file = {trace->input, &loader->catalog, loader->strings, loader->workers}};
    source->file.descriptors = (struct str){loader->descriptors.items, loader->descriptors.count};
    source->file.expansion = &loader->unwrapped.expansion;
    source->file.guest_id = trace->guest_id;
    source->file.is_only_machine = trace->is_only_machine;
    source->file.is_member = trace->is_member;
    source->file.file_count = loader->unwrapped.traces.count;
    for (size_t i = loader->sources.count; i-- > 0 && !source->file.earlier_reader;) {
        if (loader->sources.items[i]->format == source->format)
            source->file.earlier_reader = loader->sources.items[i]->reader;
    }
    vector_push(&loader->sources, source);
    apply_settings(loader, source, trace->path_index);
    return source;
}

/* The traces close up over those that are refused, so that each keeps the place of its source. */
static bool open_new_sources(struct loader *loader, struct error *error)
{
    struct unwrapped *unwrapped = &loader->unwrapped;
    for (size_t next = loader->sources.count; next < unwrapped->traces.count; next++) {
        struct source *source = add_source(loader, &unwrapped->traces.items[next]);
        if (source_open(source, error)) {
            struct bare_trace trace = unwrapped->traces.items[next];
            unwrapped->traces.items[next].name = NULL;
            unwrapped->traces.items[source->id] = trace;
            take_embedded(loader, source);
        } else if (unwrap_skip_refused(unwrapped, next, source->id)) {
            loader->outer_count -= !source->outer;
            source_close(loader->sources.items[--loader->sources.count]);
        } else {
            return false;
        }
    }
    unwrapped->traces.count = loader->sources.count;
    return true;
}

static void report_progress(struct loader *loader)
{
    const struct load_request *request = loader->request;
    if (!request->progress)
        return;
    uint64_t done = 0, total = 0;
    vector_each(source, &loader->sources) {
        uint64_t size = input_size_now((*source)->file.input);
        done += min_u64((*source)->bytes_done, size);
        total += size;
    }
    if (!request->progress(request->progress_context, done, total))
        error_raise("loading was cancelled");
}

static void note_imported(void *context, uint64_t bytes)
{
    struct loader *loader = context;
    loader->importing->bytes_done += bytes;
    report_progress(loader);
}

static bool import_source(struct loader *loader, struct source *source, struct error *error)
{
    struct machine *machine = source->machine;
    const struct table *counter = &loader->store->tables[TABLE_COUNTER];
    uint32_t first_value = counter->row_count;
    slices_take_bounds(machine->slices, &source->imported_start_ts, &source->imported_end_ts);
    machine_enter(machine, source->id);
    loader->importing = source;
    struct gpus *gpus = loader->models.machines.items[source->machine_id].gpus;
    struct import import = {machine, gpus, &source->file, &source->chunk_problems, note_imported, loader};
    if (!import_file(source->format, source->reader, &import, error))
        return false;
    slices_take_bounds(machine->slices, &source->imported_start_ts, &source->imported_end_ts);
    table_widen_range(counter, COUNTER_TS, first_value, &source->imported_start_ts, &source->imported_end_ts);
    take_embedded(loader, source);
    return true;
}

static int compare_names(const void *left, const void *right)
{
    const struct source *a = *(struct source *const *)left, *b = *(struct source *const *)right;
    int by_name = strverscmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->id, b->id);
}

/* Work that two files hold goes to the first to be imported, which the order of the arguments must not decide. */
static bool import_sources(struct loader *loader, struct error *error)
{
    loader->by_name.count = 0;
    vector_each(source, &loader->sources)
        vector_push(&loader->by_name, *source);
    vector_sort(&loader->by_name, compare_names);
    vector_each(source, &loader->by_name) {
        if (!import_source(loader, *source, error))
            return false;
    }
    return true;
}

/* False if some came too late. */
static bool feed_kernel_events(struct loader *loader)
{
    loader->feed = kernel_feed_new(&loader->queue, loader->models.commons);
    enum feed_state state;
    do {
        state = kernel_feed_step(loader->feed);
        report_progress(loader);
    } while (state == FEED_MORE);
    kernel_feed_free(loader->feed);
    loader->feed = NULL;
    return state == FEED_DONE;
}

enum pass_result { PASS_DONE, PASS_AGAIN, PASS_FAILED };

static enum pass_result run_pass(struct loader *loader, struct error *error)
{
    vector_each(source, &loader->sources) {
        (*source)->chunk_problems = (struct problems){0};
        (*source)->bytes_done = 0;
        (*source)->start_ts = INT64_MAX;
        (*source)->end_ts = INT64_MIN;
    }
    file_tables_begin(loader->store, &loader->sources);
    if (!feed_kernel_events(loader))
        return PASS_AGAIN;
    if (!import_sources(loader, error))
        return PASS_FAILED;
    if (loader->sources.count < loader->unwrapped.traces.count)
        return PASS_AGAIN;
    /* A file may say only after its events which machine it is from, and which clock it is on. */
    bool has_changed = machine_plan_make(&loader->plan, &loader->sources);
    if (!loader->is_aligned)
        has_changed |= align_sources(&loader->sources);
    loader->is_aligned = true;
    return has_changed ? PASS_AGAIN : PASS_DONE;
}

static void finish(struct loader *loader)
{
    decode_queue_free(&loader->queue);
    vector_each(listed, &loader->sources) {
        struct source *source = *listed;
        struct bare_trace *trace = &loader->unwrapped.traces.items[source->id];
        source_end_decoding(source);
        bare_trace_finish(trace);
        align_problems(source);
        problems_merge(&source->file.problems, &trace->problems);
        problems_merge(&source->file.problems, &source->chunk_problems);
    }
    memory_give_back();
    file_tables_end(&loader->models, &loader->plan, &loader->sources);
    models_finish(&loader->models);
    file_tables_write_stats(&loader->models, &loader->sources);
    align_write_tables(loader->store, &loader->sources);
}

/*
 * Nearly every load takes one pass. Kernel events that are out of order, or that an importer finds embedded in its
 * file, cost another, as does a clock that only a file's events tie to the others, which spares every other file a sort
 * or a search.
 */
static bool read_sources(void *context, struct error *error)
{
    enum { MAX_PASSES = 7 };
    struct loader *loader = context;
    enum pass_result result;
    for (int pass = 1; (result = run_pass(loader, error)) == PASS_AGAIN; pass++) {
        if (pass == MAX_PASSES)
            return error_set(error, "the file changed while it was being read, or has traces embedded too deeply");
        if (!open_new_sources(loader, error))
            return false;
        decode_queue_replan(&loader->queue);
        start_afresh(loader);
    }
    if (result == PASS_DONE)
        finish(loader);
    return result == PASS_DONE;
}

static bool load(void *context, struct error *error)
{
    struct loader *loader = context;
    loader->strings = string_pool_new();
    stack_reserve();
    loader->workers = workers_new(loader->request->threads);
    const char *descriptors_path = loader->request->descriptors_path;
    if (descriptors_path && !descriptor_set_load(descriptors_path, &loader->descriptors, error))
        return false;
    event_catalog_init(&loader->catalog);
    start_afresh(loader); /* Readers bind the events that the models ask for. */
    for (size_t i = 0; i < loader->request->path_count; i++) {
        loader->unwrapped.path_index = i;
        const struct path_settings *settings = &loader->request->settings[i];
        if (unwrap_path(&loader->unwrapped, loader->request->paths[i], settings->bytes,
                        settings->has_fd ? settings->fd : -1, error))
            continue;
        if (!loader->request->allow_empty || loader->request->path_count > 1 || !loader->unwrapped.met_empty_file)
            return false;
        loader->why_empty = memory_format("%s", error->message);
    }
    loader->outer_count = loader->unwrapped.traces.count;
    loader->queue = (struct decode_queue){&loader->sources, loader->workers};
    if (!open_new_sources(loader, error))
        return false;
    start_afresh(loader);
    align_sources(&loader->sources);
    if (error_guard(read_sources, loader, error))
        return true;
    return loader->outer_count == 1 && error_prefix(error, loader->sources.items[0]->name);
}

struct loader *loader_load(const struct load_request *request, struct error *error)
{
    struct loader *loader = NEW(struct loader);
    loader->request = request;
    bool loaded = error_guard(load, loader, error);
    if (!loaded)
        unwrapped_cancel(&loader->unwrapped); /* A worker may be waiting for a pipe. */
    decode_queue_free(&loader->queue);
    kernel_feed_free(loader->feed);
    models_free(&loader->models);
    vector_free(&loader->plan);
    vector_free(&loader->by_name);
    workers_free(loader->workers);
    memory_give_back();
    if (loaded)
        return loader;
    loader_free(loader);
    return NULL;
}

struct store *loader_store(const struct loader *loader)
{
    return loader->store;
}

const char *loader_why_empty(const struct loader *loader)
{
    return loader->why_empty;
}

void loader_free(struct loader *loader)
{
    if (!loader)
        return;
    store_free(loader->store);
    vector_each(source, &loader->sources)
        source_close(*source);
    vector_free(&loader->sources);
    unwrapped_free(&loader->unwrapped);
    string_pool_free(loader->strings);
    free(loader->why_empty);
    vector_free(&loader->descriptors);
    free(loader);
}
