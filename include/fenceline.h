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

/* What the caller knows about one path. It covers every trace in a folder or an archive. */
struct fenceline_path_options {
    size_t size;
    /* The machine that it was recorded on; or NULL to go by what the file says. */
    const char *machine;
    /* Added to every time in it, after its clock has been aligned with the others. */
    int64_t offset_ns;
    /* Vouches for an offset of 0, so that nothing warns about the file's clock. */
    bool has_offset;
    /*
     * The file's bytes, if the caller has them; the path is then only a name for messages and `trace_file`. They are
     * not copied, and must stay as they are until the trace is closed.
     */
    const void *data;
    size_t data_size;
    /* Likewise an open file or pipe, which is read as standard input would be. The caller may close it after loading.
     */
    bool has_fd;
    int fd;
};

/* Reads a length of time as the command line writes it ("1.5s", "-200ms"). False if it is none. */
bool fenceline_parse_duration(const char *text, int64_t *ns);

struct fenceline_open_options {
    size_t size;
    /* 0 means one for each core. It never changes a result. */
    unsigned threads;
    /* Called on the opening thread. The total grows while input is still being unpacked. Return false to cancel. */
    bool (*progress)(void *context, uint64_t bytes_done, uint64_t bytes_total);
    void *progress_context;
    /* Lets one empty file open, with a warning. SQL on it fails with that same text if it reads the trace's tables. */
    bool allow_empty;
    /* A file from `protoc -o` that names kernel events which a Perfetto trace gives by number; or NULL. */
    const char *descriptors_path;
    /* One for each path, all of one size; or NULL. */
    const struct fenceline_path_options *path_options;
    /* The name of the slices, markers or kernel events that begin frames, without any number after it; or NULL. */
    const char *frame_marker;
};

/* Loads the files as one trace. The path "-" is standard input. The files stay open, and must not change. */
struct fenceline_trace *fenceline_open(const char *const *paths, size_t path_count,
                                       const struct fenceline_open_options *options, struct fenceline_error *error);

/* Loads one file's bytes: fenceline_open() of `name`, with `data` and `data_size` in its path's options. */
struct fenceline_trace *fenceline_open_memory(const char *name, const void *data, size_t data_size,
                                              const struct fenceline_open_options *options,
                                              struct fenceline_error *error);

/* Close the trace's sessions first. */
void fenceline_close(struct fenceline_trace *trace);

/* Whether it is an empty file, which `allow_empty` let through. */
bool fenceline_is_empty(const struct fenceline_trace *trace);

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

struct fenceline_trace_pl_options {
    size_t size;
    bool split_requests, avg_delay_stats;
    /* Engines to leave out, as the events print them ("2:0"). */
    const char *const *ignored_rings;
    size_t ignored_ring_count;
};

/*
 * Writes the lines that IGT's trace.pl prints for a trace of i915 requests. Fails, having written nothing, if no
 * request reached an engine. A failure to write shows in ferror(out).
 */
bool fenceline_write_trace_pl(const struct fenceline_trace *trace, const struct fenceline_trace_pl_options *options,
                              FILE *out, struct fenceline_error *error);

/* Why */

struct fenceline_why;

enum fenceline_why_subject { FENCELINE_WHY_WORST, FENCELINE_WHY_JOB, FENCELINE_WHY_FRAME };

struct fenceline_why_options {
    size_t size;
    enum fenceline_why_subject subject;
    /* A row of `gpu_job` or `frame`. */
    int64_t id;
    /* The rest is for FENCELINE_WHY_WORST. With a count of 0 the text tells the trace's story, and lists a few. */
    size_t worst_count;
    /* As for the report. */
    const char *from, *to, *process;
};

/* Divides the time of a job, a frame, or the worst few among its causes. Free the result before closing the trace. */
struct fenceline_why *fenceline_why_new(const struct fenceline_trace *trace,
                                        const struct fenceline_why_options *options, struct fenceline_error *error);

/* Writes UTF-8. A failure to write shows in ferror(out). */
void fenceline_why_write(const struct fenceline_why *why, FILE *out, enum fenceline_report_format format);

void fenceline_why_free(struct fenceline_why *why);

/* Comparing runs */

struct fenceline_diff;

