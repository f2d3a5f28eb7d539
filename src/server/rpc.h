/*
 * The HTTP protocol of Perfetto's `trace_processor --httpd`. There is one trace and one SQL session for all clients. An
 * upload comes in pieces, is loaded when it ends, and takes the place of the trace before it.
 */
#pragma once

#include "server/console.h"

enum { RPC_MAX_BODY_BYTES = 64 << 20 };

struct rpc_options {
    uint16_t port;
    uint64_t max_upload_bytes;
    struct console_options console;
    /* The trace to begin with, and its name; or NULL. */
    struct store *store;
    const char *name;
    /* Loads an open file, or with -1 makes a trace that holds nothing. What it made before is no longer in use. */
    struct store *(*load)(void *context, const char *name, int fd, struct error *error);
    void *context;
};

/* All zeros is stopped. */
struct rpc {
    struct rpc_options options;
    struct http_server *server;

    pthread_rwlock_t lock;   /* queries share it; whatever changes the rest has it alone */
    struct console *console; /* NULL during an upload, and after one that failed */
    struct error why_no_console;
    struct input *upload;
};

/* Stop it even if this fails or raises. */
bool rpc_start(struct rpc *rpc, const struct rpc_options *options, struct error *error);
void rpc_stop(struct rpc *rpc);
