/* The public SQL calls that the command line does not use: typed values, and sessions on several threads. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "fenceline.h"

#include <cmocka.h>

enum { SWITCHES = 3000, THREADS = 4 };

/* Threads 1 and 2 take turns, a microsecond each. */
static int open_trace(void **state)
{
    char path[] = "/tmp/fenceline-sessions-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    if (!file)
        return -1;
    for (int i = 0; i < SWITCHES; i++) {
        fprintf(file,
                "a-%d [000] ..... 1.%06d: sched_switch: prev_comm=a prev_pid=%d prev_prio=120 prev_state=S ==> "
                "next_comm=a next_pid=%d next_prio=120\n",
                1 + i % 2, i, 1 + i % 2, 2 - i % 2);
    }
    fclose(file);
    *state = fenceline_open(&(const char *){path}, 1, NULL, NULL);
    unlink(path);
    return *state ? 0 : -1;
}

static int close_trace(void **state)
{
    fenceline_close(*state);
    return 0;
}

static void a_cursor_gives_names_types_and_values_and_stays_at_its_end(void **state)
{
    struct fenceline_session *session = fenceline_session_open(*state, NULL);
    struct fenceline_cursor *cursor = fenceline_query(session, "SELECT 7 AS n, 2.5, 'abc', x'0001', NULL", NULL);
    assert_int_equal(fenceline_cursor_column_count(cursor), 5);
    assert_string_equal(fenceline_cursor_column_name(cursor, 0), "n");
    assert_null(fenceline_cursor_column_name(cursor, 5));
    assert_int_equal(fenceline_cursor_next(cursor, NULL), 1);
    enum fenceline_type types[] = {FENCELINE_INTEGER, FENCELINE_REAL, FENCELINE_TEXT, FENCELINE_BLOB, FENCELINE_NULL};
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(fenceline_cursor_type(cursor, i), types[i]);
    size_t size;
    assert_int_equal(fenceline_cursor_integer(cursor, 0), 7);
    assert_true(fenceline_cursor_real(cursor, 1) == 2.5);
    assert_string_equal(fenceline_cursor_text(cursor, 2, NULL), "abc");
    assert_memory_equal(fenceline_cursor_text(cursor, 3, &size), "\0\1", 2);
    assert_int_equal(size, 2);
    assert_null(fenceline_cursor_text(cursor, 4, NULL));
    assert_int_equal(fenceline_cursor_next(cursor, NULL), 0);
    assert_int_equal(fenceline_cursor_next(cursor, NULL), 0);
    fenceline_cursor_close(cursor);
    fenceline_session_close(session);
}

struct worker {
    pthread_t thread;
    struct fenceline_trace *trace;
    int64_t answer;
};

/* It needs a derived table, and arguments from the file. */
static void *sum_running_tids(void *context)
{
    struct worker *worker = context;
    struct fenceline_session *session = fenceline_session_open(worker->trace, NULL);
    struct fenceline_cursor *cursor = fenceline_query(session,
                                                      "SELECT sum(EXTRACT_ARG(arg_set_id, 'next_pid')) FROM"
                                                      " ftrace_event JOIN thread_state USING (ts, cpu)",
                                                      NULL);
    if (cursor && fenceline_cursor_next(cursor, NULL) == 1)
        worker->answer = fenceline_cursor_integer(cursor, 0);
    fenceline_cursor_close(cursor);
    fenceline_session_close(session);
    return NULL;
}

static void sessions_query_one_trace_at_once(void **state)
{
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.trace = *state};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, sum_running_tids, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(workers[i].answer, SWITCHES / 2 * (1 + 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_gives_names_types_and_values_and_stays_at_its_end),
        cmocka_unit_test(sessions_query_one_trace_at_once),
    };
    return cmocka_run_group_tests(tests, open_trace, close_trace);
}
