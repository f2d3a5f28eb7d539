/* The timeline, for callers outside the library. */
#include "api/trace.h"
#include "server/http.h"
#include "server/page.h"
#include "server/standalone.h"
#include "server/viewer.h"

struct fenceline_view {
    struct viewer viewer;
};

static bool check_build(void *context, struct error *error)
{
    (void)context;
    return page_check(error) && http_check(error);
}

bool fenceline_check_view(struct fenceline_error *error)
{
    return api_call(check_build, NULL, error);
}

struct starting {
    struct store *store;
    struct fenceline_view_options options;
    struct fenceline_view *view;
};

static bool start_view(void *context, struct error *error)
{
    struct starting *starting = context;
    uint64_t memory = api_bytes_or_default(starting->options.query_memory_bytes, FENCELINE_QUERY_MEMORY_MB);
    starting->view = NEW(struct fenceline_view);
    return viewer_start(&starting->view->viewer, starting->store, starting->options.port, memory, error);
}

struct fenceline_view *fenceline_view_start(struct fenceline_trace *trace, const struct fenceline_view_options *options,
                                            struct fenceline_error *error)
{
    struct starting starting = {trace->store};
    api_copy_options(&starting.options, sizeof(starting.options), options);
    if (api_call(start_view, &starting, error))
        return starting.view;
    fenceline_view_stop(starting.view);
    return NULL;
}

const char *fenceline_view_address(const struct fenceline_view *view)
{
    return view->viewer.address;
}

void fenceline_view_stop(struct fenceline_view *view)
{
    if (view)
        viewer_stop(&view->viewer);
    free(view);
}

struct html_call {
    struct store *store;
    struct output_request request;
    struct fenceline_html_options options;
    struct output output;
    struct error left_out;
};

static bool check_html(void *context, struct error *error)
{
    const struct html_call *call = context;
    return page_check(error) && output_check(&call->request, error);
}

bool fenceline_check_html(const char *const *paths, size_t path_count, const char *path, struct fenceline_error *error)
{
    return api_call(check_html, &(struct html_call){.request = {path, paths, path_count}}, error);
}

static bool write_html(void *context, struct error *error)
{
    struct html_call *call = context;
    uint64_t max_bytes = api_bytes_or_default(call->options.max_bytes, FENCELINE_HTML_MB);
    if (!page_check(error) || !output_open(&call->output, &call->request, error) ||
        !standalone_write(call->store, &call->output, max_bytes, &call->left_out, error))
        return false;
    output_commit(&call->output);
    return true;
}

bool fenceline_write_html(struct fenceline_trace *trace, const char *path, const struct fenceline_html_options *options,
                          struct fenceline_error *error)
{
    struct html_call call = {trace->store, {path, (const char *const *)trace->paths.items, trace->paths.count}};
    api_copy_options(&call.options, sizeof(call.options), options);
    bool written = api_call(write_html, &call, error);
    output_close(&call.output);
    if (written && call.left_out.message[0] && call.options.on_left_out)
        call.options.on_left_out(call.options.context, call.left_out.message);
    return written;
}