struct fenceline_diff_options {
    size_t size;
    /* As for the report, in each run. */
    const char *from, *to, *process;
    /* Whether to judge if any figure clearly rose by more than `fail_above_percent`. */
    bool has_guard;
    double fail_above_percent;
};

struct fenceline_diff *fenceline_diff_new(const struct fenceline_diff_options *options, struct fenceline_error *error);

enum fenceline_diff_side { FENCELINE_BEFORE, FENCELINE_AFTER };

/* Adds the trace as one run, under a name for the output. The trace may then be closed. */
bool fenceline_diff_add(struct fenceline_diff *diff, enum fenceline_diff_side side, const struct fenceline_trace *trace,
                        const char *name, struct fenceline_error *error);

/* Makes the output say that something was left out, and why. */
bool fenceline_diff_skip(struct fenceline_diff *diff, enum fenceline_diff_side side, const char *name,
                         const char *reason, struct fenceline_error *error);

enum fenceline_diff_outcome {
    FENCELINE_DIFF_ERROR = -1,
    FENCELINE_DIFF_PASSED, /* also without a guard */
    FENCELINE_DIFF_REGRESSED,
    FENCELINE_DIFF_UNDECIDED /* the guard had no figure with enough samples, or the main process vanished */
};

/* Compares the sides, each of which needs a run. None can be added afterwards. */
enum fenceline_diff_outcome fenceline_diff_finish(struct fenceline_diff *diff, struct fenceline_error *error);

/* Writes a finished comparison, as fenceline_report_write() does. */
void fenceline_diff_write(const struct fenceline_diff *diff, FILE *out, enum fenceline_report_format format);

void fenceline_diff_free(struct fenceline_diff *diff);

/* Export */

enum fenceline_export_format {
    FENCELINE_EXPORT_BY_EXTENSION, /* .json is JSON; .db, .sqlite and .sqlite3 are SQLite; any other is Perfetto */
    FENCELINE_EXPORT_PERFETTO,
    FENCELINE_EXPORT_JSON,
    FENCELINE_EXPORT_SQLITE
};

struct fenceline_export_options {
    size_t size;
    enum fenceline_export_format format;
    /* As for the report. What overlaps the range is kept whole, and counters bring their values at its start. */
    const char *from, *to;
    /* A name or a pid, to leave out what belongs to other processes; or NULL. */
    const char *process;
};

/* Says, before a long load of `paths`, whether `path` could take their export. Writes nothing. */
bool fenceline_check_export(const char *const *paths, size_t path_count, const char *path,
                            const struct fenceline_export_options *options, struct fenceline_error *error);

/* Fails if `from` or `to` is malformed, or if they leave nothing of the time between the trace's bounds. */
bool fenceline_check_export_range(const struct fenceline_trace *trace, const char *from, const char *to,
                                  struct fenceline_error *error);

/* The file appears whole or not at all, and never replaces an input. The path "-" is standard output. */
bool fenceline_export(struct fenceline_trace *trace, const char *path, const struct fenceline_export_options *options,
                      struct fenceline_error *error);

/* The timeline */

/* Fails if the library was built without esbuild or libmicrohttpd, and says which. */
bool fenceline_check_view(struct fenceline_error *error);

enum { FENCELINE_QUERY_MEMORY_MB = 2000 };

struct fenceline_view_options {
    size_t size;
    /* 0 means any that is free. */
    uint16_t port;
    /* How much one query from the page may add to the process's memory. 0 means FENCELINE_QUERY_MEMORY_MB. */
    uint64_t query_memory_bytes;
};

struct fenceline_view;

/* Serves the timeline's page on 127.0.0.1, from threads of its own. Stop it before closing the trace. */
struct fenceline_view *fenceline_view_start(struct fenceline_trace *trace, const struct fenceline_view_options *options,
                                            struct fenceline_error *error);

/* It holds a random token: whoever has the address can read the trace. Valid until the view is stopped. */
const char *fenceline_view_address(const struct fenceline_view *view);

/* Cancels the page's queries, and waits for its other requests. */
void fenceline_view_stop(struct fenceline_view *view);

enum { FENCELINE_HTML_MB = 10 };

