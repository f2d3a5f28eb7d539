#include "server/rpc_result.h"

#include "export/value.h"

enum { RESULT_COLUMN_NAME = WIRE_LEN(1), RESULT_ERROR = WIRE_LEN(2), RESULT_BATCH = WIRE_LEN(3) };
enum {
    BATCH_TYPES = WIRE_LEN(1),
    BATCH_INTEGERS = WIRE_LEN(2),
    BATCH_REALS = WIRE_LEN(3),
    BATCH_BLOB = WIRE_LEN(4),
    BATCH_TEXTS = WIRE_LEN(5),
    BATCH_IS_LAST = WIRE_INT(6),
};
enum cell_type { TYPE_NULL = 1, TYPE_INTEGER, TYPE_REAL, TYPE_TEXT, TYPE_BLOB };

/* A batch ends with the row that takes it past this. */
enum { BATCH_BYTES = 128 << 10 };

static void put_utf8(struct proto_writer *writer, struct str text)
{
    while (text.size)
        proto_put_raw(writer, value_take_utf8(&text));
}

void rpc_put_text(struct proto_writer *writer, uint32_t tag, const char *text)
{
    size_t begin = proto_begin(writer, tag);
    put_utf8(writer, str_from(text));
    proto_end(writer, begin);
}

static enum cell_type put_value(struct rpc_result *result, sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        proto_put_varint(&result->integers, (uint64_t)sqlite3_value_int64(value));
        return TYPE_INTEGER;
    case SQLITE_FLOAT: {
        double real = sqlite3_value_double(value);
        proto_put_raw(&result->reals, (struct str){(const char *)&real, sizeof(real)});
        return TYPE_REAL;
    }
    case SQLITE_TEXT: {
        /* NULs part the texts, so one ends at its first. */
        struct str text = value_bytes(value);
        put_utf8(&result->texts, str_split(&text, '\0'));
        proto_put_varint(&result->texts, 0);
        return TYPE_TEXT;
    }
    case SQLITE_BLOB:
        proto_put_bytes(&result->blobs, BATCH_BLOB, value_bytes(value));
        return TYPE_BLOB;
    default:
        return TYPE_NULL;
    }
}

static void move_cells(struct proto_writer *message, uint32_t tag, struct proto_writer *cells)
{
    if (cells->count)
        proto_put_bytes(message, tag, proto_written(cells));
    cells->count = 0;
}

static bool send_batch(struct rpc_result *result, bool is_last, struct error *error)
{
    struct proto_writer *message = &result->message;
    size_t begin = proto_begin(message, RESULT_BATCH);
    move_cells(message, BATCH_TYPES, &result->types);
    move_cells(message, BATCH_INTEGERS, &result->integers);
    move_cells(message, BATCH_REALS, &result->reals);
    proto_put_raw(message, proto_written(&result->blobs));
    result->blobs.count = 0;
    move_cells(message, BATCH_TEXTS, &result->texts);
    proto_put_uint(message, BATCH_IS_LAST, is_last);
    proto_end(message, begin);
    result->is_cut_off = !http_send(result->request, proto_written(message));
    message->count = 0;
    return !result->is_cut_off || error_set(error, "the client stopped reading");
}

bool rpc_result_send_rows(void *context, struct rows *rows, struct error *error)
{
    struct rpc_result *result = context;
    /* The first step may prepare the statement again, with other columns. */
    int stepped = rows_next(rows, error), column_count = sqlite3_column_count(rows->statement);
    for (int column = 0; column < column_count; column++)
        rpc_put_text(&result->message, RESULT_COLUMN_NAME, value_of_name(rows->statement, column).text.data);
    for (; stepped > 0; stepped = rows_next(rows, error)) {
        for (int column = 0; column < column_count; column++)
            proto_put_varint(&result->types, put_value(result, sqlite3_column_value(rows->statement, column)));
        size_t size = result->types.count + result->integers.count + result->reals.count + result->blobs.count +
                      result->texts.count;
        if (size >= BATCH_BYTES && !send_batch(result, false, error))
            return false;
    }
    return stepped == 0 && send_batch(result, true, error);
}

/* The error starts as the failure to send. */
static bool send_failure(void *context, struct error *error)
{
    struct rpc_result *result = context;
    rpc_put_text(&result->message, RESULT_ERROR, error->message);
    return send_batch(result, true, error);
}

void rpc_result_send_failure(struct rpc_result *result, const struct error *failure)
{
    if (result->is_cut_off)
        return;
    struct rpc_result ending = {result->request};
    struct error error = *failure;
    error_guard(send_failure, &ending, &error);
    rpc_result_free(&ending);
}

void rpc_result_free(struct rpc_result *result)
{
    vector_free(&result->message);
    vector_free(&result->types);
    vector_free(&result->integers);
    vector_free(&result->reals);
    vector_free(&result->blobs);
    vector_free(&result->texts);
}
