/*
 * Failures. Those that the input causes are returned, in a struct error. Those that the machine causes (no memory, a
 * failed read, a full disk) can happen almost anywhere, so they are raised, and unwind to the nearest error_guard().
 * Whatever is large or long-lived therefore belongs to an object that the guard's caller frees.
 */
#pragma once

#include "base/compiler.h"

struct error {
    char message[1024];
};

/* Returns false, so that a function can end with `return error_set(...)`. */
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);

/* Puts "`subject`: " before the message. Returns false. */
bool error_prefix(struct error *error, const char *subject);

/* Returns what `action` returns, or false if it raised. Every thread, and every call from outside, starts here. */
bool error_guard(bool (*action)(void *context, struct error *error), void *context, struct error *error);

/* Never call this, or anything that allocates, while holding a lock that no inner guard will release. */
PRINTF_LIKE(1) _Noreturn void error_raise(const char *format, ...);
