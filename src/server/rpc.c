#include "server/rpc.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/input.h"
#include "server/rpc_result.h"

enum { QUERY_SQL = WIRE_LEN(1), PARSE_ERROR = WIRE_LEN(2) };
enum { STATUS_TRACE_NAME = WIRE_LEN(1), STATUS_VERSION = WIRE_LEN(2), STATUS_API_VERSION = WIRE_INT(3) };
enum { METRIC_ERROR = WIRE_LEN(2), SUMMARY_ERROR = WIRE_LEN(3), METATRACE_ERROR = WIRE_LEN(2) };
enum { API_VERSION = 14 }; /* Perfetto v58's */

struct call {
    struct rpc *rpc;
    const struct http_request *request;
    const struct route *route;
    struct proto_writer answer;
};

struct route {
    const char *path;
    bool (*run)(void *call, struct error *error);
    /* Clients never look at the status, so a failure goes in this field of the answer, if it has one. */
    uint32_t error_tag;
    bool changes_state;
    const char *refusal;
};

static void close_console(struct rpc *rpc)
{
    console_free(rpc->console);
    rpc->console = NULL;
}

static bool open_console(struct rpc *rpc, struct error *error)
{
    close_console(rpc);
    rpc->console = console_new(rpc->options.store, &rpc->options.console);
    return console_open(rpc->console, error);
}

static void forget_upload(struct rpc *rpc)
{
    input_free(rpc->upload);
    rpc->upload = NULL;
}

static bool tell_status(void *context, struct error *error)
{
    (void)error;
    struct call *call = context;
    rpc_put_text(&call->answer, STATUS_TRACE_NAME, call->rpc->options.name ? call->rpc->options.name : "");
    rpc_put_text(&call->answer, STATUS_VERSION, "Fenceline " FENCELINE_VERSION);
    proto_put_uint(&call->answer, STATUS_API_VERSION, API_VERSION);
    return true;
}

static bool take_piece(void *context, struct error *error)
{
    const struct call *call = context;
    struct rpc *rpc = call->rpc;
    struct str piece = call->request->body;
    if (!rpc->upload) {
        close_console(rpc);
        rpc->options.name = NULL;
        error_set(&rpc->why_no_console, "a trace is being uploaded; /notify_eof ends that");
        rpc->upload = input_new_spill();
    }
    if (input_size_now(rpc->upload) + piece.size > rpc->options.max_upload_bytes)
        return error_set(error, "the upload is larger than %" PRIu64 " MB; --max-upload allows more",
                         rpc->options.max_upload_bytes / 1000000);
    input_append(rpc->upload, piece.data, piece.size);
    return true;
}

static bool load_upload(void *context, struct error *error)
{
    static const char name[] = "uploaded trace";
    struct rpc *rpc = ((struct call *)context)->rpc;
    if (!rpc->upload)
        return true;
    lseek(input_fd(rpc->upload), 0, SEEK_SET);
    rpc->options.store = rpc->options.load(rpc->options.context, name, input_fd(rpc->upload), error);
    forget_upload(rpc);
    if (!rpc->options.store)
        return false;
    rpc->options.name = name;
    rpc->options.console.why_empty = NULL;
    return open_console(rpc, error);
}

static bool restore_tables(void *context, struct error *error)
{
    struct rpc *rpc = ((struct call *)context)->rpc;
    return !rpc->console || open_console(rpc, error);
}

static bool refuse(void *context, struct error *error)
{
    return error_set(error, "%s", ((const struct call *)context)->route->refusal);
}

static const struct route routes[] = {
    {"status", tell_status},
    {"parse", take_piece, PARSE_ERROR, .changes_state = true},
    {"notify_eof", load_upload, .changes_state = true},
    {"restore_initial_tables", restore_tables, .changes_state = true},
    {"compute_metric", refuse, METRIC_ERROR, .refusal = "Fenceline has none of Perfetto's metrics; use SQL"},
    {"trace_summary", refuse, SUMMARY_ERROR, .refusal = "Fenceline has none of Perfetto's trace summaries; use SQL"},
    {"enable_metatrace", refuse, .refusal = "Fenceline records no metatrace"},
    {"disable_and_read_metatrace", refuse, METATRACE_ERROR, .refusal = "Fenceline records no metatrace"},
    {"export", refuse, .refusal = "Fenceline does not export over HTTP; use `fenceline export`"},
};

