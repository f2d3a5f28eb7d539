/* For buffers that pass back and forth between cores. */
#pragma once

#include "base/compiler.h"

enum { CACHE_LINE_BYTES = 64 };

/* Call it for each short record that is written in order. Taking a line from another core is slow, but can overlap. */
static ALWAYS_INLINE void prefetch_ahead_of_writes(const void *record)
{
#ifdef __x86_64__
    /* The builtin asks for a line to read, unless all is compiled for newer processors. Older ones ignore this. */
    __asm__("prefetchw 1536(%0); prefetchw 1600(%0)" : : "r"(record));
#else
    __builtin_prefetch((const char *)record + 1536, 1);
    __builtin_prefetch((const char *)record + 1600, 1);
#endif
}
