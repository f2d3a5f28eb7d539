#include "base/expansion.h"

#include "base/error.h"

/* Traces compress 5 to 50 times. Past both of these limits, the input is taken for a mistake or a trap. */
#define FREE_BYTES (UINT64_C(1) << 30)
enum { MAX_RATIO = 1000 };

void expansion_check(uint64_t packed, uint64_t unpacked)
{
    if (unpacked > FREE_BYTES && unpacked / MAX_RATIO > packed)
        error_raise("it unpacks to more than %d times its size; if it really is a trace, unpack it first", MAX_RATIO);
}

void expansion_add(struct expansion *expansion, uint64_t unpacked)
{
    uint64_t made = atomic_fetch_add(&expansion->made, unpacked) + unpacked;
    expansion_check(expansion->given, made);
}