struct fenceline_html_options {
    size_t size;
    /* The file keeps less detail rather than pass this size. 0 means FENCELINE_HTML_MB. */
    uint64_t max_bytes;
    /* Called, if it did keep less, with the sentence that the page shows. May be NULL. */
    void (*on_left_out)(void *context, const char *sentence);
    void *context;
};

/* Says, before a long load of `paths`, whether this build can write their timeline to `path`. Writes nothing. */
bool fenceline_check_html(const char *const *paths, size_t path_count, const char *path, struct fenceline_error *error);

/* Writes the report and the timeline as one file that loads nothing. `path` is as for fenceline_export(). */
bool fenceline_write_html(struct fenceline_trace *trace, const char *path, const struct fenceline_html_options *options,
                          struct fenceline_error *error);

/* Serving Perfetto's clients */

enum { FENCELINE_SERVER_PORT = 9001, FENCELINE_UPLOAD_MB = 64000 };

/* As for fenceline_session_add_package(). */
struct fenceline_package {
    const char *folder, *name;
};

/* What it points to must outlive the server. */
struct fenceline_server_options {
    size_t size;
    /* 0 means any that is free. */
    uint16_t port;
    /* How much one query may add to the process's memory. 0 means FENCELINE_QUERY_MEMORY_MB. */
    uint64_t query_memory_bytes;
    /* The size of an uploaded trace, which is kept in $TMPDIR or /var/tmp. 0 means FENCELINE_UPLOAD_MB. */
    uint64_t max_upload_bytes;
    /* How to load an upload; or NULL. Its `path_options` are not used. */
    const struct fenceline_open_options *open_options;
    const struct fenceline_package *packages;
    size_t package_count;
    /* Called on a thread of the server's with each upload that has loaded, or else with NULL and why. May be NULL. */
    void (*on_upload)(void *context, const struct fenceline_trace *trace, const char *failure);
    void *context;
};

struct fenceline_server;

/* Fails if the library was built without libmicrohttpd. */
bool fenceline_check_server(struct fenceline_error *error);

/*
 * Speaks the HTTP protocol of `trace_processor --httpd` on 127.0.0.1, from threads of its own. It serves `trace`, which
 * may be NULL, until a client uploads another. Any program on this machine may ask; web pages may not, and SQL reaches
 * no file but the packages' modules. Stop it before closing the trace.
 */
struct fenceline_server *fenceline_server_start(struct fenceline_trace *trace,
                                                const struct fenceline_server_options *options,
                                                struct fenceline_error *error);

uint16_t fenceline_server_port(const struct fenceline_server *server);

/* Cancels the queries, and waits for the other requests. */
void fenceline_server_stop(struct fenceline_server *server);

/* Recording */

enum { FENCELINE_SAMPLE_HZ = 100, FENCELINE_MAX_SAMPLE_HZ = 10000 };

/* What it points to must outlive the recording. */
struct fenceline_record_options {
    size_t size;
    /* The program to run and its arguments, ending in NULL; or NULL. */
    const char *const *command;
    /* When to stop, and how much of the end to keep. 0 means no limit. */
    int64_t duration_ns, ring_ns;
    bool no_kernel, no_counters, no_vulkan;
    /* More kernel events, each "system:name", "system" or "name". */
    const char *const *events;
    size_t event_count;
    /* The counters' rate, and the kernel's buffer for each CPU. 0 means the default. */
    unsigned sample_hz, buffer_kb;
    /* The folder whose sys and proc describe the GPUs; or NULL for "/". */
    const char *root;
    /* For root: the user who runs the command, and with whose rights the file is written. */
    bool has_user;
    unsigned uid, gid;
    /* The command's soft limit on open files, if the caller has raised its own; or 0. */
    uint64_t open_file_limit;
    /* Either may be NULL. `detail`, which may be NULL too, says how to get what is not available. */
    void (*on_warning)(void *context, const char *message);
    void (*on_offer)(void *context, bool is_available, const char *what, const char *detail);
    void *context;
};

/* Calls `on_offer` for each thing that this machine can record, or lacks. Changes nothing. */
bool fenceline_record_list(const struct fenceline_record_options *options, struct fenceline_error *error);

enum fenceline_record_tool { FENCELINE_TOOL_PERFETTO, FENCELINE_TOOL_TRACE_CMD };

