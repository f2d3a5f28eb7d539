/* Reads lines from the terminal with libedit, with completion, and a history that outlasts the shell. */
#pragma once

#include "completion.h"

/* Calls completion_offer() with every name of that kind. */
typedef void name_source(void *context, enum name_kind kind, struct completion *completion);

struct line_editor;

struct line_editor *line_editor_open(name_source *offer_names, void *context);
void line_editor_close(struct line_editor *editor);

enum line_result { LINE_READ, LINE_CANCELLED, LINE_END_OF_INPUT };

/*
 * The line is valid until the next call. One that `continues` the last shares its entry in the history. Ctrl-C cancels
 * it, if SIGINT has a handler.
 */
enum line_result line_editor_read(struct line_editor *editor, const char *prompt, bool continues, const char **line);
