/*
 * starve FAULT EVERY THREADS TRACE STEP [ARGUMENT]
 *
 * Takes one step with the library many times, each in a new process, with a fault at another place: at every EVERYth
 * distinct stack. The step must give its usual result or say what ran out. Then it is taken again with the same
 * handles and no fault, and must give the usual result. Prints a line for each try that does otherwise, and the counts.
 */
#include <dirent.h>
#include <fenceline.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"

enum { MAX_PLACES = 1 << 16, MAX_RESULT_BYTES = 16 << 20, PATIENCE_S = 30, MAX_LEAKED_BYTES = 256 << 10 };
enum outcome { UNHARMED, REFUSED = 10, WRONG };

struct trial {
    enum fault_kind kind;
    const char *path, *argument;
    unsigned threads;
    const struct step *step;

    struct fenceline_trace *trace;
    struct fenceline_session *session;
    struct fenceline_error error;
    FILE *out;
};

/* What the first process finds out for the others. */
struct survey {
    size_t places[MAX_PLACES], place_count, result_size;
    char result[MAX_RESULT_BYTES];
};

static bool open_trace(struct trial *trial)
{
    struct fenceline_open_options options = {sizeof(options), trial->threads};
    if (!trial->trace)
        trial->trace = fenceline_open(&trial->path, 1, &options, &trial->error);
    return trial->trace != NULL;
}

static bool open_session(struct trial *trial)
{
    if (!trial->session)
        trial->session = fenceline_session_open(trial->trace, &trial->error);
    return trial->session != NULL;
}

static bool report(struct trial *trial)
{
    struct fenceline_report *made = fenceline_report_new(trial->trace, NULL, &trial->error);
    for (int format = FENCELINE_REPORT_TEXT; made && format <= FENCELINE_REPORT_JSON; format++)
        fenceline_report_write(made, trial->out, format);
    fenceline_report_free(made);
    return made != NULL;
}

static bool why(struct trial *trial)
{
    struct fenceline_why *made = fenceline_why_new(trial->trace, NULL, &trial->error);
    for (int format = FENCELINE_REPORT_TEXT; made && format <= FENCELINE_REPORT_JSON; format++)
        fenceline_why_write(made, trial->out, format);
    fenceline_why_free(made);
    return made != NULL;
}

static bool diff(struct trial *trial)
{
    struct fenceline_diff *made = fenceline_diff_new(NULL, &trial->error);
    bool done = made && fenceline_diff_add(made, FENCELINE_BEFORE, trial->trace, "before", &trial->error) &&
                fenceline_diff_add(made, FENCELINE_AFTER, trial->trace, "after", &trial->error) &&
                fenceline_diff_finish(made, &trial->error) != FENCELINE_DIFF_ERROR;
    for (int format = FENCELINE_REPORT_TEXT; done && format <= FENCELINE_REPORT_JSON; format++)
        fenceline_diff_write(made, trial->out, format);
    fenceline_diff_free(made);
    return done;
}

static bool query(struct trial *trial)
{
    struct fenceline_cursor *cursor = fenceline_query(trial->session, trial->argument, &trial->error);
    bool done = cursor && fenceline_cursor_write(cursor, trial->out, NULL, &trial->error);
    fenceline_cursor_close(cursor);
    return done;
}

/* As the Python package reads a result. */
static bool read_columns(struct trial *trial)
{
    struct fenceline_cursor *cursor = fenceline_query(trial->session, trial->argument, &trial->error);
    struct fenceline_columns *columns = cursor ? fenceline_cursor_read_columns(cursor, &trial->error) : NULL;
    if (columns)
        fprintf(trial->out, "%zu %s", fenceline_columns_row_count(columns), fenceline_columns_name(columns, 0));
    fenceline_columns_free(columns);
    fenceline_cursor_close(cursor);
    return columns != NULL;
}

static bool export_trace(struct trial *trial)
{
    unlink(trial->argument);
    return fenceline_export(trial->trace, trial->argument, NULL, &trial->error);
}

static bool write_html(struct trial *trial)
{
    unlink(trial->argument);
    return fenceline_write_html(trial->trace, trial->argument, NULL, &trial->error);
}

static bool show_file(struct trial *trial)
{
    FILE *file = fopen(trial->argument, "re");
    char bytes[4096];
    for (size_t size; file && (size = fread(bytes, 1, sizeof(bytes), file));)
        fwrite(bytes, 1, size, trial->out);
    return file && fclose(file) == 0;
}

static bool show_trace(struct trial *trial)
{
    for (size_t i = 0; fenceline_warning(trial->trace, i); i++)
        fputs(fenceline_warning(trial->trace, i), trial->out);
    return report(trial);
}

