/* Loads the input as a trace in FUZZED_FORMAT, and runs the code that trusts the result. MUTATE suits the format. */
#include <sys/mman.h>
#include <unistd.h>

#include "api/trace.h"
#include "fuzz.h"
#include "load/source.h"
#include "mutate.h"
#include "store/args.h"
#include "timeline/timeline.h"

/* The slower uses take turns, and most inputs get none of them. */
enum { TURNS = 48, ITEMS_PER_TABLE = 4, HTML_BYTES = 1 << 20 };

static bool has_fuzzed_format(struct str bytes)
{
    struct input *input = input_from_memory(bytes);
    struct error ignored;
    const struct format *format = source_detect_format(input, NULL, &ignored);
    input_free(input);
    /* Systrace's HTML holds text. */
    return (format == &html_format ? &text_format : format) == &FUZZED_FORMAT;
}

static struct fenceline_trace *load(struct str bytes)
{
    struct fenceline_open_options options = {sizeof(options), .threads = 1};
    return fenceline_open_memory("input", bytes.data, bytes.size, &options, NULL);
}

static void touch(struct str text)
{
    if (text.size)
        fwrite(text.data, 1, text.size, fuzz_sink());
}

static bool touch_arg(void *context, const struct arg *arg)
{
    (void)context;
    touch(arg->key);
    if (arg->type == ARG_STRING)
        touch(arg->text);
    return true;
}

/* Derives every table, and decodes every set of arguments. */
static bool read_tables(void *context, struct error *error)
{
    (void)error;
    struct arg_reader *reader = context;
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = store_table(reader->store, id);
        const struct table_schema *schema = &table_schemas[id];
        for (size_t i = 0; table->row_count && i < schema->column_count; i++) {
            for (uint32_t row = 0; schema->columns[i].type == COLUMN_ARG_SET && row < table->row_count; row++) {
                int64_t set = table_get(table, schema->columns[i].stored, row);
                if (set != CELL_NULL)
                    args_visit(reader, set, (struct arg_visitor){touch_arg});
            }
        }
    }
    return true;
}

static void write_report(struct fenceline_trace *trace, enum fenceline_report_format format)
{
    struct fenceline_report *report = fenceline_report_new(trace, NULL, NULL);
    if (report)
        fenceline_report_write(report, fuzz_sink(), format);
    fenceline_report_free(report);
}

static void write_why(struct fenceline_trace *trace, enum fenceline_why_subject subject, int64_t id)
{
    struct fenceline_why_options options = {sizeof(options), subject, id};
    struct fenceline_why *why = fenceline_why_new(trace, &options, NULL);
    if (!why)
        return;
    fenceline_why_write(why, fuzz_sink(), FENCELINE_REPORT_TEXT);
    fenceline_why_write(why, fuzz_sink(), FENCELINE_REPORT_JSON);
    fenceline_why_free(why);
}

static void use_why(struct fenceline_trace *trace)
{
    write_why(trace, FENCELINE_WHY_WORST, 0);
    for (int64_t id = 0; id < ITEMS_PER_TABLE; id++) {
        write_why(trace, FENCELINE_WHY_JOB, id);
        write_why(trace, FENCELINE_WHY_FRAME, id);
    }
    fenceline_write_trace_pl(trace, NULL, fuzz_sink(), NULL);
}

static void use_diff(struct fenceline_trace *trace)
{
    struct fenceline_diff *diff = fenceline_diff_new(NULL, NULL);
    if (fenceline_diff_add(diff, FENCELINE_BEFORE, trace, "before", NULL) &&
        fenceline_diff_add(diff, FENCELINE_AFTER, trace, "after", NULL) &&
        fenceline_diff_finish(diff, NULL) != FENCELINE_DIFF_ERROR)
        fenceline_diff_write(diff, fuzz_sink(), FENCELINE_REPORT_TEXT);
    fenceline_diff_free(diff);
}

static bool draw_timeline(void *timeline, struct error *error)
{
    timeline_write_outline(timeline, fuzz_sink());
    _Atomic bool never = false;
    timeline_warm(timeline, &never);
    timeline_write_match(timeline, &(struct search_request){STR("a")}, fuzz_sink());
    for (enum item_table table = 0; table < ITEM_QUERY; table++) {
        for (int64_t id = 0; id < ITEMS_PER_TABLE; id++)
            timeline_write_details(timeline, (struct item_ref){table, id}, fuzz_sink(), error);
    }
    return true;
}

static void use_timeline(struct fenceline_trace *trace)
{
    struct timeline *timeline = timeline_new(trace->store);
    struct error error;
    fuzz_require(error_guard(draw_timeline, timeline, &error), error.message);
    timeline_free(timeline);
}

static void use_html(struct fenceline_trace *trace)
{
    struct fenceline_html_options options = {sizeof(options), HTML_BYTES};
    fenceline_write_html(trace, "/dev/null", &options, NULL);
}

static void use_sql(struct fenceline_trace *trace)
{
    fuzz_budget_sql();
    struct fenceline_session *session = fenceline_session_open(trace, NULL);
    struct fenceline_error error;
    struct fenceline_cursor *cursor = fenceline_query(session,
                                                      "SELECT to_ftrace(id) FROM ftrace_event UNION ALL "
                                                      "SELECT key || display_value FROM args UNION ALL "
                                                      "SELECT abs_time_str(ts) FROM slice",
                                                      &error);
    fuzz_require(cursor, error.message);
    fenceline_cursor_write(cursor, fuzz_sink(), NULL, NULL);
    fenceline_cursor_close(cursor);
    fenceline_session_close(session);
}

static void use_export(struct fenceline_trace *trace, enum fenceline_export_format format)
{
    int fd = memfd_create("export", MFD_CLOEXEC);
    char name[32];
    snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
    struct fenceline_export_options options = {sizeof(options), format};
    struct fenceline_open_options one_thread = {sizeof(one_thread), .threads = 1};
    if (fenceline_export(trace, name, &options, NULL) && format == FENCELINE_EXPORT_PERFETTO)
        fenceline_close(fenceline_open(&(const char *){name}, 1, &one_thread, NULL));
    close(fd);
}

static void use_perfetto_export(struct fenceline_trace *trace)
{
    use_export(trace, FENCELINE_EXPORT_PERFETTO);
}

static void use_json_export(struct fenceline_trace *trace)
{
    use_export(trace, FENCELINE_EXPORT_JSON);
}

static void (*const slower_uses[])(struct fenceline_trace *trace) = {
    use_why,
    use_why,
    use_why,
    use_diff,
    use_timeline,
    use_timeline,
    use_html,
    use_sql,
    use_perfetto_export,
    use_perfetto_export,
    use_json_export,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {(const char *)data, size};
    struct fenceline_trace *trace = has_fuzzed_format(bytes) ? load(bytes) : NULL;
    if (!trace)
        return 0;
    struct arg_reader reader = {trace->store};
    struct error error;
    fuzz_require(error_guard(read_tables, &reader, &error), error.message);
    arg_reader_free(&reader);

    uint64_t hash = fuzz_hash(data, size);
    write_report(trace, hash / TURNS % 2 ? FENCELINE_REPORT_TEXT : FENCELINE_REPORT_JSON);
    for (size_t i = 0; i < COUNT_OF(slower_uses); i++) {
        if (i == hash % TURNS || getenv("FENCELINE_FUZZ_ALL_USES"))
            slower_uses[i](trace);
    }
    fenceline_close(trace);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return MUTATE(data, size, max_size, seed);
}
