#include "sql/views.h"

#include "sql/slice_views.h"
#include "sql/vtab.h"

#define TRACK "id name type parent_id source_arg_set_id machine_id "
#define COUNTER_TRACK TRACK "unit description "
#define ORIGIN " trace_file_id uri"

/* Views of the slices on some types of track, with arguments as columns. */
#define SLICE "id ts dur track_id category name depth parent_id arg_set_id"
#define KEYED(name, type, arg, doc)                                                                                    \
    {                                                                                                                  \
        name, type, NULL, doc, .key = (arg)                                                                            \
    }
#define ARG(name, type, doc) KEYED(name, type, name, doc)
#define FRAME_COLUMNS                                                                                                  \
    KEYED("display_frame_token", "INTEGER", "Display frame token", "The compositor's frame."),                         \
        KEYED("surface_frame_token", "INTEGER", "Surface frame token",                                                 \
              "The app's frame; NULL for the compositor's own."),                                                      \
        {"upid", "INTEGER", NULL, "The process.", .track_column = TRACK_UPID},                                         \
        KEYED("layer_name", "TEXT", "Layer name", "The app's layer.")

const struct view views[] = {
    {"sched", "`sched_slice`, with each stretch's end.", TABLE_SCHED,
     .added = {{"ts_end", "INTEGER", "t.ts + t.dur", "`ts + dur`."}}},
    {"raw", "Another name for `ftrace_event`.", TABLE_FTRACE_EVENT},
    {"cpu_available_frequencies", "Another name for `cpu_freq`.", TABLE_CPU_FREQ},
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

    {"state_track", "Tracks of a program's states.", TABLE_TRACK, TRACK "dimension_arg_set_id" ORIGIN,
     "WHERE type IN ('global_state_track_event', 'thread_state_track_event', 'process_state_track_event')"},
    {"thread_state_track", "The state tracks of threads.", TABLE_TRACK, TRACK "utid" ORIGIN,
     "WHERE type = 'thread_state_track_event'"},
    {"process_state_track", "The state tracks of processes.", TABLE_TRACK, TRACK "upid" ORIGIN,
     "WHERE type = 'process_state_track_event'"},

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

    {"gpu_slice", "Render stages, Vulkan submissions and GPU log messages.", TABLE_SLICE, SLICE,
     .track_types = "gpu_render_stage vulkan_events gpu_log",
     .added = {ARG("context_id", "INTEGER", "The stage's context."),
               ARG("render_target", "INTEGER", "The framebuffer's handle."),
               ARG("render_target_name", "TEXT", "Its debug name."),
               ARG("render_pass", "INTEGER", "The render pass's handle."),
               ARG("render_pass_name", "TEXT", "Its debug name."),
               ARG("command_buffer", "INTEGER", "The command buffer's handle; a submission's first."),
               ARG("command_buffer_name", "TEXT", "Its debug name."),
               ARG("frame_id", "INTEGER", "The frame, if the driver adds it as extra data."),
               ARG("submission_id", "INTEGER", "Ties stages to their `vkQueueSubmit`."),
               ARG("hw_queue_id", "INTEGER", "The driver's number for the stage's queue."),
               ARG("upid", "INTEGER", "The process of the stage's context, if the trace says."),
               ARG("render_subpasses", "TEXT", "The stage's subpasses, with commas between."),
               ARG("render_stage_category", "INTEGER", "0 other, 1 graphics, 2 compute.")}},
    {"expected_frame_timeline_slice", "The time that Android allowed for each frame.", TABLE_SLICE, SLICE,
     .track_types = "android_expected_frame_timeline", .added = {FRAME_COLUMNS}},
    {"actual_frame_timeline_slice", "The time that each of Android's frames took.", TABLE_SLICE, SLICE,
     .track_types = "android_actual_frame_timeline",
     .added = {FRAME_COLUMNS,
               KEYED("present_type", "TEXT", "Present type", "Whether it was shown on time, early, late or never."),
               KEYED("on_time_finish", "INTEGER", "On time finish", "1 if its work ended on time."),
               KEYED("gpu_composition", "INTEGER", "GPU composition", "1 if the GPU composed it."),
               KEYED("jank_type", "TEXT", "Jank type", "`None`, or the causes with commas between."),
               KEYED("jank_severity_type", "TEXT", "Jank severity type", "`None`, `Partial`, `Full` or `Unknown`."),
               KEYED("prediction_type", "TEXT", "Prediction type", "Whether its expected times were still known."),
               KEYED("jank_tag", "TEXT", "Jank tag", "Whose fault it was, such as `Self Jank` or `Other Jank`."),
               KEYED("jank_tag_experimental", "TEXT", "Jank tag (experimental)", "The same, by Android's newer rules."),
               KEYED("jank_score", "REAL", "Jank Severity Score", "How bad it was."),
               KEYED("latched_unsignaled_count", "INTEGER", "Latched unsignaled count",
                     "Buffers taken before their fences signalled."),
               KEYED("addressable_unsignaled_latch_count", "INTEGER", "Addressable unsignaled latch count",
                     "Android's count of such latches that it could address."),
               KEYED("latched_fence_state", "TEXT", "Latched fence state",
                     "The state of its fence when it was taken.")}},
    {"frame_slice", "The lives of Android's graphics buffers.", TABLE_SLICE, SLICE,
     .track_types = "graphics_frame_event",
     .added = {ARG("layer_name", "TEXT", "The buffer's layer."),
               ARG("frame_number", "INTEGER", "The frame that it held."),
               ARG("queue_to_acquire_time", "INTEGER", "On a present: from its queueing until the GPU had drawn it."),
               ARG("acquire_to_latch_time", "INTEGER", "From then until the compositor took it."),
               ARG("latch_to_present_time", "INTEGER", "From then until it was shown.")}},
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
    if (view->track_types)
        sqlite3_str_appendf(sql, " FROM " SLICE_VIEW_PREFIX "%s t;", view->name);
    else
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
    return status == SQLITE_OK && slice_views_register(session);
}
