/* The part of fenceline.h that gives a result by columns. */
#include "api/query.h"
#include "api/trace.h"
#include "export/arrow.h"

struct reading {
    struct rows *rows;
    struct fenceline_columns *columns;
};

static bool read_columns(void *context, struct error *error)
{
    struct reading *reading = context;
    reading->columns = columns_new();
    return columns_read(reading->columns, reading->rows, error);
}

struct fenceline_columns *fenceline_cursor_read_columns(struct fenceline_cursor *cursor, struct fenceline_error *error)
{
    struct reading reading = {&cursor->rows};
    if (api_call(read_columns, &reading, error))
        return reading.columns;
    columns_release(reading.columns);
    return NULL;
}

void fenceline_columns_free(struct fenceline_columns *columns)
{
    columns_release(columns);
}

size_t fenceline_columns_row_count(const struct fenceline_columns *columns)
{
    return columns->row_count;
}

const char *fenceline_columns_name(const struct fenceline_columns *columns, size_t column)
{
    return column < columns->column_count ? columns->columns[column].name : NULL;
}

bool fenceline_columns_has_replacements(const struct fenceline_columns *columns, size_t column)
{
    return column < columns->column_count && columns->columns[column].has_replacements;
}

struct streaming {
    struct fenceline_columns *columns;
    struct ArrowArrayStream *stream;
    struct fenceline_arrow_options options;
};

static bool start_stream(void *context, struct error *error)
{
    (void)error;
    struct streaming *streaming = context;
    arrow_stream_start(streaming->stream, streaming->columns, &streaming->options);
    return true;
}

bool fenceline_columns_to_arrow(struct fenceline_columns *columns, const struct fenceline_arrow_options *options,
                                struct ArrowArrayStream *stream, struct fenceline_error *error)
{
    struct streaming streaming = {columns, stream};
    api_copy_options(&streaming.options, sizeof(streaming.options), options);
    *stream = (struct ArrowArrayStream){0};
    if (api_call(start_stream, &streaming, error))
        return true;
    if (stream->release)
        stream->release(stream);
    return false;
}