static bool run_route(struct call *call, struct error *error)
{
    struct rpc *rpc = call->rpc;
    call->route->changes_state ? pthread_rwlock_wrlock(&rpc->lock) : pthread_rwlock_rdlock(&rpc->lock);
    bool done = error_guard(call->route->run, call, error);
    /* Perfetto's client ignores the answer to /notify_eof, so the queries that follow repeat the cause. */
    if (!done && call->route->changes_state) {
        forget_upload(rpc);
        close_console(rpc);
        rpc->why_no_console = *error;
    }
    pthread_rwlock_unlock(&rpc->lock);
    return done;
}

static bool answer_call(void *context, struct error *error)
{
    struct call *call = context;
    if (run_route(call, error))
        return true;
    if (call->route->error_tag)
        rpc_put_text(&call->answer, call->route->error_tag, error->message);
    return call->route->error_tag;
}

struct asking {
    struct rpc *rpc;
    struct rpc_result result;
    char *sql;
};

static bool run_query(void *context, struct error *error)
{
    struct asking *asking = context;
    struct http_request request = *asking->result.request;
    struct wire_field field;
    if (!wire_find(request.body, QUERY_SQL, &field))
        return error_set(error, "the request's body is not a QueryArgs message with an sql_query");
    asking->sql = memory_copy_text(wire_bytes(&field));
    request.body = str_from(asking->sql);
    if (request.body.size != field.value)
        return error_set(error, "the SQL holds a NUL character");
    if (*script_skip_blank(asking->sql) == '\0')
        return error_set(error, "No valid SQL to run");
    if (!asking->rpc->console)
        return error_set(error, "%s", asking->rpc->why_no_console.message);
    return console_run(asking->rpc->console, &request, &(struct http_reply){0}, rpc_result_send_rows, &asking->result,
                       error);
}

static void stream_query(void *context, const struct http_request *request)
{
    struct asking asking = {context, {request}};
    struct error error;
    pthread_rwlock_rdlock(&asking.rpc->lock);
    bool ran = error_guard(run_query, &asking, &error);
    pthread_rwlock_unlock(&asking.rpc->lock);
    if (!ran)
        rpc_result_send_failure(&asking.result, &error);
    rpc_result_free(&asking.result);
    free(asking.sql);
}

static bool handle(void *rpc, const struct http_request *request, struct http_reply *reply, struct error *error)
{
    reply->type = "application/x-protobuf";
    if (strcmp(request->path, "query") == 0) {
        reply->stream = stream_query;
        return true;
    }
    struct call call = {rpc, request};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        call.route = strcmp(request->path, routes[i].path) == 0 ? &routes[i] : call.route;
    if (!call.route) {
        reply->failure = HTTP_NOT_FOUND;
        return error_set(error, "Fenceline serves /status, /parse, /notify_eof, /query and /restore_initial_tables, "
                                "for Perfetto's Python client. For a timeline, use `fenceline view`.");
    }
    if (call.route->run == take_piece && !request->is_post) {
        reply->failure = HTTP_WRONG_METHOD;
        return error_set(error, "/parse takes a POST");
    }
    bool answered = error_guard(answer_call, &call, error);
    if (answered && call.answer.count)
        fwrite(call.answer.items, 1, call.answer.count, reply->out);
    vector_free(&call.answer);
    return answered;
}

bool rpc_start(struct rpc *rpc, const struct rpc_options *options, struct error *error)
{
    *rpc = (struct rpc){.options = *options, .lock = PTHREAD_RWLOCK_INITIALIZER};
    rpc->options.console.max_queries = HTTP_MAX_CONNECTIONS;
    rpc->options.console.asker = "a client";
    if (!options->store) {
        rpc->options.store = options->load(options->context, "no trace", -1, error);
        rpc->options.console.why_empty = "no trace is loaded: none was named, and nothing was uploaded";
    }
    if (!rpc->options.store || !open_console(rpc, error))
        return false;
    struct http_options http = {.port = options->port,
                                .max_body_bytes = RPC_MAX_BODY_BYTES,
                                .security_policy = "default-src 'none'",
                                .handle = handle,
                                .context = rpc,
                                .is_for_programs = true};
    rpc->server = http_start(&http, error);
    return rpc->server;
}

void rpc_stop(struct rpc *rpc)
{
    http_stop(rpc->server);
    close_console(rpc);
    forget_upload(rpc);
}
