/* Parameters and Arrow streams under the sanitizers, which the Python tests cannot use. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "fenceline.h"

#include <cmocka.h>

static const char TRACE[] = "# tracer: nop\n"
                            "a-1 [000] ..... 1.000001: tracing_mark_write: B|1|one\n"
                            "a-1 [000] ..... 1.000002: tracing_mark_write: B|1|t\xffo\n"
                            "a-1 [000] ..... 1.000003: tracing_mark_write: B|1|one\n";

/* Everything but the result is closed by the time that it returns. */
static struct fenceline_columns *read_columns(const char *sql, const struct fenceline_parameter *values, size_t count)
{
    struct fenceline_trace *trace = fenceline_open_memory("trace", TRACE, sizeof(TRACE) - 1, NULL, NULL);
    assert_non_null(trace);
    struct fenceline_session *session = fenceline_session_open(trace, NULL);
    struct fenceline_cursor *cursor = fenceline_query_with(session, sql, values, count, NULL);
    struct fenceline_columns *columns = cursor ? fenceline_cursor_read_columns(cursor, NULL) : NULL;
    if (cursor)
        assert_int_equal(fenceline_cursor_next(cursor, NULL), 0);
    fenceline_cursor_close(cursor);
    fenceline_session_close(session);
    fenceline_close(trace);
    return columns;
}

static struct ArrowArrayStream start(struct fenceline_columns *columns, size_t batch_rows, bool dictionaries)
{
    struct ArrowArrayStream stream;
    struct fenceline_arrow_options options = {sizeof(options), batch_rows, dictionaries};
    assert_non_null(columns);
    assert_true(fenceline_columns_to_arrow(columns, &options, &stream, NULL));
    fenceline_columns_free(columns);
    return stream;
}

static void a_moved_column_outlives_its_batch_and_stream(void **state)
{
    (void)state;
    struct ArrowArrayStream stream = start(read_columns("SELECT name, ts FROM slice", NULL, 0), 2, true);
    struct ArrowArray first, second, end;
    assert_int_equal(stream.get_next(&stream, &first), 0);
    assert_int_equal(stream.get_next(&stream, &second), 0);
    assert_int_equal(stream.get_next(&stream, &end), 0);
    assert_null(end.release);
    stream.release(&stream);
    assert_int_equal(second.length, 1);
    assert_int_equal(*(const int64_t *)second.children[1]->buffers[1], 1000003000);
    second.release(&second);

    struct ArrowArray names = *first.children[0];
    first.children[0]->release = NULL;
    first.release(&first);
    assert_memory_equal(names.buffers[1], ((int32_t[]){0, 1}), 2 * sizeof(int32_t));
    assert_int_equal(names.dictionary->length, 2);
    assert_memory_equal(names.dictionary->buffers[2], "onet\xEF\xBF\xBDo", 8);
    names.release(&names);
}

static void mixed_values_are_widened_or_a_union(void **state)
{
    (void)state;
    const struct fenceline_parameter values[] = {
        {sizeof(*values), NULL, FENCELINE_INTEGER, .integer = 7},
        {sizeof(*values), NULL, FENCELINE_TEXT, .bytes = "ab", .byte_count = 2},
        {sizeof(*values), NULL, FENCELINE_BLOB},
    };
    const char *sql = "VALUES (?, 1, NULL), (?, 0.5, NULL), (?, NULL, NULL)";
    struct ArrowArrayStream stream = start(read_columns(sql, values, 3), 0, false);
    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    stream.release(&stream);
    assert_string_equal(schema.children[0]->format, "+us:0,1,2,3");
    assert_memory_equal(batch.children[0]->buffers[0], "\0\2\3", 3);
    assert_memory_equal(batch.children[0]->children[2]->buffers[2], "ab", 2);
    assert_memory_equal(batch.children[1]->buffers[1], ((double[]){1, 0.5}), 2 * sizeof(double));
    assert_int_equal(batch.children[1]->null_count, 1);
    assert_string_equal(schema.children[2]->format, "n");
    schema.release(&schema);
    batch.release(&batch);
}

static void a_failure_gives_no_result(void **state)
{
    (void)state;
    const struct fenceline_parameter value = {sizeof(value)};
    assert_null(read_columns("SELECT ?, ?", &value, 1));
    assert_null(read_columns("SELECT 1", &value, 1));
    assert_null(read_columns("CREATE PERFETTO TABLE t AS SELECT :a AS a", &value, 1));
    assert_null(read_columns("SELECT name, abs(-9223372036854775807 - id) FROM slice", NULL, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_column_outlives_its_batch_and_stream),
        cmocka_unit_test(mixed_values_are_widened_or_a_union),
        cmocka_unit_test(a_failure_gives_no_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
