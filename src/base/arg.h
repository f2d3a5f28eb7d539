/* One argument of an event, as a reader shows it to whoever asked. */
#pragma once

#include "base/str.h"

enum arg_type { ARG_NULL, ARG_INT, ARG_UINT, ARG_POINTER, ARG_BOOL, ARG_REAL, ARG_STRING };

struct arg {
    struct str key; /* with array indexes, as in "caller[2]" */
    enum arg_type type;
    union {
        int64_t integer;
        double real;
        struct str text;
    };
};

/* The argument and its texts are valid during the call only. Returns false to stop the visit. */
struct arg_visitor {
    bool (*visit)(void *context, const struct arg *arg);
    void *context;
    struct str needed_key; /* optional: arguments with other keys need not be shown */
};

static inline bool arg_visit_integer(struct arg_visitor visitor, struct str key, enum arg_type type, int64_t value)
{
    return visitor.visit(visitor.context, &(struct arg){.key = key, .type = type, .integer = value});
}

static inline bool arg_visit_real(struct arg_visitor visitor, struct str key, double value)
{
    return visitor.visit(visitor.context, &(struct arg){.key = key, .type = ARG_REAL, .real = value});
}

static inline bool arg_visit_text(struct arg_visitor visitor, struct str key, struct str text)
{
    return visitor.visit(visitor.context, &(struct arg){.key = key, .type = ARG_STRING, .text = text});
}
