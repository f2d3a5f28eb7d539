/*
 * An HTTP server for this machine alone. It listens on 127.0.0.1, refuses a Host that is not loopback and an Origin
 * that is not its own, and limits the size and number of requests. Each connection has a thread, so a handler may
 * block.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/str.h"

enum { HTTP_MAX_CONNECTIONS = 64, HTTP_MAX_HEADER_BYTES = 32 << 10 };

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_WRONG_METHOD = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_TOO_MANY = 429,
};

struct http_request {
    struct MHD_Connection *connection;
    bool is_post;     /* or else GET */
    const char *path; /* without the secret and its slashes */
    struct str body;  /* followed by INPUT_PADDING zeros */
    int stream_fd;
};

struct http_reply {
    FILE *out;
    const char *type;
    enum http_status failure; /* the status if the handler fails; HTTP_BAD_REQUEST unless it is changed */
    /*
     * A handler may set this instead of writing to `out`. It then runs on a thread of its own, and what it gives to
     * http_send() leaves as it comes. It must not raise.
     */
    void (*stream)(void *context, const struct http_request *request);
};

struct http_options {
    uint16_t port;      /* 0 for any that is free */
    const char *secret; /* if not NULL, every path must start with /SECRET/ */
    size_t max_body_bytes;
    const char *security_policy;
    /* If it fails or raises, the error is the reply, as plain text. */
    bool (*handle)(void *context, const struct http_request *request, struct http_reply *reply, struct error *error);
    void *context;
    /* Refuses whatever a page in a browser sent, and lets the other clients' connections idle for ever. */
    bool is_for_programs;
};

/* Fails in a build without libmicrohttpd. */
bool http_check(struct error *error);

/* The options' strings must outlive the server. NULL on failure. */
struct http_server *http_start(const struct http_options *options, struct error *error);
uint16_t http_port(const struct http_server *server);

/* Waits for the handlers that are running, to which it seems that their clients have left. */
void http_stop(struct http_server *server);

/* A decoded parameter from the address; NULL if it is absent. */
const char *http_parameter(const struct http_request *request, const char *name);

/* For a reply's `stream`. False if the client has left, or has read nothing for a minute. */
bool http_send(const struct http_request *request, struct str bytes);

/* Any thread may ask, while the request's handler runs. */
bool http_client_has_left(const struct http_request *request);
