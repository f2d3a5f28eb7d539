/* An event's name and fields, as the kernel prints them if a model knows how, or else as "name=value" pairs. */
#pragma once

#include "sql/session.h"

/* The working memory, kept here so that a raise loses none. All zeros is ready for use. */
struct event_text {
    VECTOR(struct held_arg) args;
    struct arena texts;
};

/* Appends " name: fields" for a row of `ftrace_event`. May raise. */
void event_text_write(struct event_text *event, struct sql_session *session, uint32_t row, sqlite3_str *line);
void event_text_free(struct event_text *event);

/* Appends text from a trace, with no line breaks. */
void event_text_append(sqlite3_str *line, struct str text);
