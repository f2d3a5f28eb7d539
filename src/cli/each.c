/* Threads load and query the traces. The calling thread prints their rows and messages, in the input's order. */
#include "each.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "folder.h"

/* How many results for each thread may wait behind a slow trace, or a slow reader. */
enum { RESULTS_AHEAD = 8, MAX_THREADS = 256 };

struct task {
    char *path;
    const struct fenceline_path_options *options;
    bool is_entry;

    bool is_done, was_loaded;
    struct fenceline_part *part; /* NULL if it failed */
    char *error;
    char *warnings; /* each ends in NUL */
    size_t warnings_size;
};

struct fleet {
    const struct invocation *invocation;
    const struct runner *runner;
    const char *sql;
    each_prepare *prepare;
    struct task *tasks;
    size_t count, capacity, operand;
    unsigned thread_count, threads_per_trace;
    size_t failures;
    bool has_checked_sql, has_bad_sql, has_bad_folder;

    pthread_mutex_t lock; /* for what follows, and each is_done */
    pthread_cond_t changed;
    size_t started, taken;
    bool stopping;
};

static enum status add_task(void *context, const char *path)
{
    struct fleet *fleet = context;
    if (fleet->count == fleet->capacity) {
        size_t capacity = fleet->capacity * 2 + 64;
        struct task *tasks = reallocarray(fleet->tasks, capacity, sizeof(*tasks));
        if (!tasks)
            return command_fail("out of memory");
        fleet->tasks = tasks;
        fleet->capacity = capacity;
    }
    char *copy = strdup(path);
    if (!copy)
        return command_fail("out of memory");
    const struct invocation *invocation = fleet->invocation;
    fleet->tasks[fleet->count++] = (struct task){copy, &invocation->path_options[fleet->operand],
                                                 .is_entry = path != invocation->paths[fleet->operand]};
    return STATUS_DONE;
}

static void list_tasks(struct fleet *fleet)
{
    for (; fleet->operand < fleet->invocation->path_count; fleet->operand++) {
        const char *path = fleet->invocation->paths[fleet->operand];
        size_t before = fleet->count;
        enum status status = folder_exists(path) ? folder_visit(path, add_task, fleet) : add_task(fleet, path);
        if (status == STATUS_DONE && fleet->count == before)
            status = command_fail("%s: the folder is empty", path);
        fleet->has_bad_folder |= status != STATUS_DONE;
    }
}

static struct fenceline_part *query(const struct fleet *fleet, struct fenceline_trace *trace, const char *label,
                                    struct fenceline_error *error)
{
    struct fenceline_session *session = fenceline_session_open(trace, error);
    struct fenceline_cursor *cursor = NULL;
    if (session && fleet->prepare(fleet->invocation, session, error))
        cursor = fenceline_query_from(session, fleet->sql, fleet->runner->file, fleet->runner->line, error);
    struct fenceline_part *part = cursor ? fenceline_cursor_read_part(cursor, label, error) : NULL;
    fenceline_cursor_close(cursor);
    fenceline_session_close(session);
    return part;
}

static bool keep_warnings(struct task *task, const struct fenceline_trace *trace)
{
    FILE *out = open_memstream(&task->warnings, &task->warnings_size);
    const char *warning;
    bool is_whole = true;
    for (size_t i = 0; out && (warning = fenceline_warning(trace, i)); i++)
        is_whole &= fwrite(warning, strlen(warning) + 1, 1, out) == 1;
    return out && fclose(out) == 0 && is_whole && task->warnings;
}

static bool keep_loading(void *context, uint64_t bytes_done, uint64_t bytes_total)
{
    (void)bytes_done, (void)bytes_total;
    struct fleet *fleet = context;
    pthread_mutex_lock(&fleet->lock);
    bool stopping = fleet->stopping;
    pthread_mutex_unlock(&fleet->lock);
    return !stopping;
}

static void run_task(struct fleet *fleet, struct task *task)
{
    struct fenceline_open_options options = command_open_options(fleet->invocation);
    options.threads = fleet->threads_per_trace;
    options.path_options = task->options;
    options.progress = keep_loading;
    options.progress_context = fleet;
    struct fenceline_error error = {"out of memory"};
    struct fenceline_trace *trace = NULL;
    if (!task->is_entry || folder_check_entry(task->path, &error))
        trace = fenceline_open(&(const char *){task->path}, 1, &options, &error);
    task->was_loaded = trace != NULL;
    if (trace && keep_warnings(task, trace))
        task->part = query(fleet, trace, task->path, &error);
    if (!task->part)
        task->error = strdup(error.message);
    fenceline_close(trace);
}

static void *work(void *context)
{
    struct fleet *fleet = context;
    pthread_mutex_lock(&fleet->lock);
    while (!fleet->stopping && fleet->started < fleet->count) {
        if (fleet->started - fleet->taken >= (size_t)fleet->thread_count * RESULTS_AHEAD) {
            pthread_cond_wait(&fleet->changed, &fleet->lock);
            continue;
        }
        struct task *task = &fleet->tasks[fleet->started++];
        pthread_mutex_unlock(&fleet->lock);
        run_task(fleet, task);
        pthread_mutex_lock(&fleet->lock);
        task->is_done = true;
        pthread_cond_broadcast(&fleet->changed);
    }
    pthread_mutex_unlock(&fleet->lock);
    return NULL;
}

