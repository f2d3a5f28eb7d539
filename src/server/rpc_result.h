/* Sends a query's rows as Perfetto's QueryResult messages, one for each batch. Joined, they read as one message. */
#pragma once

#include "export/rows.h"
#include "format/proto/writer.h"
#include "server/http.h"

/* Start with {request}. */
struct rpc_result {
    const struct http_request *request;
    struct proto_writer message;
    struct proto_writer types, integers, reals, blobs, texts; /* the batch's cells so far */
    bool is_cut_off;                                          /* a message was sent in part */
};

/* A rows_reader, whose context is the result. */
bool rpc_result_send_rows(void *context, struct rows *rows, struct error *error);

/* Ends the result with an error, even after some rows. Does not raise. */
void rpc_result_send_failure(struct rpc_result *result, const struct error *failure);

void rpc_result_free(struct rpc_result *result);

/* Writes a string field. Bytes that are not UTF-8, which clients would refuse, become U+FFFD. */
void rpc_put_text(struct proto_writer *writer, uint32_t tag, const char *text);
