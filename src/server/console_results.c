#include "server/console_results.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/escape.h"
#include "base/monotonic.h"
#include "export/value.h"
#include "timeline/rows.h"

struct shown_rows {
    FILE *out;
    int64_t start_ns;
    struct value_buffer buffer;
    bool *has_text; /* by column */
    size_t bytes;
};

static void write_cell(struct shown_rows *shown, sqlite3_stmt *statement, int column)
{
    struct value value = value_read(statement, column, &shown->buffer);
    if (value.type == SQLITE_NULL)
        fputs("null", shown->out);
    else if (value.type == SQLITE_FLOAT)
        value_put(shown->out, value.text);
    else
        escape_json(shown->out, value.text);
    shown->has_text[column] |= value.type == SQLITE_TEXT || value.type == SQLITE_BLOB;
    shown->bytes += value.text.size + 1;
}

static bool write_rows(void *context, struct rows *rows, struct error *error)
{
    struct shown_rows *shown = context;
    FILE *out = shown->out;
    int stepped = rows_next(rows, error), columns = sqlite3_column_count(rows->statement);
    shown->has_text = NEW_ARRAY(bool, (size_t)columns + 1);
    fputs("{\"rows\":[", out);
    for (size_t count = 0; stepped > 0 && count < MAX_SHOWN_ROWS && shown->bytes < MAX_SHOWN_BYTES; count++) {
        fputs(count ? ",[" : "[", out);
        for (int column = 0; column < columns; column++) {
            fputs(column ? "," : "", out);
            write_cell(shown, rows->statement, column);
        }
        fputc(']', out);
        stepped = rows_next(rows, error);
    }
    fputs("],\"columns\":[", out);
    for (int column = 0; column < columns; column++) {
        fputs(column ? "," : "", out);
        escape_json(out, value_of_name(rows->statement, column).text);
    }
    fputs("],\"numeric\":[", out);
    for (int column = 0; column < columns; column++)
        fprintf(out, "%s%s", column ? "," : "", shown->has_text[column] ? "false" : "true");
    fprintf(out, "],\"truncated\":%s,\"elapsed\":%" PRId64 "}", stepped > 0 ? "true" : "false",
            monotonic_now() - shown->start_ns);
    return stepped >= 0;
}

bool console_answer_rows(struct console *console, const struct http_request *request, struct http_reply *reply,
                         struct error *error)
{
    struct shown_rows shown = {reply->out, monotonic_now()};
    bool ran = console_run(console, request, reply, write_rows, &shown, error);
    vector_free(&shown.buffer.hex);
    free(shown.has_text);
    return ran;
}

struct new_track {
    struct timeline *timeline;
    struct string_pool *strings;
    struct str name;
    FILE *out;
    int ts, dur, label, value; /* columns, or -1 */
    VECTOR(struct query_row) rows;
};

static int find_column(sqlite3_stmt *statement, const char *name)
{
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        if (strcasecmp(value_of_name(statement, column).text.data, name) == 0)
            return column;
    }
    return -1;
}

static bool has_cell(sqlite3_stmt *statement, int column)
{
    return column >= 0 && sqlite3_column_type(statement, column) != SQLITE_NULL;
}

static bool add_row(struct new_track *track, sqlite3_stmt *statement, struct error *error)
{
    if (!has_cell(statement, track->ts))
        return true;
    if (sqlite3_column_type(statement, track->ts) != SQLITE_INTEGER &&
        sqlite3_column_type(statement, track->ts) != SQLITE_FLOAT)
        return error_set(error, "a track's ts must be a number");
    if (track->rows.count == MAX_TRACK_ROWS)
        return error_set(error, "a track may have at most %d rows", MAX_TRACK_ROWS);
    struct query_row row = {sqlite3_column_int64(statement, track->ts), 0, STRING_NONE, NAN};
    if (has_cell(statement, track->dur))
        row.dur = sqlite3_column_int64(statement, track->dur);
    if (has_cell(statement, track->value))
        row.value = sqlite3_column_double(statement, track->value);
    const char *label = track->label < 0 ? NULL : (const char *)sqlite3_column_text(statement, track->label);
    if (label)
        row.name = string_pool_intern(track->strings, str_from(label));
    vector_push(&track->rows, row);
    return true;
}

static bool make_track(void *context, struct rows *rows, struct error *error)
{
    struct new_track *track = context;
    track->ts = find_column(rows->statement, "ts");
    track->dur = find_column(rows->statement, "dur");
    track->label = find_column(rows->statement, "name");
    track->value = find_column(rows->statement, "value");
    if (track->ts < 0)
        return error_set(error, "a track needs a column ts, with dur and name for spans, or value for a counter");
    int stepped;
    while ((stepped = rows_next(rows, error)) > 0) {
        if (!add_row(track, rows->statement, error))
            return false;
    }
    if (stepped < 0)
        return false;
    if (track->rows.count == 0)
        return error_set(error, "the query gives no row with a ts");
    bool of_values = track->value >= 0 && (track->dur < 0 || track->label < 0);
    timeline_add_query_track(track->timeline, track->name, track->rows.items, track->rows.count, of_values, track->out);
    return true;
}

bool console_answer_track(struct console *console, struct timeline *timeline, const struct http_request *request,
                          struct http_reply *reply, struct error *error)
{
    const char *name = http_parameter(request, "name");
    struct new_track track = {timeline, timeline->store->strings, str_from(name && *name ? name : "Query"), reply->out};
    bool ran = console_run(console, request, reply, make_track, &track, error);
    vector_free(&track.rows);
    return ran;
}