/*
 * Writes Perfetto's text config, or trace-cmd's command line, for the same recording. `path` is trace-cmd's output, or
 * NULL. It does not touch the kernel. A failure to write shows in ferror(out).
 */
bool fenceline_record_write_config(enum fenceline_record_tool tool, const char *path,
                                   const struct fenceline_record_options *options, FILE *out,
                                   struct fenceline_error *error);

struct fenceline_recording;

/* Starts the sources, and then the command. If it fails, any older file at `path` is as it was. */
struct fenceline_recording *fenceline_record_start(const char *path, const struct fenceline_record_options *options,
                                                   struct fenceline_error *error);

enum fenceline_record_end {
    FENCELINE_RECORD_FAILED = -1, /* as on a full disk; what was written loads */
    FENCELINE_RECORD_COMMAND_ENDED,
    FENCELINE_RECORD_TIME_UP,
    FENCELINE_RECORD_STOPPED
};

/* Records until the end, or until `stop_fd` (which may be -1) is readable, and completes the file. Call it once. */
enum fenceline_record_end fenceline_record_run(struct fenceline_recording *recording, int stop_fd,
                                               struct fenceline_error *error);

/* The command's process id, or 0. */
int fenceline_record_pid(const struct fenceline_recording *recording);

/* Sends a command that still runs `signal`, unless that is 0. Returns its waitpid() status, or -1 if it runs on. */
int fenceline_record_end_command(struct fenceline_recording *recording, int signal, int patience_ms);

/* Stops the recording if need be, but not the command. */
void fenceline_record_free(struct fenceline_recording *recording);

/* SQL */

/*
 * A connection to a trace's tables, with its own views and temporary tables. A session and its cursors belong to one
 * thread at a time; any number of sessions may query one trace at once.
 */
struct fenceline_session;

struct fenceline_session *fenceline_session_open(struct fenceline_trace *trace, struct fenceline_error *error);

/* Close the session's cursors first. */
void fenceline_session_close(struct fenceline_session *session);

/* Makes the running query fail soon. Safe from any thread, and from a signal handler. */
void fenceline_session_interrupt(struct fenceline_session *session);

/* Lets INCLUDE PERFETTO MODULE NAME.a.b run FOLDER/a/b.sql. A NULL `name` means the folder's own. */
bool fenceline_session_add_package(struct fenceline_session *session, const char *folder, const char *name,
                                   struct fenceline_error *error);

/* The bytes that the first statement takes, with its semicolon, or 0 if it has not ended. */
size_t fenceline_statement_size(const char *sql);

/* Whether there is nothing but spaces, semicolons and closed comments. */
bool fenceline_sql_is_blank(const char *sql);

struct fenceline_cursor;

/*
 * Runs every statement but the last, and returns a cursor before the last one's first row. The dialect is Perfetto's.
 * An error's first line is the cause; any more lines show the place.
 */
struct fenceline_cursor *fenceline_query(struct fenceline_session *session, const char *sql,
                                         struct fenceline_error *error);

/* The same, for SQL that starts on `first_line` of `file`, as errors will say. `file` may be NULL. */
struct fenceline_cursor *fenceline_query_from(struct fenceline_session *session, const char *sql, const char *file,
                                              size_t first_line, struct fenceline_error *error);
void fenceline_cursor_close(struct fenceline_cursor *cursor);

/* Returns 1 on a row, 0 past the last, and -1 on failure. */
int fenceline_cursor_next(struct fenceline_cursor *cursor, struct fenceline_error *error);

size_t fenceline_cursor_column_count(const struct fenceline_cursor *cursor);

/* NULL past the last column. Valid until the cursor moves. */
const char *fenceline_cursor_column_name(const struct fenceline_cursor *cursor, size_t column);

enum fenceline_type { FENCELINE_NULL, FENCELINE_INTEGER, FENCELINE_REAL, FENCELINE_TEXT, FENCELINE_BLOB };

/* A value in the current row. Each row has its own types; reading as another type converts as CAST does. */
enum fenceline_type fenceline_cursor_type(const struct fenceline_cursor *cursor, size_t column);
int64_t fenceline_cursor_integer(const struct fenceline_cursor *cursor, size_t column);
double fenceline_cursor_real(const struct fenceline_cursor *cursor, size_t column);

