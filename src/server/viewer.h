/* Serves the timeline's page, and answers it. ui/src/protocol.ts lists the routes. */
#pragma once

#include "base/error.h"
#include "store/store.h"

enum { VIEWER_TOKEN_BYTES = 16, VIEWER_MAX_BODY_BYTES = 1 << 20, VIEWER_MAX_TILES = 4096 };

struct viewer {
    struct store *store;
    struct timeline *timeline;
    struct console *console;
    struct http_server *server;
    char token[2 * VIEWER_TOKEN_BYTES + 1], address[80];

    pthread_t warmer;
    _Atomic bool is_warming_begun, has_warmer, is_stopping;
};

/* `viewer` starts zeroed, and must be stopped even if this fails or raises. */
bool viewer_start(struct viewer *viewer, struct store *store, uint16_t port, uint64_t query_memory_bytes,
                  struct error *error);
void viewer_stop(struct viewer *viewer);
