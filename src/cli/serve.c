#include "serve.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "packages.h"
#include "stop_signal.h"

enum { MAX_MEGABYTES = 100000000 };

static void tell_of_upload(void *context, const struct fenceline_trace *trace, const char *failure)
{
    (void)context;
    if (trace)
        command_warn(trace);
    else
        command_fail("%s", failure);
}

static enum status announce_and_wait(uint16_t port)
{
    stop_signal_catch();
    if (printf("http://127.0.0.1:%u\n", port) < 0 || fflush(stdout) != 0)
        return command_fail("cannot write the address: %s", strerror(errno));
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Serving Perfetto's clients: TraceProcessor(addr='127.0.0.1:%u'). Ctrl-C stops it.\n", port);
    stop_signal_wait();
    return STATUS_DONE;
}

enum status serve_run(const struct invocation *invocation)
{
    unsigned port = FENCELINE_SERVER_PORT, memory = 0, upload = 0;
    if (!command_read_number(invocation, SERVE_PORT, 0, UINT16_MAX, &port) ||
        !command_read_number(invocation, SERVE_QUERY_MEMORY, 1, MAX_MEGABYTES, &memory) ||
        !command_read_number(invocation, SERVE_MAX_UPLOAD, 1, MAX_MEGABYTES, &upload))
        return STATUS_USAGE;
    struct fenceline_error error;
    if (!fenceline_check_server(&error))
        return command_fail("%s", error.message);
    struct fenceline_trace *trace = invocation->path_count ? command_load(invocation) : NULL;
    if (invocation->path_count && !trace)
        return STATUS_FAILED;
    if (trace)
        command_warn(trace);

    command_survive_size_limit();
    struct packages packages;
    bool has_packages = packages_read(invocation, SERVE_SQL_PACKAGE, &packages, &error);
    struct fenceline_open_options loading = command_open_options(invocation);
    struct fenceline_server_options request = {
        .size = sizeof(request),
        .port = (uint16_t)port,
        .query_memory_bytes = (uint64_t)memory * MEGABYTE,
        .max_upload_bytes = (uint64_t)upload * MEGABYTE,
        .open_options = &loading,
        .packages = packages.items,
        .package_count = packages.count,
        .on_upload = tell_of_upload,
    };
    struct fenceline_server *server = has_packages ? fenceline_server_start(trace, &request, &error) : NULL;
    enum status status = server ? announce_and_wait(fenceline_server_port(server)) : command_fail("%s", error.message);
    fenceline_server_stop(server);
    packages_free(&packages);
    fenceline_close(trace);
    return status;
}

static const struct command_option options[SERVE_OPTION_COUNT + 1] = {SERVE_OPTIONS("port")};

const struct command serve_command = {"serve",      "answer Perfetto's Python client, as trace_processor --httpd does",
                                      options,      serve_run,
                                      "[TRACE...]", .needs_no_trace = true};
