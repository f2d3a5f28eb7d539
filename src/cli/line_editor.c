#include "line_editor.h"

#include <errno.h>
#include <histedit.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HISTORY_ENTRIES = 1000 };

struct line_editor {
    EditLine *edit;
    FILE *screen;
    History *history;
    char history_path[PATH_MAX]; /* empty if there is no place for it */
    char *entry;                 /* the lines of the newest entry, until it is known to be whole */
    const char *prompt;
    bool cancelled;
    name_source *offer_names;
    void *context;
};

static struct line_editor *editor_of(EditLine *edit)
{
    void *editor;
    el_get(edit, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *get_prompt(EditLine *edit)
{
    return editor_of(edit)->prompt;
}

/*
 * SIGINT is blocked while a line is edited, and let in only here. With libedit's own reader, one that came between
 * two reads would be missed.
 */
static int read_character(EditLine *edit, wchar_t *character)
{
    sigset_t waiting;
    sigprocmask(SIG_BLOCK, NULL, &waiting);
    sigdelset(&waiting, SIGINT);
    for (mbstate_t state = {0};;) {
        char byte;
        if (ppoll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, NULL, &waiting) < 0) {
            editor_of(edit)->cancelled = errno == EINTR;
            return -1;
        }
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return 0;
        size_t size = mbrtowc(character, &byte, 1, &state);
        if (size <= 1)
            return 1;
        if (size == (size_t)-1)
            state = (mbstate_t){0};
    }
}

static unsigned char complete(EditLine *edit, int key)
{
    (void)key;
    struct line_editor *editor = editor_of(edit);
    const LineInfo *line = el_line(edit);
    struct completion completion;
    enum name_kind kind = completion_start(&completion, line->buffer, line->cursor);
    /* Pasted SQL may be indented with tabs. */
    if (completion.word_size == 0 && kind == NAME_OF_ANYTHING)
        return el_insertstr(edit, " ") == 0 ? CC_REFRESH : CC_ERROR;
    editor->offer_names(editor->context, kind, &completion);

    unsigned char result = CC_ERROR;
    size_t shared = completion.count ? completion_shared_size(&completion) : 0;
    if (shared > completion.word_size || completion.count == 1) {
        completion.matches[0][shared] = '\0';
        el_deletestr(edit, (int)completion.word_size);
        el_insertstr(edit, completion.matches[0]);
        result = CC_REFRESH;
    } else if (completion.count) {
        int width = 80;
        el_get(edit, EL_GETTC, "co", &width);
        fputc('\n', editor->screen);
        completion_list(&completion, editor->screen, (size_t)width);
        result = CC_REDISPLAY;
    }
    completion_free(&completion);
    return result;
}

/* The XDG specification says to ignore a relative path. */
static void find_history(char path[PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    int size = state && *state == '/' ? snprintf(path, PATH_MAX, "%s/fenceline/history", state)
               : home && *home == '/' ? snprintf(path, PATH_MAX, "%s/.local/state/fenceline/history", home)
                                      : PATH_MAX;
    if (size >= PATH_MAX)
        *path = '\0';
    for (char *slash = path; *path && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* Reads the file again first, to keep what other shells have added. */
static void finish_entry(struct line_editor *editor)
{
    if (!editor->entry)
        return;
    HistEvent event;
    if (access(editor->history_path, R_OK | W_OK) == 0) {
        history(editor->history, &event, H_CLEAR);
        history(editor->history, &event, H_LOAD, editor->history_path);
    }
    history(editor->history, &event, H_ENTER, editor->entry);
    history(editor->history, &event, H_SAVE, editor->history_path);
    free(editor->entry);
    editor->entry = NULL;
}

/* Lines are joined with spaces, which edit better, unless that could change a comment or a string. */
static void add_to_entry(struct line_editor *editor, const char *line)
{
    if (!line[strspn(line, " \t\r\n")])
        return;
    const char *before = editor->entry ? editor->entry : "";
    size_t quotes = 0;
    for (const char *at = before; *at; at++)
        quotes += *at == '\'';
    const char *separator = !*before ? "" : strstr(before, "--") || quotes % 2 ? "\n" : " ";
    int size = (int)strlen(line) - (strchr(line, '\0')[-1] == '\n');
    char *joined;
    if (asprintf(&joined, "%s%s%.*s", before, separator, size, line) < 0)
        return;
    free(editor->entry);
    editor->entry = joined;
}

struct line_editor *line_editor_open(name_source *offer_names, void *context)
{
    struct line_editor *editor = calloc(1, sizeof(*editor));
    if (!editor)
        return NULL;
    editor->offer_names = offer_names;
    editor->context = context;
    editor->screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    EditLine *edit = editor->edit = el_init("fenceline", stdin, editor->screen, stderr);
    editor->history = history_init();
    if (!edit || !editor->history) {
        line_editor_close(editor);
        return NULL;
    }

    HistEvent event;
    find_history(editor->history_path);
    history(editor->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    history(editor->history, &event, H_LOAD, editor->history_path);

    el_set(edit, EL_CLIENTDATA, editor);
    el_set(edit, EL_EDITOR, "emacs");
    el_set(edit, EL_PROMPT, get_prompt);
    el_set(edit, EL_HIST, history, editor->history);
    el_wset(edit, EL_GETCFN, read_character);
    el_wset(edit, EL_ADDFN, L"complete", L"Complete a name", complete); /* el_set() would leak copies of the names. */
    el_set(edit, EL_BIND, "^I", "complete", NULL);
    el_set(edit, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(edit, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(edit, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(edit, NULL);
    return editor;
}

void line_editor_close(struct line_editor *editor)
{
    finish_entry(editor);
    if (editor->edit)
        el_end(editor->edit);
    if (editor->history)
        history_end(editor->history);
    free(editor);
}

enum line_result line_editor_read(struct line_editor *editor, const char *prompt, bool continues, const char **line)
{
    if (!continues)
        finish_entry(editor);
    editor->prompt = prompt;
    editor->cancelled = false;
    el_resize(editor->edit);

    sigset_t interrupt, before;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &before);
    int size;
    *line = el_gets(editor->edit, &size);
    sigprocmask(SIG_SETMASK, &before, NULL);

    if (*line && !editor->cancelled) {
        add_to_entry(editor, *line);
        return LINE_READ;
    }
    fputs(editor->cancelled ? "^C\n" : "\n", editor->screen);
    return editor->cancelled ? LINE_CANCELLED : LINE_END_OF_INPUT;
}