/* Whether it is the NULL of a function that is called only for its effect, such as IMPORT(). */
bool fenceline_cursor_is_void(const struct fenceline_cursor *cursor, size_t column);

/*
 * Text or a blob, ending in NUL and valid until the cursor moves; NULL for NULL. Text from a trace need not be UTF-8.
 * `size` may be NULL.
 */
const char *fenceline_cursor_text(const struct fenceline_cursor *cursor, size_t column, size_t *size);

struct fenceline_parameter {
    size_t size;
    /* What follows the colon, @ or $; or NULL for the next ?. */
    const char *name;
    enum fenceline_type type;
    int64_t integer;
    double real;
    /* Text or a blob. It is copied. */
    const char *bytes;
    size_t byte_count;
};

/*
 * As fenceline_query(), with values for the parameters of its statements. The `parameters` are all of one size. Fails
 * if a parameter has no value, or if a value without a name is left over.
 */
struct fenceline_cursor *fenceline_query_with(struct fenceline_session *session, const char *sql,
                                              const struct fenceline_parameter *parameters, size_t parameter_count,
                                              struct fenceline_error *error);

enum fenceline_rows_format { FENCELINE_ROWS_TABLE, FENCELINE_ROWS_CSV, FENCELINE_ROWS_JSON };

struct fenceline_rows_options {
    size_t size;
    enum fenceline_rows_format format;
    /* Leaves CSV's text exactly as it is, even where a spreadsheet would run it as a formula. */
    bool raw;
};

/* Writes the remaining rows, and flushes. If the query fails on the way, a table or JSON array is left unfinished. */
bool fenceline_cursor_write(struct fenceline_cursor *cursor, FILE *out, const struct fenceline_rows_options *options,
                            struct fenceline_error *error);

/* Columns and Arrow */

/* Arrow's C data interface fixes these structs and their guards, so that they can meet another library's copy. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* A result in memory. It may outlive its cursor, session and trace, and be used by several threads at once. */
struct fenceline_columns;

/* Takes all of the remaining rows, since the last may still change a column's type. */
struct fenceline_columns *fenceline_cursor_read_columns(struct fenceline_cursor *cursor, struct fenceline_error *error);

/* Its streams and their batches stay valid until they are released. */
void fenceline_columns_free(struct fenceline_columns *columns);

size_t fenceline_columns_row_count(const struct fenceline_columns *columns);

/* NULL past the last column. */
const char *fenceline_columns_name(const struct fenceline_columns *columns, size_t column);

/* Whether the column had text that is not UTF-8, whose bad bytes became U+FFFD. */
bool fenceline_columns_has_replacements(const struct fenceline_columns *columns, size_t column);

enum { FENCELINE_ARROW_BATCH_ROWS = 65536 };

struct fenceline_arrow_options {
    size_t size;
    /* 0 means FENCELINE_ARROW_BATCH_ROWS. */
    size_t batch_rows;
    /* Gives text and blobs as int32 indexes in a dictionary, which is the same for every batch. */
    bool dictionaries;
    /* Makes a union of any column with both integers and reals. */
    bool keep_integers;
};

/*
 * Starts a stream of all the rows. A column is int64, float64, large_utf8, large_binary or, if it has no value, null.
 * Integers among reals become float64 if that changes none. Any other mix is a sparse union of the four types.
 */
bool fenceline_columns_to_arrow(struct fenceline_columns *columns, const struct fenceline_arrow_options *options,
                                struct ArrowArrayStream *stream, struct fenceline_error *error);

/* One trace's share of a result over several. It may outlive its cursor, session and trace. */
struct fenceline_part;

/* Takes the remaining rows. `label` is copied. */
struct fenceline_part *fenceline_cursor_read_part(struct fenceline_cursor *cursor, const char *label,
                                                  struct fenceline_error *error);
void fenceline_part_free(struct fenceline_part *part);

/*
 * Writes parts of one query as one result, whose first column holds their labels. `next` returns NULL after the last
 * part, and may free the one before. With no part, it writes nothing.
 */
bool fenceline_write_parts(const char *label_name, const struct fenceline_part *(*next)(void *context), void *context,
                           FILE *out, const struct fenceline_rows_options *options, struct fenceline_error *error);

#ifdef __cplusplus
}
#endif

#endif
