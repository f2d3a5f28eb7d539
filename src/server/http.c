#include "server/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <strings.h>
#include <unistd.h>

#include "base/input.h"
#include "base/memory.h"
#include "base/memory_stream.h"

enum { IDLE_SECONDS = 60, NO_LENGTH = 411, MOVED = 308, STREAM_BLOCK_BYTES = 64 << 10 };

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct http_server {
    struct http_options options;
    struct MHD_Daemon *daemon;
};

/* A request that passed the checks, while its body arrives. */
struct exchange {
    const struct http_options *options;
    struct http_request request;
    struct http_reply reply;
    bool is_streaming;
    pthread_t streamer;
    int streamed_fd; /* the other end of the request's stream_fd */
    size_t capacity;
    char body[];
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Takes over the response. */
static enum MHD_Result send_response(const struct http_options *options, struct MHD_Connection *connection,
                                     unsigned status, const char *type, struct MHD_Response *response)
{
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", options->security_policy},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
    };
    if (!response)
        return MHD_NO;
    bool ready = true;
    for (size_t i = 0; ready && i < COUNT_OF(headers); i++)
        ready = MHD_add_response_header(response, headers[i][0], headers[i][1]) == MHD_YES;
    enum MHD_Result result = ready ? MHD_queue_response(connection, status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static struct MHD_Response *text_response(const char *text)
{
    return MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
}

/* Any port will do, as `ssh -L` may forward another. It is the name that a rebound domain cannot have. */
static bool is_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        size_t size = strlen(names[i]);
        if (strncasecmp(host, names[i], size) != 0)
            continue;
        const char *port = host + size;
        return *port == '\0' || (*port == ':' && port[1 + strspn(port + 1, "0123456789")] == '\0');
    }
    return false;
}

static bool is_own_origin(const char *origin, const char *host)
{
    struct str scheme = STR("http://");
    return !origin || (str_starts_with(str_from(origin), scheme) && strcasecmp(origin + scheme.size, host) == 0);
}

/* A link or an image sends no Origin, and neither does an old browser's form, which has one of three types. */
static bool may_be_from_page(struct MHD_Connection *connection)
{
    static const char *const form_types[] = {"application/x-www-form-urlencoded", "multipart/form-data", "text/plain"};
    const char *type = header(connection, "Content-Type"), *site = header(connection, "Sec-Fetch-Site");
    for (size_t i = 0; type && i < COUNT_OF(form_types); i++) {
        if (strcasestr(type, form_types[i]))
            return true;
    }
    return header(connection, "Origin") || header(connection, "Referer") || (site && strcmp(site, "none") != 0);
}

/* What follows "/SECRET", or NULL. The time taken does not tell how much of a guess was right. */
static const char *after_secret(const char *path, const char *secret)
{
    if (*path != '/')
        return NULL;
    if (!secret)
        return path;
    size_t size = strlen(secret);
    if (strcspn(++path, "/") != size)
        return NULL;
    volatile unsigned difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= (unsigned char)(path[i] ^ secret[i]);
    return difference ? NULL : path + size;
}

/* Judges by the headers alone, so that no stranger's body is read. */
static unsigned check_request(const struct http_options *options, struct MHD_Connection *connection, const char *path,
                              const char *method, size_t *body_size, struct error *why)
{
    const char *host = header(connection, "Host"), *length = header(connection, "Content-Length");
    *body_size = length ? strtoull(length, NULL, 10) : 0;
    if (!is_loopback(host)) {
        error_set(why, "the host must be 127.0.0.1 or localhost");
        return HTTP_FORBIDDEN;
    }
    if (options->is_for_programs && may_be_from_page(connection)) {
        error_set(why, "web pages may not ask: send no Origin or Referer, and a body as application/x-protobuf");
        return HTTP_FORBIDDEN;
    }
    if (!is_own_origin(header(connection, "Origin"), host)) {
        error_set(why, "pages from other origins may not ask");
        return HTTP_FORBIDDEN;
    }
    if (!path) {
        error_set(why, "open the whole address that Fenceline printed; it is new for each run");
        return HTTP_FORBIDDEN;
    }
    if (strcmp(method, "GET") != 0 && strcmp(method, "POST") != 0) {
        error_set(why, "the method must be GET or POST");
        return HTTP_WRONG_METHOD;
    }
    if (header(connection, "Transfer-Encoding")) {
        error_set(why, "a body needs a Content-Length");
        return NO_LENGTH;
    }
    if (*body_size > options->max_body_bytes) {
        error_set(why, "a request may hold at most %zu bytes", options->max_body_bytes);
        return HTTP_TOO_LARGE;
    }
    return HTTP_OK;
}

/* A page's relative addresses keep the secret only if a slash follows it. */
static enum MHD_Result redirect_to_slash(const struct http_options *options, struct MHD_Connection *connection)
{
    char location[256];
    snprintf(location, sizeof(location), "/%s/", options->secret);
    struct MHD_Response *response = text_response("");
    if (response)
        MHD_add_response_header(response, "Location", location);
    return send_response(options, connection, MOVED, PLAIN_TEXT, response);
}

static enum MHD_Result begin(const struct http_options *options, struct MHD_Connection *connection, const char *url,
                             const char *method, void **state)
{
    const char *path = after_secret(url, options->secret);
    struct error why;
    size_t body_size;
    unsigned status = check_request(options, connection, path, method, &body_size, &why);
    if (status != HTTP_OK)
        return send_response(options, connection, status, PLAIN_TEXT, text_response(why.message));
    if (*path == '\0')
        return redirect_to_slash(options, connection);
    if (options->is_for_programs)
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    struct exchange *exchange = calloc(1, sizeof(*exchange) + body_size + INPUT_PADDING);
    if (!exchange)
        return MHD_NO;
    exchange->options = options;
    exchange->request = (struct http_request){connection, strcmp(method, "POST") == 0, path + 1, {exchange->body, 0}};
    exchange->capacity = body_size;
    *state = exchange;
    return MHD_YES;
}

