/*
 * Rows as an aligned table. The first rows are held back to measure the columns; a later value that is wider widens
 * its column from there on. Nothing is cut. The closing count appears only if the query ran to its end.
 */
#include "base/escape.h"
#include "export/rows.h"
#include "export/value.h"

enum { MEASURED_ROWS = 1000, MEASURED_BYTES = 16 << 20 };

/* One long value must not push every other row off the screen. */
enum { MAX_ALIGNED_WIDTH = 120 };

struct table_column {
    size_t width;
    bool has_numbers, has_text;
};

struct table_writer {
    struct rows *rows;
    FILE *out;
    int column_count;
    struct table_column *columns;
    size_t row_count, owed_spaces;

    VECTOR(struct value) held;
    struct arena texts;
    struct value_buffer buffer;
};

static struct value read_shown(struct table_writer *writer, int column)
{
    struct value value = value_read(writer->rows->statement, column, &writer->buffer);
    return value.type == SQLITE_NULL ? (struct value){SQLITE_NULL, STR("NULL")} : value;
}

/* Returns the value's width. */
static size_t make_room(struct table_column *column, struct value value)
{
    size_t width = value_is_plain(value, 0, 0) ? value.text.size : escape_terminal(NULL, value.text, SIZE_MAX);
    column->width = max_u64(column->width, min_u64(width, MAX_ALIGNED_WIDTH));
    return width;
}

static void repeat(FILE *out, char character, size_t count)
{
    while (count--)
        putc_unlocked(character, out);
}

/* Spaces are put off until something follows them, so that no line ends in any. */
static void write_cell(struct table_writer *writer, int index, struct value value)
{
    struct table_column *column = &writer->columns[index];
    size_t width = make_room(column, value), padding = column->width - min_u64(width, column->width);
    bool to_right = column->has_numbers && !column->has_text;
    writer->owed_spaces += to_right ? padding : 0;
    if (width) {
        repeat(writer->out, ' ', writer->owed_spaces);
        writer->owed_spaces = 0;
    }
    if (value_is_plain(value, 0, 0))
        value_put(writer->out, value.text);
    else
        escape_terminal(writer->out, value.text, SIZE_MAX);
    writer->owed_spaces += (to_right ? 0 : padding) + 2;
    if (index == writer->column_count - 1) {
        putc_unlocked('\n', writer->out);
        writer->owed_spaces = 0;
    }
}

/* Returns what the last rows_next() did. If that is 1, its row is not held. */
static int hold_first_rows(struct table_writer *writer, int stepped, struct error *error)
{
    for (size_t bytes = 0; stepped > 0 && writer->row_count < MEASURED_ROWS && bytes < MEASURED_BYTES;) {
        for (int i = 0; i < writer->column_count; i++) {
            struct value value = read_shown(writer, i);
            value.text = arena_copy(&writer->texts, value.text);
            vector_push(&writer->held, value);
            bytes += value.text.size;
            make_room(&writer->columns[i], value);
            writer->columns[i].has_numbers |= value_is_number(value);
            writer->columns[i].has_text |= !value_is_number(value) && value.type != SQLITE_NULL;
        }
        writer->row_count++;
        stepped = rows_next(writer->rows, error);
    }
    return stepped;
}

static void write_header(struct table_writer *writer)
{
    for (int i = 0; i < writer->column_count; i++)
        write_cell(writer, i, value_of_name(writer->rows->statement, i));
    for (int i = 0; i < writer->column_count; i++) {
        repeat(writer->out, '-', writer->columns[i].width);
        value_put(writer->out, i == writer->column_count - 1 ? STR("\n") : STR("  "));
    }
}

static bool write_all(void *context, struct error *error)
{
    struct table_writer *writer = context;
    int stepped = rows_next(writer->rows, error);
    writer->column_count = sqlite3_column_count(writer->rows->statement);
    if (writer->column_count == 0)
        return stepped >= 0;
    writer->columns = NEW_ARRAY(struct table_column, (size_t)writer->column_count);
    stepped = hold_first_rows(writer, stepped, error);
    if (stepped < 0)
        return false;

    write_header(writer);
    for (size_t i = 0; i < writer->held.count; i++)
        write_cell(writer, (int)(i % (size_t)writer->column_count), writer->held.items[i]);
    for (; stepped > 0 && !ferror_unlocked(writer->out); stepped = rows_next(writer->rows, error)) {
        for (int i = 0; i < writer->column_count; i++)
            write_cell(writer, i, read_shown(writer, i));
        writer->row_count++;
    }
    if (stepped == 0)
        fprintf(writer->out, "(%zu row%s)\n", writer->row_count, writer->row_count == 1 ? "" : "s");
    return stepped >= 0;
}

bool rows_write_table(struct rows *rows, FILE *out, struct error *error)
{
    struct table_writer writer = {rows, out};
    bool written = error_guard(write_all, &writer, error);
    free(writer.columns);
    vector_free(&writer.held);
    arena_free(&writer.texts);
    vector_free(&writer.buffer.hex);
    return written;
}
