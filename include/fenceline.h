/*
 * Fenceline: reads GPU and kernel traces, and answers what the GPU did, for whom, and why it waited.
 *
 * A function that can fail takes a struct fenceline_error last, and returns NULL, false or -1. Option structs start
 * with their own size, so that they can grow: zero one, set `size`, then set what you need. NULL means the defaults.
 * Times are nanoseconds on the trace's clock.
 */
#ifndef FENCELINE_H
#define FENCELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *fenceline_version(void);

/* The message names the object and the cause. It may hold text from a trace: see fenceline_write_text(). */
struct fenceline_error {
    char message[1024];
};

/* Writes text with its control characters spelled out, so that it is safe on a terminal. */
void fenceline_write_text(FILE *out, const char *text);

/* Loading */

struct fenceline_trace;

struct fenceline_open_options {
    size_t size;
    /* 0 means one for each core. It never changes a result. */
    unsigned threads;
    /* Called on the opening thread. The total grows while input is still being unpacked. Return false to cancel. */
    bool (*progress)(void *context, uint64_t bytes_done, uint64_t bytes_total);
    void *progress_context;
};

/* Loads the files as one trace. The path "-" is standard input. The files stay open, and must not change. */
struct fenceline_trace *fenceline_open(const char *const *paths, size_t path_count,
                                       const struct fenceline_open_options *options, struct fenceline_error *error);

/* Close the trace's sessions first. */
void fenceline_close(struct fenceline_trace *trace);

/* The times of the first and last events. */
void fenceline_bounds(const struct fenceline_trace *trace, int64_t *start, int64_t *end);

/* What was wrong with the trace, one line each; NULL past the last. Valid until the trace is closed. */
const char *fenceline_warning(const struct fenceline_trace *trace, size_t index);

/* The report */

struct fenceline_report;

struct fenceline_report_options {
    size_t size;
    /* Each an offset from the trace's start ("1.5s", "200ms"), a timestamp ("@4394.25s"), or NULL for its edge. */
    const char *from, *to;
    /* A name or a pid, to count only that process's work; or NULL. */
    const char *process;
};

enum fenceline_report_format { FENCELINE_REPORT_TEXT, FENCELINE_REPORT_COLOUR_TEXT, FENCELINE_REPORT_JSON };

/* Fails if `from` or `to`, as above, is malformed, or if they leave no recorded time. */
bool fenceline_check_range(const struct fenceline_trace *trace, const char *from, const char *to,
                           struct fenceline_error *error);

/* Works out how busy each engine and CPU was, and for whom. Free the report before closing the trace. */
struct fenceline_report *fenceline_report_new(const struct fenceline_trace *trace,
                                              const struct fenceline_report_options *options,
                                              struct fenceline_error *error);

/* Writes UTF-8. A failure to write shows in ferror(out). */
void fenceline_report_write(const struct fenceline_report *report, FILE *out, enum fenceline_report_format format);

void fenceline_report_free(struct fenceline_report *report);

/* SQL */

#ifdef __cplusplus
}
#endif

#endif
