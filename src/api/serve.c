/* The server for Perfetto's clients, for callers outside the library. */
#include "api/trace.h"
#include "load/loader.h"
#include "server/rpc.h"

struct fenceline_server {
    struct fenceline_server_options options;
    struct sql_package *packages;
    struct fenceline_trace *own_trace; /* the last upload, or the empty trace before the first */
    struct rpc rpc;
};

static bool check_build(void *context, struct error *error)
{
    (void)context;
    return http_check(error);
}

bool fenceline_check_server(struct fenceline_error *error)
{
    return api_call(check_build, NULL, error);
}

static struct store *load(void *context, const char *name, int fd, struct error *error)
{
    struct fenceline_server *server = context;
    bool is_upload = fd >= 0;
    struct fenceline_path_options file = {sizeof(file), .data = is_upload ? NULL : "", .has_fd = is_upload, .fd = fd};
    struct fenceline_open_options options;
    api_copy_options(&options, sizeof(options), is_upload ? server->options.open_options : NULL);
    options.size = sizeof(options);
    options.path_options = &file;
    options.allow_empty = !is_upload;

    struct fenceline_error failure;
    fenceline_close(server->own_trace);
    server->own_trace = fenceline_open(&name, 1, &options, &failure);
    if (is_upload && server->options.on_upload)
        server->options.on_upload(server->options.context, server->own_trace,
                                  server->own_trace ? NULL : failure.message);
    if (server->own_trace)
        return server->own_trace->store;
    error_set(error, "%s", failure.message);
    return NULL;
}

struct starting {
    const struct fenceline_trace *trace;
    const struct fenceline_server_options *options;
    struct fenceline_server *server;
};

static bool start_server(void *context, struct error *error)
{
    struct starting *starting = context;
    struct fenceline_server *server = starting->server = NEW(struct fenceline_server);
    api_copy_options(&server->options, sizeof(server->options), starting->options);
    const struct fenceline_server_options *chosen = &server->options;
    server->packages = NEW_ARRAY(struct sql_package, chosen->package_count + 1);
    for (size_t i = 0; i < chosen->package_count; i++)
        server->packages[i] = (struct sql_package){chosen->packages[i].folder, chosen->packages[i].name};
    struct rpc_options options = {
        .port = chosen->port,
        .max_upload_bytes = api_bytes_or_default(chosen->max_upload_bytes, FENCELINE_UPLOAD_MB),
        .console = {api_bytes_or_default(chosen->query_memory_bytes, FENCELINE_QUERY_MEMORY_MB),
                    .packages = server->packages, .package_count = chosen->package_count},
        .load = load,
        .context = server,
    };
    const struct fenceline_trace *trace = starting->trace;
    if (trace) {
        options.store = trace->store;
        options.name = trace->paths.count ? trace->paths.items[0] : "trace";
        options.console.why_empty = loader_why_empty(trace->loader);
    }
    return rpc_start(&server->rpc, &options, error);
}

struct fenceline_server *fenceline_server_start(struct fenceline_trace *trace,
                                                const struct fenceline_server_options *options,
                                                struct fenceline_error *error)
{
    struct starting starting = {trace, options};
    if (api_call(start_server, &starting, error))
        return starting.server;
    fenceline_server_stop(starting.server);
    return NULL;
}

uint16_t fenceline_server_port(const struct fenceline_server *server)
{
    return http_port(server->rpc.server);
}

void fenceline_server_stop(struct fenceline_server *server)
{
    if (!server)
        return;
    rpc_stop(&server->rpc);
    fenceline_close(server->own_trace);
    free(server->packages);
    free(server);
}
