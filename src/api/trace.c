/* Opening and closing traces, and what every public call shares. */
#include "api/trace.h"

#include "analysis/frames/frames.h"
#include "analysis/units.h"
#include "analysis/warnings.h"
#include "base/escape.h"
#include "load/loader.h"

const char *fenceline_version(void)
{
    return FENCELINE_VERSION;
}

void fenceline_write_text(FILE *out, const char *text)
{
    escape_terminal(out, str_from(text), SIZE_MAX);
}

bool api_call(bool (*action)(void *context, struct error *error), void *context, struct fenceline_error *error)
{
    struct error cause;
    if (error_guard(action, context, &cause))
        return true;
    if (error)
        snprintf(error->message, sizeof(error->message), "%s", cause.message);
    return false;
}

void api_copy_options(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (theirs)
        memcpy(ours, theirs, min_u64(size, *(const size_t *)theirs));
}

static void collect_warnings(struct fenceline_trace *trace)
{
    for (uint32_t row = 0; row < store_table(trace->store, TABLE_STATS)->row_count; row++) {
        vector_reserve(&trace->warnings, 1);
        char *warning = warning_of_stat(trace->store, row);
        if (warning)
            vector_push(&trace->warnings, warning);
    }
}

bool fenceline_parse_duration(const char *text, int64_t *ns)
{
    return parse_duration(text + (text[0] == '+' && text[1] != '-'), ns);
}

static struct path_settings *read_path_options(const struct fenceline_path_options *theirs, size_t count)
{
    struct path_settings *settings = NEW_ARRAY(struct path_settings, count);
    for (size_t i = 0; theirs && i < count; i++) {
        struct fenceline_path_options ours;
        api_copy_options(&ours, sizeof(ours), (const char *)theirs + i * theirs->size);
        settings[i] = (struct path_settings){ours.machine,
                                             ours.offset_ns,
                                             ours.has_offset || ours.offset_ns != 0,
                                             (struct str){ours.data, ours.data_size},
                                             ours.has_fd,
                                             ours.fd};
    }
    return settings;
}

/* In full, since the caller may change its folder. */
static void remember_paths(struct fenceline_trace *trace, const struct load_request *request)
{
    const char *const *paths = request->paths;
    vector_reserve(&trace->paths, request->path_count);
    for (size_t i = 0; i < request->path_count; i++) {
        if (request->settings[i].bytes.data || request->settings[i].has_fd)
            continue;
        char *full = strcmp(paths[i], "-") == 0 ? NULL : realpath(paths[i], NULL);
        vector_push(&trace->paths, full ? full : memory_format("%s", paths[i]));
    }
}

/* Only a marker that was asked for makes loading look for frames. */
static void attach_frames(struct fenceline_trace *trace, const char *marker)
{
    frames_derive_later(trace->store);
    if (!marker || !*marker)
        return;
    trace->store->frame_marker = store_intern(trace->store, marker);
    if (frames_have_marker(trace->store))
        return;
    vector_reserve(&trace->warnings, 1);
    vector_push(&trace->warnings,
                memory_format("The frame marker '%s' gave no frames: no process has two slices, markers or kernel "
                              "events of that name in a row. Give the whole name, without the number after it.",
                              marker));
}

struct opening {
    struct load_request request;
    const struct fenceline_path_options *path_options;
    const char *frame_marker;
    struct fenceline_trace *trace;
};

static bool open_trace(void *context, struct error *error)
{
    struct opening *opening = context;
    if (opening->request.path_count == 0)
        return error_set(error, "no trace was named");
    opening->request.settings = read_path_options(opening->path_options, opening->request.path_count);
    struct fenceline_trace *trace = opening->trace = NEW(struct fenceline_trace);
    trace->loader = loader_load(&opening->request, error);
    if (!trace->loader)
        return false;
    trace->store = loader_store(trace->loader);
    remember_paths(trace, &opening->request);
    if (loader_why_empty(trace->loader))
        vector_push(&trace->warnings, memory_format("%s", loader_why_empty(trace->loader)));
    else
        collect_warnings(trace);
    attach_frames(trace, opening->frame_marker);
    return true;
}

struct fenceline_trace *fenceline_open(const char *const *paths, size_t path_count,
                                       const struct fenceline_open_options *options, struct fenceline_error *error)
{
    struct fenceline_open_options chosen;
    api_copy_options(&chosen, sizeof(chosen), options);
    struct opening opening = {{paths, path_count, chosen.threads, chosen.progress, chosen.progress_context}};
    opening.request.allow_empty = chosen.allow_empty;
    opening.request.descriptors_path = chosen.descriptors_path;
    opening.path_options = chosen.path_options;
    opening.frame_marker = chosen.frame_marker;
    bool opened = api_call(open_trace, &opening, error);
    free(opening.request.settings);
    if (opened)
        return opening.trace;
    fenceline_close(opening.trace);
    return NULL;
}

struct fenceline_trace *fenceline_open_memory(const char *name, const void *data, size_t data_size,
                                              const struct fenceline_open_options *options,
                                              struct fenceline_error *error)
{
    struct fenceline_open_options chosen;
    struct fenceline_path_options bytes;
    api_copy_options(&chosen, sizeof(chosen), options);
    api_copy_options(&bytes, sizeof(bytes), chosen.path_options);
    chosen.size = sizeof(chosen);
    chosen.path_options = &bytes;
    bytes.size = sizeof(bytes);
    bytes.data = data ? data : ""; /* An empty buffer often has no address, and must not become a file's name. */
    bytes.data_size = data ? data_size : 0;
    return fenceline_open(&name, 1, &chosen, error);
}

void fenceline_close(struct fenceline_trace *trace)
{
    if (!trace)
        return;
    vector_each(warning, &trace->warnings)
        free(*warning);
    vector_free(&trace->warnings);
    vector_each(path, &trace->paths)
        free(*path);
    vector_free(&trace->paths);
    loader_free(trace->loader);
    free(trace);
}

bool fenceline_is_empty(const struct fenceline_trace *trace)
{
    return loader_why_empty(trace->loader) != NULL;
}

void fenceline_bounds(const struct fenceline_trace *trace, int64_t *start, int64_t *end)
{
    const struct table *bounds = &trace->store->tables[TABLE_TRACE_BOUNDS];
    *start = table_get(bounds, BOUNDS_START_TS, 0);
    *end = table_get(bounds, BOUNDS_END_TS, 0);
}

const char *fenceline_warning(const struct fenceline_trace *trace, size_t index)
{
    return index < trace->warnings.count ? trace->warnings.items[index] : NULL;
}
