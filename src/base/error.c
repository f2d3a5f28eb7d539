#include "base/error.h"

#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

struct guard {
    jmp_buf landing;
    struct error *error;
    struct guard *outer;
};

static _Thread_local struct guard *innermost;

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(struct error *error, const char *subject)
{
    struct error cause = *error;
    return error_set(error, "%s: %s", subject, cause.message);
}

bool error_guard(bool (*action)(void *context, struct error *error), void *context, struct error *error)
{
    struct guard guard;
    guard.error = error;
    guard.outer = innermost;
    innermost = &guard;
    if (_setjmp(guard.landing)) {
        innermost = guard.outer;
        return false;
    }
    bool done = action(context, error);
    innermost = guard.outer;
    return done;
}

void error_raise(const char *format, ...)
{
    assert(innermost);
    struct error raised; /* The arguments may point into the guard's own error. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raised.message, sizeof(raised.message), format, arguments);
    va_end(arguments);
    *innermost->error = raised;
    _longjmp(innermost->landing, 1);
}
