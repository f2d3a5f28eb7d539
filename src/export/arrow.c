/*
 * A consumer may move any child out of its parent and release it later, on any thread. So each array and schema owns
 * its own parts, and each array keeps the result alive, whose numbers and dictionaries it shows without a copy.
 */
#include "export/arrow.h"

#include <errno.h>

/* A column's layout is the one type that it holds, or one of these. */
enum { LAYOUT_WIDENED = VALUE_TYPE_COUNT, LAYOUT_UNION };

/* A union's children are in the order of enum fenceline_type, without NULL: that is an integer which is not valid. */
enum { UNION_CHILDREN = VALUE_TYPE_COUNT - 1, MAX_BUFFERS = 3 };

struct stream {
    struct fenceline_columns *result;
    struct fenceline_arrow_options options;
    unsigned *layouts;
    size_t next_row;
    struct error error;
};

static bool integers_fit_reals(const struct result_column *column)
{
    for (size_t row = 0; row < column->cells.count; row++) {
        int64_t cell = column->cells.items[row];
        if (column->types.items[row] == FENCELINE_INTEGER && ((double)cell >= 0x1p63 || (int64_t)(double)cell != cell))
            return false;
    }
    return true;
}

static unsigned choose_layout(const struct result_column *column, bool keep_integers)
{
    unsigned layout = FENCELINE_NULL;
    for (unsigned type = FENCELINE_INTEGER; type < VALUE_TYPE_COUNT; type++) {
        if (column->has_type[type])
            layout = layout == FENCELINE_NULL ? type : LAYOUT_UNION;
    }
    bool only_numbers = !column->has_type[FENCELINE_TEXT] && !column->has_type[FENCELINE_BLOB];
    bool widens = layout == LAYOUT_UNION && only_numbers && !keep_integers && integers_fit_reals(column);
    return widens ? LAYOUT_WIDENED : layout;
}

/* Schemas */

struct schema_parts {
    char *name;
    struct ArrowSchema *children, **pointers, dictionary;
};

static void release_schema(struct ArrowSchema *schema)
{
    struct schema_parts *parts = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (parts->children[i].release)
            parts->children[i].release(&parts->children[i]);
    }
    if (parts->dictionary.release)
        parts->dictionary.release(&parts->dictionary);
    free(parts->name);
    free(parts->children);
    free(parts->pointers);
    free(parts);
    schema->release = NULL;
}

static struct schema_parts *start_schema(struct ArrowSchema *schema, const char *format, const char *name,
                                         size_t child_count)
{
    struct schema_parts *parts = NEW(struct schema_parts);
    *schema = (struct ArrowSchema){format, .flags = ARROW_FLAG_NULLABLE, .release = release_schema, parts};
    schema->name = parts->name = memory_copy_text(str_from(name));
    parts->children = NEW_ARRAY(struct ArrowSchema, child_count);
    schema->children = parts->pointers = NEW_ARRAY(struct ArrowSchema *, child_count);
    for (size_t i = 0; i < child_count; i++)
        parts->pointers[i] = &parts->children[i];
    schema->n_children = (int64_t)child_count;
    return parts;
}

static void describe_plain(const struct stream *stream, struct ArrowSchema *schema, const char *name, unsigned layout)
{
    static const char *const formats[] = {
        [FENCELINE_NULL] = "n", [FENCELINE_INTEGER] = "l", [FENCELINE_REAL] = "g",
        [FENCELINE_TEXT] = "U", [FENCELINE_BLOB] = "Z",    [LAYOUT_WIDENED] = "g",
    };
    bool is_indexed = stream->options.dictionaries && (layout == FENCELINE_TEXT || layout == FENCELINE_BLOB);
    struct schema_parts *parts = start_schema(schema, is_indexed ? "i" : formats[layout], name, 0);
    if (is_indexed) {
        schema->dictionary = &parts->dictionary;
        start_schema(&parts->dictionary, formats[layout], "", 0);
    }
}

static void describe_column(const struct stream *stream, struct ArrowSchema *schema, size_t index)
{
    static const char *const child_names[UNION_CHILDREN] = {"integer", "real", "text", "blob"};
    const char *name = stream->result->columns[index].name;
    if (stream->layouts[index] != LAYOUT_UNION) {
        describe_plain(stream, schema, name, stream->layouts[index]);
        return;
    }
    struct schema_parts *parts = start_schema(schema, "+us:0,1,2,3", name, UNION_CHILDREN);
    for (unsigned i = 0; i < UNION_CHILDREN; i++)
        describe_plain(stream, &parts->children[i], child_names[i], FENCELINE_INTEGER + i);
}

/* Arrays */

