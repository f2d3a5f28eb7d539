/* What follows the time on an event's line, and the lines that are no events. */
#pragma once

#include "format/text/columns.h"

enum body_form {
    BODY_EVENT,       /* name: text */
    BODY_MARKER,      /* the kernel's "function: message", for a write to trace_marker */
    BODY_PRINT,       /* trace-cmd's "print: function: message", and likewise bprint and bputs */
    BODY_SYS_ENTER,   /* sys_name(argument: hex, ...) */
    BODY_SYS_EXIT,    /* sys_name -> 0xhex */
    BODY_FUNCTION,    /* function <-caller */
    BODY_STACK,       /* <stack trace> */
    BODY_PERF_RECORD, /* perf's own PERF_RECORD_ lines, which are no events */
};

enum { EVENT_NAME_MAX_BYTES = 128 };

struct body {
    enum body_form form;
    struct str system; /* only perf prints it */
    struct str name, text;
    struct str label;  /* the word before the colon, in the first three forms */
    struct str period; /* of a perf sample */
    char built_name[EVENT_NAME_MAX_BYTES + 16];
};

/* False if it has none of the forms. */
bool body_parse(struct str text, enum layout layout, struct body *body);

/* The text after a label that ends at `colon`. A marker's own leading spaces are kept. */
static ALWAYS_INLINE struct str body_text_after(const char *colon, const char *end, enum body_form form)
{
    const char *begin = form == BODY_MARKER || colon[2] != ' ' ? colon + 2 : skip_spaces(colon + 2);
    return str_between(begin < end ? begin : end, end);
}

/* Splits the text of a BODY_PRINT into the function that wrote it, which may be empty, and the message. */
struct str print_split(struct str text, struct str *function);

/* Whether the lines below a marker can be more of its message. */
bool marker_may_continue(struct str message);

enum aside_kind {
    ASIDE_BLANK,
    ASIDE_COMMENT, /* with what trace-cmd, perf and atrace print about a trace */
    ASIDE_LOST,
    ASIDE_BUFFER_STARTED,
    ASIDE_STACK_FRAME,
    ASIDE_DAMAGED, /* not understood, and it seems to have been an event */
    ASIDE_PROSE,   /* not understood otherwise */
};

struct aside {
    enum aside_kind kind;
    uint16_t cpu;
    uint64_t count;          /* of lost events; 0 if the line does not say */
    struct str frame;        /* the function */
    bool may_be_source_line; /* prose that looks like what perf prints below an address */
};

/* For a line that line_head_parse() refused. */
struct aside aside_parse(struct str line);

/* An event that someone commented out is no event. */
static ALWAYS_INLINE bool line_is_comment(struct str line)
{
    return line.size > 1 && line.data[0] == '#' && (line.data[1] == ' ' || line.data[1] == '\t');
}

bool has_control_bytes(struct str line);