/* Only `take` meets the fault. */
static const struct step {
    const char *name;
    bool (*prepare[2])(struct trial *trial), (*take)(struct trial *trial), (*show)(struct trial *trial);
} steps[] = {
    {"open", {NULL}, open_trace, show_trace},
    {"report", {open_trace}, report},
    {"why", {open_trace}, why},
    {"diff", {open_trace}, diff},
    {"session", {open_trace}, open_session, query},
    {"query", {open_trace, open_session}, query},
    {"columns", {open_trace, open_session}, read_columns},
    {"export", {open_trace}, export_trace, show_file},
    {"html", {open_trace}, write_html, show_file},
    {NULL},
};

static _Noreturn void end_wrongly(const char *what, const char *detail)
{
    printf("%s%s, ", what, detail);
    fflush(stdout);
    _exit(WRONG);
}

static void prepare(struct trial *trial, char *result)
{
    alarm(PATIENCE_S);
    trial->out = fmemopen(result, MAX_RESULT_BYTES, "w");
    setvbuf(trial->out, NULL, _IONBF, 0);
    for (size_t i = 0; i < 2 && trial->step->prepare[i]; i++) {
        if (!trial->step->prepare[i](trial))
            end_wrongly("cannot begin: ", trial->error.message);
    }
}

static size_t finish_result(struct trial *trial)
{
    if (trial->step->show && !trial->step->show(trial))
        end_wrongly("the result cannot be used: ", trial->error.message);
    return (size_t)ftell(trial->out);
}

static enum outcome take_survey(struct trial *trial, struct survey *survey)
{
    prepare(trial, survey->result);
    fault_survey(trial->kind, survey->places, MAX_PLACES);
    bool done = trial->step->take(trial);
    survey->place_count = fault_disarm();
    if (!done)
        end_wrongly("it fails without a fault: ", trial->error.message);
    survey->result_size = finish_result(trial);
    return UNHARMED;
}

static size_t count_open_files(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static bool names_cause(const struct trial *trial)
{
    const char *message = trial->error.message;
    if (trial->kind == FAULT_SPACE)
        return strstr(message, "No space left") || strstr(message, "disk is full");
    return strstr(message, "out of memory") || strstr(message, "Cannot allocate memory");
}

static enum outcome take_trial(struct trial *trial, const struct survey *survey, size_t place)
{
    static char result[MAX_RESULT_BYTES];
    size_t open_files = count_open_files();
    prepare(trial, result);
    fault_arm(trial->kind, place);
    bool done = trial->step->take(trial);
    fault_disarm();
    if (!done && !names_cause(trial))
        end_wrongly("another cause is named: ", trial->error.message);
    if (!done && trial->step->show == show_file && access(trial->argument, F_OK) == 0)
        end_wrongly("a part of the file is left", "");
    if (!done)
        rewind(trial->out);
    if (!done && !trial->step->take(trial))
        end_wrongly("it fails afterwards too: ", trial->error.message);
    if (finish_result(trial) != survey->result_size || memcmp(result, survey->result, survey->result_size) != 0)
        end_wrongly("the result is another", done ? "" : " afterwards");

    fenceline_session_close(trial->session);
    fenceline_close(trial->trace);
    if (count_open_files() != open_files)
        end_wrongly("a file stays open", "");
    if (mallinfo2().uordblks + mallinfo2().hblkhd > MAX_LEAKED_BYTES)
        end_wrongly("much memory is lost", "");
    return done ? UNHARMED : REFUSED;
}

static enum outcome wait_for_outcome(size_t place)
{
    int status = 0;
    wait(&status);
    if (WIFEXITED(status) && (WEXITSTATUS(status) == UNHARMED || WEXITSTATUS(status) == REFUSED))
        return WEXITSTATUS(status);
    printf("%s at %zu\n", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "wrong", place);
    fflush(stdout);
    return WRONG;
}

int main(int count, char **words)
{
    if (count < 6)
        return 2;
    struct trial trial = {fault_named(words[1]), words[4], words[6], (unsigned)strtoul(words[3], NULL, 10), steps};
    while (trial.step->name && strcmp(trial.step->name, words[5]) != 0)
        trial.step++;
    size_t every = strtoul(words[2], NULL, 10), counts[WRONG + 1] = {0};
    struct survey *survey = mmap(NULL, sizeof(*survey), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!trial.step->name || !trial.kind || !every || survey == MAP_FAILED)
        return 2;
    if (fork() == 0)
        _exit(take_survey(&trial, survey));
    if (wait_for_outcome(0) == WRONG)
        return 1;
    /* To see one try in a debugger. */
    const char *only = getenv("STARVE_AT");
    if (only)
        return take_trial(&trial, survey, strtoul(only, NULL, 10));
    for (size_t i = 0; i < survey->place_count; i += every) {
        if (fork() == 0)
            _exit(take_trial(&trial, survey, survey->places[i]));
        counts[wait_for_outcome(survey->places[i])]++;
    }
    printf("%zu unharmed, %zu refused, %zu wrong\n", counts[UNHARMED], counts[REFUSED], counts[WRONG]);
    return counts[WRONG] != 0;
}