struct array_parts {
    struct fenceline_columns *result;
    const void *buffers[MAX_BUFFERS];
    void *owned[MAX_BUFFERS];
    struct ArrowArray *children, **pointers, dictionary;
};

/* One column's share of a batch. */
struct slice {
    const struct stream *stream;
    const struct result_column *column;
    const uint8_t *types;
    const int64_t *cells;
    size_t count;
};

static void release_array(struct ArrowArray *array)
{
    struct array_parts *parts = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++) {
        if (parts->children[i].release)
            parts->children[i].release(&parts->children[i]);
    }
    if (parts->dictionary.release)
        parts->dictionary.release(&parts->dictionary);
    for (size_t i = 0; i < MAX_BUFFERS; i++)
        free(parts->owned[i]);
    columns_release(parts->result);
    free(parts->children);
    free(parts->pointers);
    free(parts);
    array->release = NULL;
}

static struct array_parts *start_array(const struct stream *stream, struct ArrowArray *array, size_t length,
                                       int buffer_count, size_t child_count)
{
    struct array_parts *parts = NEW(struct array_parts);
    parts->result = columns_retain(stream->result);
    *array = (struct ArrowArray){(int64_t)length, .n_buffers = buffer_count, .buffers = parts->buffers,
                                 .release = release_array, parts};
    parts->children = NEW_ARRAY(struct ArrowArray, child_count);
    array->children = parts->pointers = NEW_ARRAY(struct ArrowArray *, child_count);
    for (size_t i = 0; i < child_count; i++)
        parts->pointers[i] = &parts->children[i];
    array->n_children = (int64_t)child_count;
    return parts;
}

/* It is zeroed. */
static void *add_buffer(struct array_parts *parts, size_t index, size_t count, size_t size)
{
    parts->buffers[index] = parts->owned[index] = memory_zeroed(count + 1, size);
    return parts->owned[index];
}

/* The rows whose types are from `low` to `high` are valid. */
static struct array_parts *start_values(const struct slice *slice, struct ArrowArray *array, int buffer_count,
                                        enum fenceline_type low, enum fenceline_type high)
{
    struct array_parts *parts = start_array(slice->stream, array, slice->count, buffer_count, 0);
    bool has_others = false;
    for (unsigned type = 0; type < VALUE_TYPE_COUNT; type++)
        has_others |= slice->column->has_type[type] && (type < low || type > high);
    if (!has_others)
        return parts;
    uint8_t *validity = add_buffer(parts, 0, slice->count / 8, 1);
    size_t valid_count = 0;
    for (size_t row = 0; row < slice->count; row++) {
        bool is_valid = slice->types[row] >= low && slice->types[row] <= high;
        validity[row / 8] |= (uint8_t)(is_valid << row % 8);
        valid_count += is_valid;
    }
    array->null_count = (int64_t)(slice->count - valid_count);
    return parts;
}

static void fill_widened(const struct slice *slice, struct ArrowArray *array)
{
    struct array_parts *parts = start_values(slice, array, 2, FENCELINE_INTEGER, FENCELINE_REAL);
    double *reals = add_buffer(parts, 1, slice->count, sizeof(double));
    memcpy(reals, slice->cells, slice->count * sizeof(double));
    for (size_t row = 0; row < slice->count; row++) {
        if (slice->types[row] == FENCELINE_INTEGER)
            reals[row] = (double)slice->cells[row];
    }
}

static void fill_indexed(const struct slice *slice, struct ArrowArray *array, enum fenceline_type type,
                         const struct dictionary *dictionary)
{
    struct array_parts *parts = start_values(slice, array, 2, type, type);
    int32_t *indexes = add_buffer(parts, 1, slice->count, sizeof(int32_t));
    for (size_t row = 0; row < slice->count; row++)
        indexes[row] = slice->types[row] == type ? (int32_t)slice->cells[row] : 0;
    array->dictionary = &parts->dictionary;
    struct array_parts *values = start_array(slice->stream, &parts->dictionary, dictionary->offsets.count - 1, 3, 0);
    values->buffers[1] = dictionary->offsets.items;
    values->buffers[2] = dictionary->bytes.items;
}

static void fill_spelled_out(const struct slice *slice, struct ArrowArray *array, enum fenceline_type type,
                             const struct dictionary *dictionary)
{
    struct array_parts *parts = start_values(slice, array, 3, type, type);
    int64_t *offsets = add_buffer(parts, 1, slice->count + 1, sizeof(int64_t));
    for (size_t row = 0; row < slice->count; row++) {
        size_t size = slice->types[row] == type ? dictionary_get(dictionary, slice->cells[row]).size : 0;
        offsets[row + 1] = offsets[row] + (int64_t)size;
    }
    char *end = add_buffer(parts, 2, (size_t)offsets[slice->count], 1);
    for (size_t row = 0; row < slice->count; row++) {
        if (slice->types[row] == type) {
            struct str value = dictionary_get(dictionary, slice->cells[row]);
            end = mempcpy(end, value.data, value.size);
        }
    }
}

