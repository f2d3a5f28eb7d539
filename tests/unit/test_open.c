/* Opening through the public header: memory, progress, cancelling, errors, and several traces at once. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fenceline.h"

#include <cmocka.h>

enum { WAKES = 4000, THREADS = 4 };

struct text {
    char *data;
    size_t size;
};

/* With no NUL or spare byte after it, so that reading too far shows. */
static struct text make_trace(int second)
{
    struct text text;
    FILE *file = open_memstream(&text.data, &text.size);
    for (int i = 0; i < WAKES; i++)
        fprintf(file, "a-1 [000] ..... %d.%06d: sched_waking: comm=b pid=2 prio=120 target_cpu=000\n", second, i);
    fclose(file);
    char *exact = memcpy(malloc(text.size), text.data, text.size);
    free(text.data);
    return (struct text){exact, text.size};
}

static int64_t ask(struct fenceline_trace *trace, const char *sql)
{
    struct fenceline_session *session = fenceline_session_open(trace, NULL);
    struct fenceline_cursor *cursor = fenceline_query(session, sql, NULL);
    int64_t answer = cursor && fenceline_cursor_next(cursor, NULL) == 1 ? fenceline_cursor_integer(cursor, 0) : -1;
    fenceline_cursor_close(cursor);
    fenceline_session_close(session);
    return answer;
}

static void memory_loads_under_its_name_and_gives_arguments_later(void **state)
{
    (void)state;
    struct text text = make_trace(1);
    struct fenceline_trace *trace = fenceline_open_memory("-", text.data, text.size, NULL, NULL);
    assert_non_null(trace);
    assert_int_equal(ask(trace, "SELECT sum(EXTRACT_ARG(arg_set_id, 'pid')) FROM ftrace_event"), 2 * WAKES);
    assert_int_equal(ask(trace, "SELECT count(*) FROM trace_file WHERE name = '-'"), 1);
    fenceline_close(trace);
    free(text.data);
}

static void memory_loads_among_files_with_its_own_offset(void **state)
{
    (void)state;
    struct text first = make_trace(1), second = make_trace(2);
    char path[] = "/tmp/fenceline-open-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, first.data, first.size), first.size);
    close(fd);
    struct fenceline_path_options each[] = {
        {sizeof(each[0])}, {sizeof(each[0]), .offset_ns = 7, .data = second.data, .data_size = second.size}};
    struct fenceline_open_options options = {sizeof(options), .path_options = each};
    struct fenceline_trace *trace = fenceline_open((const char *[]){path, "second"}, 2, &options, NULL);
    unlink(path);
    assert_non_null(trace);
    assert_int_equal(ask(trace, "SELECT count(*) FROM ftrace_event"), 2 * WAKES);
    assert_int_equal(ask(trace, "SELECT max(ts) FROM ftrace_event"), 2000000000 + (WAKES - 1) * 1000 + 7);
    fenceline_close(trace);
    free(first.data);
    free(second.data);
}

static void errors_name_the_object_and_the_cause(void **state)
{
    (void)state;
    struct fenceline_error error;
    assert_null(fenceline_open_memory("/no/such", NULL, 0, NULL, &error));
    assert_string_equal(error.message, "/no/such: the file is empty");
    assert_null(fenceline_open_memory("upload", "hello", 5, NULL, &error));
    assert_non_null(strstr(error.message, "upload: not a trace"));
    assert_null(fenceline_open(&(const char *){"/no/such"}, 1, NULL, &error));
    assert_string_equal(error.message, "/no/such: No such file or directory");
    assert_null(fenceline_open(NULL, 0, NULL, NULL));
}

struct watcher {
    pthread_t thread;
    bool goes_on, was_wrong;
    uint64_t calls, done, total;
};

static bool watch(void *context, uint64_t done, uint64_t total)
{
    struct watcher *watcher = context;
    watcher->was_wrong |= !pthread_equal(pthread_self(), watcher->thread) || done > total || done < watcher->done;
    watcher->calls++;
    watcher->done = done;
    watcher->total = total;
    return watcher->goes_on;
}

static void progress_comes_on_the_opening_thread_and_can_cancel(void **state)
{
    (void)state;
    struct text text = make_trace(1);
    struct watcher watcher = {pthread_self(), true};
    struct fenceline_open_options options = {sizeof(options), THREADS, watch, &watcher};
    fenceline_close(fenceline_open_memory("t", text.data, text.size, &options, NULL));
    assert_false(watcher.was_wrong);
    assert_int_equal(watcher.total, text.size);

    struct fenceline_error error;
    watcher = (struct watcher){pthread_self(), false};
    assert_null(fenceline_open_memory("t", text.data, text.size, &options, &error));
    assert_int_equal(watcher.calls, 1);
    assert_string_equal(error.message, "t: loading was cancelled");
    free(text.data);
}

static void options_of_an_older_and_shorter_header_are_not_read_past_their_size(void **state)
{
    (void)state;
    struct text text = make_trace(1);
    size_t *only_size = malloc(sizeof(size_t));
    *only_size = sizeof(size_t);
    struct fenceline_open_options options = {sizeof(options), .path_options = (void *)only_size};
    struct fenceline_trace *trace = fenceline_open_memory("t", text.data, text.size, &options, NULL);
    assert_non_null(trace);
    fenceline_close(trace);
    free(only_size);
    free(text.data);
}

struct job {
    pthread_t thread;
    int second;
    struct fenceline_trace *shared;
    int64_t own_start;
    struct text report;
};

static struct text report_of(const struct fenceline_trace *trace)
{
    struct text text;
    FILE *file = open_memstream(&text.data, &text.size);
    struct fenceline_report *report = fenceline_report_new(trace, NULL, NULL);
    fenceline_report_write(report, file, FENCELINE_REPORT_JSON);
    fenceline_report_free(report);
    fclose(file);
    return text;
}

static void *open_and_report(void *context)
{
    struct job *job = context;
    job->report = report_of(job->shared);
    struct text text = make_trace(job->second);
    struct fenceline_trace *trace = fenceline_open_memory("own", text.data, text.size, NULL, NULL);
    job->own_start = trace ? ask(trace, "SELECT min(ts) FROM ftrace_event") : -1;
    fenceline_close(trace);
    free(text.data);
    return NULL;
}

static void threads_open_their_own_traces_and_report_on_a_shared_one_at_once(void **state)
{
    (void)state;
    struct text text = make_trace(1);
    struct fenceline_trace *shared = fenceline_open_memory("shared", text.data, text.size, NULL, NULL);
    struct job jobs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (struct job){.second = i + 1, .shared = shared};
        assert_int_equal(pthread_create(&jobs[i].thread, NULL, open_and_report, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(jobs[i].thread, NULL);
    struct text expected = report_of(shared);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].own_start, (i + 1) * INT64_C(1000000000));
        assert_string_equal(jobs[i].report.data, expected.data);
        free(jobs[i].report.data);
    }
    fenceline_close(shared);
    free(expected.data);
    free(text.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_loads_under_its_name_and_gives_arguments_later),
        cmocka_unit_test(memory_loads_among_files_with_its_own_offset),
        cmocka_unit_test(errors_name_the_object_and_the_cause),
        cmocka_unit_test(progress_comes_on_the_opening_thread_and_can_cancel),
        cmocka_unit_test(options_of_an_older_and_shorter_header_are_not_read_past_their_size),
        cmocka_unit_test(threads_open_their_own_traces_and_report_on_a_shared_one_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
