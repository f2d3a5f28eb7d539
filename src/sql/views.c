#include "sql/views.h"

#include "sql/vtab.h"

#define TRACK "id name type parent_id source_arg_set_id machine_id "
#define COUNTER_TRACK TRACK "unit description "
#define ORIGIN " trace_file_id uri"

const struct view views[] = {
    {"sched", "`sched_slice`, with each stretch's end.", TABLE_SCHED,
     .added = {{"ts_end", "INTEGER", "t.ts + t.dur", "`ts + dur`."}}},
    {"raw", "Another name for `ftrace_event`.", TABLE_FTRACE_EVENT},
    {"slices", "Another name for `slice`.", TABLE_SLICE},
    {"instant", "The slices that take no time.", TABLE_SLICE, "ts track_id name arg_set_id", "WHERE dur = 0"},
    {"counters",
     "`counter`, with each track's name and unit.",
     TABLE_COUNTER,
     NULL,
     "JOIN _track ON _track.id = t.track_id ORDER BY t.ts",
     {{"name", "TEXT", "_track.name", "The counter's name."}, {"unit", "TEXT", "_track.unit", "The value's unit."}}},

    {"track", "Tracks of every kind: the rows of a timeline.", TABLE_TRACK,
     "id name type dimension_arg_set_id parent_id source_arg_set_id machine_id" ORIGIN},
    {"thread_track", "Tracks of one thread's slices.", TABLE_TRACK, TRACK "utid" ORIGIN,
     "WHERE is_counter IS NOT 1 AND utid IS NOT NULL"},
    {"process_track", "Tracks of one process's slices.", TABLE_TRACK, TRACK "upid" ORIGIN,
     "WHERE is_counter IS NOT 1 AND upid IS NOT NULL"},
    {"cpu_track", "Tracks of one CPU's slices.", TABLE_TRACK, TRACK "cpu" ORIGIN,
     "WHERE is_counter IS NOT 1 AND cpu IS NOT NULL"},
    {"gpu_track",
     "Tracks of a GPU's slices.",
     TABLE_TRACK,
     "id name type parent_id source_arg_set_id dimension_arg_set_id machine_id description ugpu" ORIGIN,
     "WHERE is_counter IS NOT 1 AND (ugpu IS NOT NULL OR type IN ('drm_vblank', 'drm_sched_ring', 'drm_fence',"
     " 'mali_mcu_state', 'gpu_render_stage', 'vulkan_events', 'gpu_log', 'graphics_frame_event'))",
     {{"scope", "TEXT", "t.type", "The same as `type`."},
      {"context_id", "INTEGER", "extract_arg(t.dimension_arg_set_id, 'context_id')", "Its GPU context."}}},

    {"counter_track", "Tracks of counter values.", TABLE_TRACK,
     "id name parent_id type dimension_arg_set_id source_arg_set_id machine_id unit description" ORIGIN,
     "WHERE is_counter = 1"},
    {"thread_counter_track", "The counters of threads.", TABLE_TRACK, COUNTER_TRACK "utid" ORIGIN,
     "WHERE is_counter = 1 AND utid IS NOT NULL"},
    {"process_counter_track", "The counters of processes.", TABLE_TRACK, COUNTER_TRACK "upid" ORIGIN,
     "WHERE is_counter = 1 AND upid IS NOT NULL"},
    {"cpu_counter_track", "The counters of CPUs, such as `cpufreq` and `cpuidle`.", TABLE_TRACK,
     COUNTER_TRACK "cpu" ORIGIN, "WHERE is_counter = 1 AND cpu IS NOT NULL"},
    {"gpu_counter_track", "The counters of GPUs.", TABLE_TRACK, COUNTER_TRACK "ugpu gpu_id" ORIGIN,
     "WHERE is_counter = 1 AND ugpu IS NOT NULL"},
};

const size_t view_count = COUNT_OF(views);

static struct view_column inherit(const struct table_schema *table, const struct column_schema *column)
{
    return (struct view_column){column->name, vtab_column_type(table, column), NULL, column->doc};
}

struct view_column view_column_at(const struct view *view, size_t index)
{
    const struct table_schema *table = &table_schemas[view->table];
    if (!view->columns) {
        if (index < table->column_count)
            return inherit(table, &table->columns[index]);
        index -= table->column_count;
    }
    for (struct str names = str_from(view->columns ? view->columns : ""); names.size; index--) {
        struct str name = str_split(&names, ' ');
        for (size_t i = 0; index == 0; i++) {
            assert(i < table->column_count);
            if (str_equal(name, str_from(table->columns[i].name)))
                return inherit(table, &table->columns[i]);
        }
    }
    return index < MAX_ADDED_COLUMNS ? view->added[index] : (struct view_column){0};
}

static void append_definition(sqlite3_str *sql, const struct view *view)
{
    sqlite3_str_appendf(sql, "CREATE VIEW %s AS SELECT", view->name);
    struct view_column column;
    for (size_t i = 0; (column = view_column_at(view, i)).name; i++) {
        sqlite3_str_appendall(sql, i ? ", " : " ");
        if (column.expression)
            sqlite3_str_appendf(sql, "%s AS %s", column.expression, column.name);
        else
            sqlite3_str_appendf(sql, "t.%s", column.name);
    }
    sqlite3_str_appendf(sql, " FROM %s t %s;", table_schemas[view->table].name, view->clauses ? view->clauses : "");
}

bool views_create(struct sql_session *session)
{
    sqlite3_str *text = sqlite3_str_new(session->db);
    for (size_t i = 0; i < view_count; i++)
        append_definition(text, &views[i]);
    char *sql = sqlite3_str_finish(text);
    if (!sql)
        error_raise("out of memory");
    int status = sqlite3_exec(session->db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status == SQLITE_OK;
}
