/* Each row is bound to "SELECT ?, ?, ...", so that the writers of a statement's rows serve here unchanged. */
#include "export/parts.h"

#include "export/value.h"

static void append(struct fenceline_part *part, const void *bytes, size_t size)
{
    vector_reserve(&part->cells, size);
    memcpy(part->cells.items + part->cells.count, bytes, size);
    part->cells.count += size;
}

union cell {
    int64_t integer;
    double real;
    size_t size;
};

static void append_cell(struct fenceline_part *part, sqlite3_stmt *statement, int column)
{
    char type = (char)sqlite3_column_type(statement, column);
    bool has_bytes = type == SQLITE_TEXT || type == SQLITE_BLOB;
    union cell cell = {0};
    if (has_bytes)
        cell.size = (size_t)sqlite3_column_bytes(statement, column);
    else if (type == SQLITE_FLOAT)
        cell.real = sqlite3_column_double(statement, column);
    else
        cell.integer = sqlite3_column_int64(statement, column);
    append(part, &type, 1);
    append(part, &cell, sizeof(cell));
    if (!has_bytes || cell.size == 0)
        return;
    const void *bytes = sqlite3_column_blob(statement, column);
    if (!bytes)
        error_raise("out of memory");
    append(part, bytes, cell.size);
}

bool part_read(struct fenceline_part *part, const char *label, struct rows *rows, struct error *error)
{
    part->label = memory_copy_text(str_from(label));
    int stepped = rows_next(rows, error), count = sqlite3_column_count(rows->statement);
    for (int i = 0; i < count; i++)
        vector_push(&part->names, memory_copy_text(value_of_name(rows->statement, i).text));
    for (; stepped > 0; stepped = rows_next(rows, error)) {
        for (int i = 0; i < count; i++)
            append_cell(part, rows->statement, i);
    }
    return stepped == 0;
}

void part_free(struct fenceline_part *part)
{
    for (size_t i = 0; i < part->names.count; i++)
        free(part->names.items[i]);
    vector_free(&part->names);
    vector_free(&part->cells);
    free(part->label);
}

static int bind_next_cell(struct parts *parts, int place)
{
    const char *at = parts->part->cells.items + parts->offset;
    union cell cell;
    memcpy(&cell, at + 1, sizeof(cell));
    const char *bytes = at + 1 + sizeof(cell);
    parts->offset += 1 + sizeof(cell) + (*at == SQLITE_TEXT || *at == SQLITE_BLOB ? cell.size : 0);
    switch (*at) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(parts->statement, place, cell.integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(parts->statement, place, cell.real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(parts->statement, place, bytes, cell.size, SQLITE_STATIC, SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(parts->statement, place, bytes, cell.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(parts->statement, place);
    }
}

static int step(void *context, struct error *error)
{
    struct parts *parts = context;
    sqlite3_reset(parts->statement);
    while (parts->part && parts->offset == parts->part->cells.count) {
        parts->part = parts->next(parts->context);
        parts->offset = 0;
    }
    if (!parts->part)
        return 0;
    int count = sqlite3_column_count(parts->statement);
    if (parts->part->names.count + 1 != (size_t)count) {
        error_set(error, "%s: its result has other columns than the first", parts->part->label);
        return -1;
    }
    int status = sqlite3_bind_text(parts->statement, 1, parts->part->label, -1, SQLITE_STATIC);
    for (int place = 2; place <= count && status == SQLITE_OK; place++)
        status = bind_next_cell(parts, place);
    if (status == SQLITE_OK && sqlite3_step(parts->statement) == SQLITE_ROW)
        return 1;
    error_set(error, "%s", sqlite3_errmsg(parts->db));
    return -1;
}

bool parts_open(struct parts *parts, struct rows *rows, struct error *error)
{
    parts->part = parts->next(parts->context);
    if (!parts->part)
        return true;
    for (size_t i = 0; i < parts->part->names.count; i++) {
        if (strcmp(parts->part->names.items[i], parts->label_name) == 0)
            return error_set(error, "the query has a column '%s' of its own; rename it with AS", parts->label_name);
    }
    if (sqlite3_open_v2(":memory:", &parts->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return error_set(error, "%s", sqlite3_errmsg(parts->db));
    sqlite3_str *text = sqlite3_str_new(parts->db);
    sqlite3_str_appendf(text, "SELECT ? AS \"%w\"", parts->label_name);
    for (size_t i = 0; i < parts->part->names.count; i++)
        sqlite3_str_appendf(text, ", ? AS \"%w\"", parts->part->names.items[i]);
    char *sql = sqlite3_str_finish(text);
    if (!sql)
        error_raise("out of memory");
    int status = sqlite3_prepare_v2(parts->db, sql, -1, &parts->statement, NULL);
    sqlite3_free(sql);
    *rows = (struct rows){.statement = parts->statement, .step = step, .step_context = parts};
    return status == SQLITE_OK || error_set(error, "%s", sqlite3_errmsg(parts->db));
}

void parts_close(struct parts *parts)
{
    sqlite3_finalize(parts->statement);
    sqlite3_close(parts->db);
}
