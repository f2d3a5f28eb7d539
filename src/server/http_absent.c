/* Takes the place of http.c in a build without libmicrohttpd. No server starts, so no request ever comes. */
#include "server/http.h"

bool http_check(struct error *error)
{
    return error_set(error, "this build cannot serve: install libmicrohttpd (libmicrohttpd-dev) and build again");
}

struct http_server *http_start(const struct http_options *options, struct error *error)
{
    (void)options;
    http_check(error);
    return NULL;
}

uint16_t http_port(const struct http_server *server)
{
    (void)server;
    return 0;
}

void http_stop(struct http_server *server)
{
    (void)server;
}

const char *http_parameter(const struct http_request *request, const char *name)
{
    (void)request, (void)name;
    return NULL;
}

bool http_send(const struct http_request *request, struct str bytes)
{
    (void)request, (void)bytes;
    return false;
}

bool http_client_has_left(const struct http_request *request)
{
    (void)request;
    return true;
}