static void fill_typed(const struct slice *slice, struct ArrowArray *array, enum fenceline_type type)
{
    const struct dictionary *dictionary = type == FENCELINE_TEXT ? &slice->column->texts : &slice->column->blobs;
    if (type == FENCELINE_NULL) {
        start_array(slice->stream, array, slice->count, 0, 0);
        array->null_count = array->length;
    } else if (type == FENCELINE_INTEGER || type == FENCELINE_REAL) {
        start_values(slice, array, 2, type, type)->buffers[1] = slice->cells;
    } else if (slice->stream->options.dictionaries) {
        fill_indexed(slice, array, type, dictionary);
    } else {
        fill_spelled_out(slice, array, type, dictionary);
    }
}

static void fill_union(const struct slice *slice, struct ArrowArray *array)
{
    struct array_parts *parts = start_array(slice->stream, array, slice->count, 1, UNION_CHILDREN);
    uint8_t *children = add_buffer(parts, 0, slice->count, 1);
    for (size_t row = 0; row < slice->count; row++)
        children[row] = slice->types[row] == FENCELINE_NULL ? 0 : (uint8_t)(slice->types[row] - FENCELINE_INTEGER);
    for (unsigned i = 0; i < UNION_CHILDREN; i++)
        fill_typed(slice, &parts->children[i], FENCELINE_INTEGER + i);
}

/* The stream */

struct request {
    struct stream *stream;
    struct ArrowSchema *schema;
    struct ArrowArray *batch;
};

static bool make_schema(void *context, struct error *error)
{
    (void)error;
    const struct request *request = context;
    size_t count = request->stream->result->column_count;
    struct schema_parts *parts = start_schema(request->schema, "+s", "", count);
    request->schema->flags = 0;
    for (size_t i = 0; i < count; i++)
        describe_column(request->stream, &parts->children[i], i);
    return true;
}

static bool make_batch(void *context, struct error *error)
{
    (void)error;
    const struct request *request = context;
    struct stream *stream = request->stream;
    size_t first = stream->next_row, count = min_u64(stream->options.batch_rows, stream->result->row_count - first);
    struct array_parts *parts = start_array(stream, request->batch, count, 1, stream->result->column_count);
    for (size_t i = 0; i < stream->result->column_count; i++) {
        const struct result_column *column = &stream->result->columns[i];
        struct slice slice = {stream, column, column->types.items + first, column->cells.items + first, count};
        if (stream->layouts[i] == LAYOUT_UNION)
            fill_union(&slice, &parts->children[i]);
        else if (stream->layouts[i] == LAYOUT_WIDENED)
            fill_widened(&slice, &parts->children[i]);
        else
            fill_typed(&slice, &parts->children[i], stream->layouts[i]);
    }
    stream->next_row += count;
    return true;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *schema)
{
    struct stream *stream = self->private_data;
    *schema = (struct ArrowSchema){0};
    if (error_guard(make_schema, &(struct request){stream, .schema = schema}, &stream->error))
        return 0;
    if (schema->release)
        schema->release(schema);
    return ENOMEM;
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *batch)
{
    struct stream *stream = self->private_data;
    *batch = (struct ArrowArray){0};
    if (stream->next_row == stream->result->row_count ||
        error_guard(make_batch, &(struct request){stream, .batch = batch}, &stream->error))
        return 0;
    if (batch->release)
        batch->release(batch);
    return ENOMEM;
}

static const char *get_last_error(struct ArrowArrayStream *self)
{
    const struct stream *stream = self->private_data;
    return stream->error.message[0] ? stream->error.message : NULL;
}

static void release_stream(struct ArrowArrayStream *self)
{
    struct stream *stream = self->private_data;
    columns_release(stream->result);
    free(stream->layouts);
    free(stream);
    self->release = NULL;
}

void arrow_stream_start(struct ArrowArrayStream *self, struct fenceline_columns *result,
                        const struct fenceline_arrow_options *options)
{
    struct stream *stream = NEW(struct stream);
    *self = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    stream->result = columns_retain(result);
    stream->options = *options;
    stream->options.batch_rows = options->batch_rows ? options->batch_rows : FENCELINE_ARROW_BATCH_ROWS;
    stream->layouts = NEW_ARRAY(unsigned, result->column_count);
    for (size_t i = 0; i < result->column_count; i++)
        stream->layouts[i] = choose_layout(&result->columns[i], options->keep_integers);
}
