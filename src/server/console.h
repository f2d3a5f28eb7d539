/*
 * The SQL session behind a server. It lasts, so that views and tables stay, and it reaches no file. Queries take turns,
 * and each is watched: it stops if it is cancelled, if its client leaves, or if it takes too much memory.
 */
#pragma once

#include "export/rows.h"
#include "server/http.h"

enum { CONSOLE_MAX_QUERIES = 4, CONSOLE_MAX_VALUE_BYTES = 64 << 20 };

struct sql_package {
    const char *folder, *name; /* as for modules_add_package() */
};

/* What it points to must outlive the console. */
struct console_options {
    uint64_t query_memory_bytes;
    size_t max_queries;    /* running or waiting; at most HTTP_MAX_CONNECTIONS */
    const char *asker;     /* for messages: "the page" */
    const char *why_empty; /* as in struct sql_session */
    const struct sql_package *packages;
    size_t package_count;
};

struct console *console_new(struct store *store, const struct console_options *options);

/* Does now what the first query would: opens the session, and lists its packages. Does not raise. */
bool console_open(struct console *console, struct error *error);

/* Keeps a connection from files, extensions and settings, as every console's is. */
bool console_confine(sqlite3 *db);

/* No query may be running. */
void console_free(struct console *console);

typedef bool rows_reader(void *context, struct rows *rows, struct error *error);

/* Runs the request's body, under its `ticket`, and gives the last statement's rows to `read`. Does not raise. */
bool console_run(struct console *console, const struct http_request *request, struct http_reply *reply,
                 rows_reader *read, void *context, struct error *error);

/* Stops the queries that have this ticket, running or waiting. Returns whether there was one. */
bool console_cancel(struct console *console, const char *ticket);
