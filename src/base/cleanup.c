#include "base/cleanup.h"

#include "base/error.h"

struct call {
    void (*work)(void *context);
    void *context;
};

static bool call_work(void *context, struct error *error)
{
    (void)error;
    const struct call *call = context;
    call->work(call->context);
    return true;
}

void with_cleanup(void (*work)(void *context), void (*cleanup)(void *context), void *context)
{
    struct error error;
    bool done = error_guard(call_work, &(struct call){work, context}, &error);
    cleanup(context);
    if (!done)
        error_raise("%s", error.message);
}
