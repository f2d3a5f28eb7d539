/* The clock for intervals and deadlines. */
#pragma once

#include <time.h>

#include "base/compiler.h"

/* In nanoseconds. */
static inline int64_t monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
