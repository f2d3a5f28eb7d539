/* Rows as CSV (RFC 4180). NULL is an empty field, and empty text is "". */
#include <unistd.h>

#include "base/escape.h"
#include "export/rows.h"
#include "export/value.h"

struct csv_writer {
    struct rows *rows;
    FILE *out;
    bool raw, on_terminal;
    struct value_buffer buffer;
};

static bool is_signed_number(struct str text)
{
    size_t digits = 0, points = 0;
    for (size_t i = 1; i < text.size; i++) {
        digits += text.data[i] >= '0' && text.data[i] <= '9';
        points += text.data[i] == '.';
    }
    return text.data[0] == '-' && digits && points <= 1 && 1 + digits + points == text.size;
}

static bool looks_like_formula(struct str text)
{
    /* Spreadsheets can be set to trim a field first. */
    while (text.size && text.data[0] == ' ')
        text = str_skip(text, 1);
    return text.size && text.data[0] && strchr("=+-@\t\r\n", text.data[0]) && !is_signed_number(text);
}

static void write_without_quotes(const struct csv_writer *writer, struct str text)
{
    if (writer->on_terminal) {
        escape_terminal(writer->out, text, SIZE_MAX);
    } else if (writer->raw) {
        value_put(writer->out, text);
    } else {
        while (text.size)
            utf8_put(writer->out, utf8_take(&text));
    }
}

static void write_field(const struct csv_writer *writer, struct value value)
{
    bool guarded = value.type == SQLITE_TEXT && !writer->raw && looks_like_formula(value.text);
    bool empty = value.type != SQLITE_NULL && value.text.size == 0;
    /* Where the comma is the decimal point, spreadsheets split at semicolons. */
    if (!guarded && !empty && value_is_plain(value, '"', ',') && !memchr(value.text.data, ';', value.text.size)) {
        value_put(writer->out, value.text);
        return;
    }
    value_put(writer->out, guarded ? STR("\"'") : STR("\""));
    for (struct str rest = value.text; rest.size;) {
        size_t before = rest.size;
        struct str part = str_split(&rest, '"');
        write_without_quotes(writer, part);
        if (part.size < before)
            value_put(writer->out, STR("\"\""));
    }
    putc_unlocked('"', writer->out);
}

static void write_record(struct csv_writer *writer, bool is_header)
{
    sqlite3_stmt *statement = writer->rows->statement;
    for (int column = 0, count = sqlite3_column_count(statement); column < count; column++) {
        if (column)
            putc_unlocked(',', writer->out);
        write_field(writer,
                    is_header ? value_of_name(statement, column) : value_read(statement, column, &writer->buffer));
    }
    value_put(writer->out, STR("\r\n"));
}

static bool write_all(void *context, struct error *error)
{
    struct csv_writer *writer = context;
    int stepped = rows_next(writer->rows, error);
    if (stepped >= 0 && sqlite3_column_count(writer->rows->statement))
        write_record(writer, true);
    for (; stepped > 0 && !ferror_unlocked(writer->out); stepped = rows_next(writer->rows, error))
        write_record(writer, false);
    return stepped >= 0;
}

bool rows_write_csv(struct rows *rows, FILE *out, bool raw, struct error *error)
{
    struct csv_writer writer = {rows, out, raw, isatty(fileno(out))};
    bool written = error_guard(write_all, &writer, error);
    vector_free(&writer.buffer.hex);
    return written;
}
