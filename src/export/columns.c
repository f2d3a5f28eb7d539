#include "export/columns.h"

#include "export/value.h"
#include "sql/direct_scan.h"

struct reading {
    struct fenceline_columns *result;
    struct rows *rows;
    struct direct_scan scan;
    VECTOR(char) repaired;
    struct map index_of_string; /* from a column and a stored string to its place in the column's dictionary */
};

static void dictionary_start(struct dictionary *dictionary)
{
    vector_push(&dictionary->offsets, 0);
    vector_reserve(&dictionary->bytes, 1);
}

/* Leaves in `rank` how many other values have the same hash. */
static uint32_t dictionary_find(const struct dictionary *dictionary, struct str value, uint64_t hash, uint64_t *rank)
{
    for (*rank = 0;; ++*rank) {
        uint32_t index = map_get(&dictionary->by_hash, hash, *rank);
        if (index == MAP_MISSING || str_equal(dictionary_get(dictionary, index), value))
            return index;
    }
}

static uint32_t dictionary_intern(struct dictionary *dictionary, struct str value)
{
    uint64_t hash = hash_text(value), rank;
    uint32_t index = dictionary_find(dictionary, value, hash, &rank);
    if (index != MAP_MISSING)
        return index;
    if (dictionary->offsets.count > INT32_MAX)
        error_raise("a column of the result has more than %d different values", INT32_MAX);
    index = (uint32_t)dictionary->offsets.count - 1;
    vector_reserve(&dictionary->bytes, value.size);
    memcpy(dictionary->bytes.items + dictionary->bytes.count, value.data, value.size);
    dictionary->bytes.count += value.size;
    vector_push(&dictionary->offsets, (int64_t)dictionary->bytes.count);
    map_put(&dictionary->by_hash, hash, rank, index);
    return index;
}

static void dictionary_free(struct dictionary *dictionary)
{
    vector_free(&dictionary->offsets);
    vector_free(&dictionary->bytes);
    map_free(&dictionary->by_hash);
}

static bool is_ascii(struct str text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (; at + 8 <= text.size; at += 8)
        bits |= load_u64(text.data + at);
    for (; at < text.size; at++)
        bits |= (unsigned char)text.data[at];
    return !(bits & UINT64_C(0x8080808080808080));
}

/* The result is valid until the next call. */
static struct str as_utf8(struct reading *reading, struct result_column *column, struct str text)
{
    if (is_ascii(text))
        return text;
    enum { REPLACEMENT_BYTES = 3 };
    vector_reserve(&reading->repaired, text.size * REPLACEMENT_BYTES);
    char *end = reading->repaired.items;
    while (text.size) {
        const char *start = text.data;
        struct str piece = value_take_utf8(&text);
        column->has_replacements |= piece.data != start;
        end = mempcpy(end, piece.data, piece.size);
    }
    return str_between(reading->repaired.items, end);
}

static int64_t bits_of_real(double real)
{
    return (int64_t)load_u64(&real);
}

static ALWAYS_INLINE void append(struct result_column *column, enum fenceline_type type, int64_t cell)
{
    vector_push(&column->types, (uint8_t)type);
    vector_push(&column->cells, cell);
    column->has_type[type] = true;
}

/* Joins and sorts give runs of one string. */
static int64_t intern_text(struct reading *reading, struct result_column *column, struct str text)
{
    bool follows_text = column->types.count && *vector_last(&column->types) == FENCELINE_TEXT;
    if (follows_text && str_equal(dictionary_get(&column->texts, *vector_last(&column->cells)), text))
        return *vector_last(&column->cells);
    return dictionary_intern(&column->texts, as_utf8(reading, column, text));
}

static void take_value(struct reading *reading, struct result_column *column, sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        append(column, FENCELINE_INTEGER, sqlite3_value_int64(value));
        break;
    case SQLITE_FLOAT:
        append(column, FENCELINE_REAL, bits_of_real(sqlite3_value_double(value)));
        break;
    case SQLITE_TEXT:
        append(column, FENCELINE_TEXT, intern_text(reading, column, value_bytes(value)));
        break;
    case SQLITE_BLOB:
        append(column, FENCELINE_BLOB, dictionary_intern(&column->blobs, value_bytes(value)));
        break;
    default:
        append(column, FENCELINE_NULL, 0);
    }
}

