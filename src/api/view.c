/* The timeline, for callers outside the library. */
#include "api/trace.h"
#include "server/http.h"
#include "server/page.h"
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
    uint64_t memory = starting->options.query_memory_bytes;
    starting->view = NEW(struct fenceline_view);
    return viewer_start(&starting->view->viewer, starting->store, starting->options.port,
                        memory ? min_u64(memory, INT64_MAX) : FENCELINE_QUERY_MEMORY_MB * UINT64_C(1000000), error);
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