/* The SQL is to blame, and not the trace, if it fails in the same way on a trace with nothing in it. */
static bool fails_on_any_trace(const struct fleet *fleet, const char *message)
{
    static const char blank[] = "[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":0,\"args\":{\"name\":\"\"}}]";
    struct fenceline_error error;
    struct fenceline_trace *trace = fenceline_open_memory("blank", blank, sizeof(blank) - 1, NULL, &error);
    struct fenceline_part *part = trace ? query(fleet, trace, "", &error) : NULL;
    bool is_same = !part && strcmp(error.message, message) == 0;
    fenceline_part_free(part);
    fenceline_close(trace);
    return is_same;
}

static void tell_failure(struct fleet *fleet, const struct task *task)
{
    fleet->failures++;
    if (!task->error) {
        command_fail("%s: out of memory", task->path);
        return;
    }
    if (task->was_loaded && !fleet->has_checked_sql)
        fleet->has_bad_sql = fails_on_any_trace(fleet, task->error);
    bool is_named = fleet->has_bad_sql || strncmp(task->error, task->path, strlen(task->path)) == 0;
    runner_print_error(is_named ? NULL : task->path, task->error);
}

static void tell(struct fleet *fleet, const struct task *task)
{
    for (size_t at = 0; at < task->warnings_size; at += strlen(task->warnings + at) + 1) {
        const char *warning = task->warnings + at;
        if (strncmp(warning, task->path, strlen(task->path)) == 0)
            command_note("warning: %s", warning);
        else
            command_note("warning: %s: %s", task->path, warning);
    }
    if (!task->part)
        tell_failure(fleet, task);
    fleet->has_checked_sql |= task->was_loaded;
}

static void free_task(struct task *task)
{
    fenceline_part_free(task->part);
    free(task->path);
    free(task->error);
    free(task->warnings);
    *task = (struct task){0};
}

static const struct fenceline_part *next_part(void *context)
{
    struct fleet *fleet = context;
    while (fleet->taken < fleet->count && !fleet->has_bad_sql) {
        if (fleet->taken)
            free_task(&fleet->tasks[fleet->taken - 1]);
        struct task *task = &fleet->tasks[fleet->taken];
        pthread_mutex_lock(&fleet->lock);
        while (!task->is_done)
            pthread_cond_wait(&fleet->changed, &fleet->lock);
        fleet->taken++;
        pthread_cond_broadcast(&fleet->changed);
        pthread_mutex_unlock(&fleet->lock);
        tell(fleet, task);
        if (task->part)
            return task->part;
    }
    return NULL;
}

static void share_threads(struct fleet *fleet)
{
    cpu_set_t cores;
    unsigned total = fleet->invocation->threads;
    if (total == 0)
        total = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
    fleet->thread_count = total < MAX_THREADS ? total : MAX_THREADS;
    if (fleet->count < fleet->thread_count)
        fleet->thread_count = (unsigned)fleet->count;
    fleet->threads_per_trace = total / fleet->thread_count;
}

static enum status print_all(struct fleet *fleet)
{
    struct fenceline_error error;
    if (!fenceline_write_parts("trace", next_part, fleet, stdout, &fleet->runner->output, &error))
        return command_fail("%s", error.message);
    if (fleet->failures && !fleet->has_bad_sql)
        command_fail("%zu of %zu traces failed", fleet->failures, fleet->count);
    return fleet->failures || fleet->has_bad_folder ? STATUS_FAILED : STATUS_DONE;
}

static enum status run_tasks(struct fleet *fleet)
{
    share_threads(fleet);
    pthread_t threads[MAX_THREADS];
    unsigned running = 0;
    int failure = 0;
    while (running < fleet->thread_count && (failure = pthread_create(&threads[running], NULL, work, fleet)) == 0)
        running++;
    enum status status = running ? print_all(fleet) : command_fail("cannot start a thread: %s", strerror(failure));

    pthread_mutex_lock(&fleet->lock);
    fleet->stopping = true;
    pthread_cond_broadcast(&fleet->changed);
    pthread_mutex_unlock(&fleet->lock);
    while (running)
        pthread_join(threads[--running], NULL);
    return status;
}

enum status each_run(const struct invocation *invocation, const struct runner *runner, const char *sql,
                     each_prepare *prepare)
{
    struct fleet fleet = {
        invocation, runner, sql, prepare, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    list_tasks(&fleet);
    enum status status = fleet.count ? run_tasks(&fleet) : STATUS_FAILED;
    for (size_t i = 0; i < fleet.count; i++)
        free_task(&fleet.tasks[i]);
    free(fleet.tasks);
    return status;
}
