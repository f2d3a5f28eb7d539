/* Exports, for callers outside the library. */
#include <inttypes.h>
#include <strings.h>

#include "api/trace.h"
#include "base/output.h"
#include "export/cut.h"
#include "export/json/json.h"
#include "export/perfetto/perfetto.h"
#include "export/sqlite/sqlite.h"

struct export_call {
    struct store *store;
    struct fenceline_export_options options;
    struct output_request request;
    struct cut cut;
    struct output output;
    struct fenceline_trace *trace;
    bool is_by_extension;
};

static enum fenceline_export_format format_of_path(const char *path)
{
    static const char *const databases[] = {".db", ".sqlite", ".sqlite3"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(databases); i++) {
        if (strcasecmp(extension, databases[i]) == 0)
            return FENCELINE_EXPORT_SQLITE;
    }
    return extension && strcasecmp(extension, ".json") == 0 ? FENCELINE_EXPORT_JSON : FENCELINE_EXPORT_PERFETTO;
}

/* By its extension alone, "out.json.gz" would be a Perfetto trace, and not compressed. */
static bool check_name(const struct export_call *call, struct error *error)
{
    static const char *const packed[] = {".gz", ".zst", ".xz", ".bz2", ".zip"};
    const char *extension = strrchr(call->request.path, '.');
    for (size_t i = 0; call->is_by_extension && extension && i < COUNT_OF(packed); i++) {
        if (strcasecmp(extension, packed[i]) == 0)
            return error_set(error,
                             "%s: an export is not compressed; name its --format, and pipe '-o -' into a compressor",
                             call->request.path);
    }
    return true;
}

static void prepare(struct export_call *call, const char *const *inputs, size_t input_count, const char *path,
                    const struct fenceline_export_options *options)
{
    api_copy_options(&call->options, sizeof(call->options), options);
    call->is_by_extension = call->options.format == FENCELINE_EXPORT_BY_EXTENSION;
    if (call->is_by_extension)
        call->options.format = format_of_path(path);
    call->request = (struct output_request){path, inputs, input_count, call->options.format != FENCELINE_EXPORT_JSON};
}

static bool check_output(void *context, struct error *error)
{
    const struct export_call *call = context;
    return check_name(call, error) && output_check(&call->request, error);
}

bool fenceline_check_export(const char *const *paths, size_t path_count, const char *path,
                            const struct fenceline_export_options *options, struct fenceline_error *error)
{
    struct export_call call = {0};
    prepare(&call, paths, path_count, path, options);
    return api_call(check_output, &call, error);
}

static bool check_range(void *context, struct error *error)
{
    struct export_call *call = context;
    return cut_init(&call->cut, call->store, call->options.from, call->options.to, NULL, error);
}

bool fenceline_check_export_range(const struct fenceline_trace *trace, const char *from, const char *to,
                                  struct fenceline_error *error)
{
    struct export_call call = {trace->store, {.from = from, .to = to}};
    bool valid = api_call(check_range, &call, error);
    cut_free(&call.cut);
    return valid;
}

static void warn_of_early_events(const struct export_call *call)
{
    uint32_t count = call->options.format == FENCELINE_EXPORT_SQLITE ? 0 : cut_count_early_events(&call->cut);
    if (count == 0)
        return;
    vector_reserve(&call->trace->warnings, 1);
    vector_push(&call->trace->warnings,
                memory_format("%s: %" PRIu32 ". Move the files later with --offset, or export to SQLite.",
                              EARLY_EVENTS_DESCRIPTION, count));
}

static bool write_export(void *context, struct error *error)
{
    struct export_call *call = context;
    const struct fenceline_export_options *options = &call->options;
    if (!check_name(call, error) ||
        !cut_init(&call->cut, call->store, options->from, options->to, options->process, error) ||
        !output_open(&call->output, &call->request, error))
        return false;
    switch (options->format) {
    case FENCELINE_EXPORT_PERFETTO:
        export_perfetto(call->store, &call->cut, &call->output);
        break;
    case FENCELINE_EXPORT_JSON:
        export_json(call->store, &call->cut, &call->output);
        break;
    case FENCELINE_EXPORT_SQLITE:
        export_sqlite(call->store, &call->cut, &call->output);
        break;
    default:
        return error_set(error, "there is no export format %d", options->format);
    }
    warn_of_early_events(call);
    output_commit(&call->output);
    return true;
}

bool fenceline_export(struct fenceline_trace *trace, const char *path, const struct fenceline_export_options *options,
                      struct fenceline_error *error)
{
    struct export_call call = {trace->store, .trace = trace};
    prepare(&call, (const char *const *)trace->paths.items, trace->paths.count, path, options);
    bool written = api_call(write_export, &call, error);
    output_close(&call.output);
    cut_free(&call.cut);
    return written;
}