static uint32_t intern_stored(struct reading *reading, size_t index, const struct values *source, int64_t cell)
{
    uint32_t found = map_get(&reading->index_of_string, index, (uint64_t)cell);
    if (unlikely(found == MAP_MISSING)) {
        struct result_column *column = &reading->result->columns[index];
        struct str text = string_pool_get(source->strings, (string_id)cell);
        found = dictionary_intern(&column->texts, as_utf8(reading, column, text));
        map_put(&reading->index_of_string, index, (uint64_t)cell, found);
    }
    return found;
}

static void take_batch(struct reading *reading, size_t index)
{
    struct result_column *column = &reading->result->columns[index];
    const struct values *source = direct_scan_column(&reading->scan, index);
    const uint16_t *rows = reading->scan.rows;
    uint32_t count = reading->scan.count, null_count = 0;
    vector_reserve(&column->cells, count);
    vector_reserve(&column->types, count);
    int64_t *cells = column->cells.items + column->cells.count;
    uint8_t *types = column->types.items + column->types.count;
    column->types.count = column->cells.count += count;
    if (!source) {
        memset(types, types[-1], count);
        for (uint32_t i = 0; i < count; i++)
            cells[i] = cells[-1];
        return;
    }

    enum fenceline_type type = source->type == SQLITE_TEXT    ? FENCELINE_TEXT
                               : source->type == SQLITE_FLOAT ? FENCELINE_REAL
                                                              : FENCELINE_INTEGER;
    memset(types, type, count);
    for (uint32_t i = 0; i < count; i++) {
        cells[i] = source->cells[rows[i]];
        if (values_is_null(source, rows[i])) {
            types[i] = FENCELINE_NULL;
            cells[i] = 0;
            null_count++;
        } else if (type == FENCELINE_TEXT) {
            cells[i] = intern_stored(reading, index, source, cells[i]);
        }
    }
    column->has_type[FENCELINE_NULL] |= null_count > 0;
    column->has_type[type] |= null_count < count;
}

static void start_columns(struct reading *reading)
{
    struct fenceline_columns *result = reading->result;
    size_t count = (size_t)sqlite3_column_count(reading->rows->statement);
    result->columns = NEW_ARRAY(struct result_column, count);
    result->column_count = count;
    for (size_t i = 0; i < count; i++) {
        struct result_column *column = &result->columns[i];
        struct str name = value_of_name(reading->rows->statement, (int)i).text;
        column->name = memory_copy_text(as_utf8(reading, column, name));
        vector_reserve(&column->cells, 1);
        vector_reserve(&column->types, 1);
        dictionary_start(&column->texts);
        dictionary_start(&column->blobs);
    }
}

static bool read_rows(void *context, struct error *error)
{
    struct reading *reading = context;
    struct fenceline_columns *result = reading->result;
    struct rows *rows = reading->rows;
    bool is_at_start = !sqlite3_stmt_busy(rows->statement);
    int status = rows_next(rows, error);
    start_columns(reading);
    for (; status > 0; status = reading->scan.has_ended ? 0 : rows_next(rows, error)) {
        for (size_t i = 0; i < result->column_count; i++)
            take_value(reading, &result->columns[i], sqlite3_column_value(rows->statement, (int)i));
        uint32_t taken = is_at_start ? direct_scan_take(&reading->scan) : 0;
        for (size_t i = 0; taken && i < result->column_count; i++)
            take_batch(reading, i);
        result->row_count += 1 + taken;
    }
    return status == 0;
}

struct fenceline_columns *columns_new(void)
{
    return columns_retain(NEW(struct fenceline_columns));
}

bool columns_read(struct fenceline_columns *result, struct rows *rows, struct error *error)
{
    struct reading reading = {result, rows, {rows->session, rows->statement}};
    bool read = error_guard(read_rows, &reading, error);
    rows->ended = true;
    sqlite3_reset(rows->statement);
    direct_scan_free(&reading.scan);
    vector_free(&reading.repaired);
    map_free(&reading.index_of_string);
    for (size_t i = 0; i < result->column_count; i++) {
        map_free(&result->columns[i].texts.by_hash);
        map_free(&result->columns[i].blobs.by_hash);
    }
    return read;
}

struct fenceline_columns *columns_retain(struct fenceline_columns *result)
{
    result->users++;
    return result;
}

void columns_release(struct fenceline_columns *result)
{
    if (!result || --result->users)
        return;
    for (size_t i = 0; i < result->column_count; i++) {
        struct result_column *column = &result->columns[i];
        free(column->name);
        vector_free(&column->types);
        vector_free(&column->cells);
        dictionary_free(&column->texts);
        dictionary_free(&column->blobs);
    }
    free(result->columns);
    free(result);
}
