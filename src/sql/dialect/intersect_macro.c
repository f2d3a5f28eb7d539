#include "sql/dialect/intersect_macro.h"

#include "sql/dialect/statement.h"
#include "sql/script.h"

/* A partition travels as a JSON array, which keeps the types of its values. */
static void append_rows(sqlite3_str *sql, int tables, int columns)
{
    sqlite3_str_appendf(sql, "    SELECT %d AS side, 0 AS id, 0 AS ts, 0 AS dur, NULL AS key", -tables);
    for (int table = 0; table < tables; table++) {
        sqlite3_str_appendf(sql, "\n    UNION ALL SELECT %d, input.id, input.ts, input.dur, json_array(", table);
        for (int column = 0; column < columns; column++)
            sqlite3_str_appendf(sql, "%sinput.$c%d", column ? ", " : "", column);
        sqlite3_str_appendf(sql, ") FROM $t%d AS input", table);
    }
}

/* Materialised, so that SQLite can index it for a join. */
bool intersect_macro_define(struct sql_session *session, const char *name, int tables, int columns, struct error *error)
{
    sqlite3_str *sql = sqlite3_str_new(session->db);
    sqlite3_str_appendf(sql, "CREATE PERFETTO MACRO %s(", name);
    for (int i = 0; i < tables; i++)
        sqlite3_str_appendf(sql, "%st%d TableOrSubquery", i ? ", " : "", i);
    for (int i = 0; i < columns; i++)
        sqlite3_str_appendf(sql, ", c%d ColumnName", i);
    sqlite3_str_appendall(sql, ") RETURNS TableOrSubquery AS (\n  WITH _overlaps AS MATERIALIZED (SELECT ts, dur");
    for (int i = 0; i < tables; i++)
        sqlite3_str_appendf(sql, ", id_%d", i);
    for (int i = 0; i < columns; i++)
        sqlite3_str_appendf(sql, ", json_extract(key, '$[%d]') AS $c%d", i, i);
    sqlite3_str_appendall(sql, "\n  FROM _interval_overlaps((SELECT _pack_intervals(side, id, ts, dur, key) FROM (\n");
    append_rows(sql, tables, columns);
    sqlite3_str_appendall(sql, "))))\n  SELECT * FROM _overlaps)");
    char *text = sqlite3_str_finish(sql);
    if (!text)
        return error_set(error, "out of memory");
    struct sql_source *source = sql_source_new("intervals.intersect", 1, str_from(text));
    sqlite3_free(text);
    return script_run(session, source, NULL, error);
}