static bool run_handler(void *context, struct error *error)
{
    struct exchange *exchange = context;
    return exchange->options->handle(exchange->options->context, &exchange->request, &exchange->reply, error);
}

static void *run_stream(void *context)
{
    struct exchange *exchange = context;
    exchange->reply.stream(exchange->options->context, &exchange->request);
    close(exchange->request.stream_fd);
    return NULL;
}

static ssize_t read_stream(void *context, uint64_t offset, char *into, size_t size)
{
    (void)offset;
    const struct exchange *exchange = context;
    ssize_t count = TEMP_FAILURE_RETRY(read(exchange->streamed_fd, into, size));
    return count > 0 ? count : count == 0 ? MHD_CONTENT_READER_END_OF_STREAM : MHD_CONTENT_READER_END_WITH_ERROR;
}

/* libmicrohttpd pulls a reply's bytes and the stream pushes them, so a pair of sockets lies between. */
static struct MHD_Response *start_stream(struct exchange *exchange)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    exchange->streamed_fd = ends[0];
    exchange->request.stream_fd = ends[1];
    struct timeval patience = {IDLE_SECONDS};
    exchange->is_streaming = setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
                             pthread_create(&exchange->streamer, NULL, run_stream, exchange) == 0;
    if (exchange->is_streaming)
        return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, exchange, NULL);
    close(ends[0]);
    close(ends[1]);
    return NULL;
}

static enum MHD_Result answer(struct exchange *exchange)
{
    char *bytes = NULL;
    size_t size = 0;
    struct http_reply *reply = &exchange->reply;
    *reply = (struct http_reply){memory_stream_open(&bytes, &size), PLAIN_TEXT, HTTP_BAD_REQUEST};
    if (!reply->out)
        return MHD_NO;
    struct error error;
    bool handled = error_guard(run_handler, exchange, &error), is_whole = !ferror(reply->out);
    if ((fclose(reply->out) != 0 || !is_whole) && handled)
        handled = error_set(&error, "out of memory");

    struct MHD_Connection *connection = exchange->request.connection;
    if (handled && reply->stream) {
        free(bytes);
        return send_response(exchange->options, connection, HTTP_OK, reply->type, start_stream(exchange));
    }
    struct MHD_Response *response =
        handled ? MHD_create_response_from_buffer(size, bytes, MHD_RESPMEM_MUST_FREE) : NULL;
    if (response)
        return send_response(exchange->options, connection, HTTP_OK, reply->type, response);
    free(bytes);
    return handled
               ? MHD_NO
               : send_response(exchange->options, connection, reply->failure, PLAIN_TEXT, text_response(error.message));
}

/* Called once with the headers, then with each piece of the body, and then once with none. */
static enum MHD_Result on_request(void *options, struct MHD_Connection *connection, const char *url, const char *method,
                                  const char *version, const char *piece, size_t *piece_size, void **state)
{
    (void)version;
    struct exchange *exchange = *state;
    if (!exchange)
        return begin(options, connection, url, method, state);
    if (*piece_size == 0)
        return answer(exchange);
    struct str *body = &exchange->request.body;
    if (*piece_size > exchange->capacity - body->size)
        return MHD_NO;
    memcpy(exchange->body + body->size, piece, *piece_size);
    body->size += *piece_size;
    *piece_size = 0;
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)context, (void)connection, (void)code;
    struct exchange *exchange = *state;
    if (exchange && exchange->is_streaming) {
        close(exchange->streamed_fd);
        pthread_join(exchange->streamer, NULL);
    }
    free(exchange);
}

/* Our own socket, so that a failure has its cause. Sets the port that it got. Returns -1 on failure. */
static int listen_on_loopback(uint16_t *port, struct error *error)
{
    struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, HTTP_MAX_CONNECTIONS) == 0 &&
        getsockname(fd, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    error_set(error, "cannot listen on 127.0.0.1:%u: %s", *port, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

bool http_check(struct error *error)
{
    (void)error;
    return true;
}

struct http_server *http_start(const struct http_options *options, struct error *error)
{
    struct http_server *server = NEW(struct http_server);
    server->options = *options;
    int fd = listen_on_loopback(&server->options.port, error);
    if (fd >= 0) {
        struct MHD_OptionItem settings[] = {
            {MHD_OPTION_LISTEN_SOCKET, fd},
            {MHD_OPTION_CONNECTION_LIMIT, HTTP_MAX_CONNECTIONS},
            {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HTTP_MAX_HEADER_BYTES},
            {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS},
            {MHD_OPTION_END},
        };
        server->daemon = MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
                                          NULL, NULL, on_request, &server->options, MHD_OPTION_ARRAY, settings,
                                          MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
        if (server->daemon)
            return server;
        error_set(error, "cannot start the server: %s", strerror(errno));
    }
    free(server);
    return NULL;
}

uint16_t http_port(const struct http_server *server)
{
    return server->options.port;
}

void http_stop(struct http_server *server)
{
    if (server)
        MHD_stop_daemon(server->daemon);
    free(server);
}

const char *http_parameter(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool http_send(const struct http_request *request, struct str bytes)
{
    while (bytes.size) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(request->stream_fd, bytes.data, bytes.size, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        bytes = str_skip(bytes, (size_t)sent);
    }
    return true;
}

bool http_client_has_left(const struct http_request *request)
{
    int fd = MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    return poll(&(struct pollfd){fd, POLLRDHUP}, 1, 0) > 0;
}
