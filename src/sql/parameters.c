#include "sql/parameters.h"

static const struct fenceline_parameter *take_unnamed(struct sql_parameters *parameters)
{
    while (parameters->next < parameters->count) {
        const struct fenceline_parameter *parameter = &parameters->items[parameters->next++];
        if (!parameter->name)
            return parameter;
    }
    return NULL;
}

static const struct fenceline_parameter *find_named(const struct sql_parameters *parameters, const char *name)
{
    for (size_t i = 0; i < parameters->count; i++) {
        if (parameters->items[i].name && strcmp(parameters->items[i].name, name) == 0)
            return &parameters->items[i];
    }
    return NULL;
}

static int bind_value(sqlite3_stmt *prepared, int index, const struct fenceline_parameter *value)
{
    const char *bytes = value->byte_count ? value->bytes : ""; /* SQLite takes a NULL pointer for NULL */
    switch (value->type) {
    case FENCELINE_NULL:
        return sqlite3_bind_null(prepared, index);
    case FENCELINE_INTEGER:
        return sqlite3_bind_int64(prepared, index, value->integer);
    case FENCELINE_REAL:
        return sqlite3_bind_double(prepared, index, value->real);
    case FENCELINE_TEXT:
        return sqlite3_bind_text64(prepared, index, bytes, value->byte_count, SQLITE_TRANSIENT, SQLITE_UTF8);
    case FENCELINE_BLOB:
        return sqlite3_bind_blob64(prepared, index, bytes, value->byte_count, SQLITE_TRANSIENT);
    }
    return SQLITE_MISMATCH;
}

bool parameters_bind(const struct statement *statement, sqlite3_stmt *prepared)
{
    struct sql_parameters *parameters = statement->session->parameters;
    const char *at = statement->next.text.data;
    for (int index = 1; parameters && index <= sqlite3_bind_parameter_count(prepared); index++) {
        const char *name = sqlite3_bind_parameter_name(prepared, index);
        bool is_named = name && name[0] != '?';
        const struct fenceline_parameter *value =
            is_named ? find_named(parameters, name + 1) : take_unnamed(parameters);
        if (!value && is_named)
            return statement_fail(statement, at, "no value was given for the parameter %s", name);
        if (!value)
            return statement_fail(statement, at, "no value was given for parameter %d", index);
        int status = bind_value(prepared, index, value);
        if (status != SQLITE_OK)
            return statement_fail(statement, at, "cannot set parameter %d: %s", index, sqlite3_errstr(status));
    }
    return true;
}

bool parameters_check_used(struct sql_parameters *parameters, struct error *error)
{
    return !take_unnamed(parameters) || error_set(error, "more values were given than the SQL has ? parameters");
}
