/*
 * The SQL session behind the page. It lasts, so that views and tables stay, and it reaches no file. Queries take turns,
 * and each is watched: it stops if it is cancelled, if its client leaves, or if it takes too much memory.
 */
#pragma once

#include "export/rows.h"
#include "server/http.h"

enum { CONSOLE_MAX_QUERIES = 4, CONSOLE_MAX_VALUE_BYTES = 64 << 20 };

struct console *console_new(struct store *store, uint64_t query_memory_bytes);

/* No query may be running. */
void console_free(struct console *console);

typedef bool rows_reader(void *context, struct rows *rows, struct error *error);

/* Runs the request's body, under its `ticket`, and gives the last statement's rows to `read`. Does not raise. */
bool console_run(struct console *console, const struct http_request *request, struct http_reply *reply,
                 rows_reader *read, void *context, struct error *error);

/* Stops the queries that have this ticket, running or waiting. Returns whether there was one. */
bool console_cancel(struct console *console, const char *ticket);
