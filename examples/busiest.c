/*
 * Prints the processes that used the GPU most, and then the report. It is both C and C++:
 *
 *     cc busiest.c -o busiest $(pkg-config --cflags --libs fenceline)
 */
#include <fenceline.h>
#include <inttypes.h>

static bool print_busiest(struct fenceline_session *session, struct fenceline_error *error)
{
    const char *sql = "SELECT ifnull(process.name, '?'), count(*), sum(dur) / 1e6 AS ms "
                      "FROM gpu_job JOIN process USING (upid) WHERE dur > 0 GROUP BY upid ORDER BY ms DESC LIMIT 5";
    struct fenceline_cursor *cursor = fenceline_query(session, sql, error);
    if (!cursor)
        return false;
    int step;
    while ((step = fenceline_cursor_next(cursor, error)) == 1) {
        fenceline_write_text(stdout, fenceline_cursor_text(cursor, 0, NULL));
        printf(": %" PRId64 " jobs, %.3f ms\n", fenceline_cursor_integer(cursor, 1), fenceline_cursor_real(cursor, 2));
    }
    fenceline_cursor_close(cursor);
    return step == 0;
}

static bool print_report(const struct fenceline_trace *trace, struct fenceline_error *error)
{
    struct fenceline_report *report = fenceline_report_new(trace, NULL, error);
    if (!report)
        return false;
    putchar('\n');
    fenceline_report_write(report, stdout, FENCELINE_REPORT_TEXT);
    fenceline_report_free(report);
    return true;
}

int main(int count, char **words)
{
    struct fenceline_error error;
    struct fenceline_trace *trace = fenceline_open((const char *const *)words + 1, (size_t)count - 1, NULL, &error);
    struct fenceline_session *session = trace ? fenceline_session_open(trace, &error) : NULL;
    bool done = session && print_busiest(session, &error) && print_report(trace, &error);
    if (!done) {
        fenceline_write_text(stderr, error.message);
        fputc('\n', stderr);
    }
    fenceline_session_close(session);
    fenceline_close(trace);
    return done ? 0 : 1;
}
