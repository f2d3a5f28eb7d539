/* Rows as one JSON array of objects, a line each. The array is closed only if the query ran to its end. */
#include "base/escape.h"
#include "export/rows.h"
#include "export/value.h"

struct json_writer {
    struct rows *rows;
    FILE *out;
    struct value_buffer buffer;
};

static void write_value(FILE *out, struct value value)
{
    if (value.type == SQLITE_NULL) {
        value_put(out, STR("null"));
    } else if (value_is_number(value)) {
        value_put(out, value.text);
    } else if (value_is_plain(value, '"', '\\')) {
        putc_unlocked('"', out);
        value_put(out, value.text);
        putc_unlocked('"', out);
    } else {
        escape_json(out, value.text);
    }
}

static void write_object(struct json_writer *writer)
{
    sqlite3_stmt *statement = writer->rows->statement;
    for (int column = 0, count = sqlite3_column_count(statement); column < count; column++) {
        putc_unlocked(column ? ',' : '{', writer->out);
        write_value(writer->out, value_of_name(statement, column));
        putc_unlocked(':', writer->out);
        write_value(writer->out, value_read(statement, column, &writer->buffer));
    }
    putc_unlocked('}', writer->out);
}

static bool write_all(void *context, struct error *error)
{
    struct json_writer *writer = context;
    bool first = true;
    int stepped;
    for (; (stepped = rows_next(writer->rows, error)) > 0 && !ferror_unlocked(writer->out); first = false) {
        value_put(writer->out, first ? STR("[") : STR(",\n "));
        write_object(writer);
    }
    if (stepped == 0)
        value_put(writer->out, first ? STR("[]\n") : STR("]\n"));
    else if (!first)
        value_put(writer->out, STR(",\n"));
    return stepped >= 0;
}

bool rows_write_json(struct rows *rows, FILE *out, struct error *error)
{
    struct json_writer writer = {rows, out};
    bool written = error_guard(write_all, &writer, error);
    vector_free(&writer.buffer.hex);
    return written;
}
