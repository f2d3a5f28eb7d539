/* The limit on what unpacking may make of a load's input. Every layer and every reader counts toward the one limit. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct expansion {
    _Atomic uint64_t given, made;
};

/* Raises if so few bytes have become so many that they cannot be a trace. */
void expansion_check(uint64_t packed, uint64_t unpacked);

/* Counts unpacked bytes, from any thread, and checks the whole. */
void expansion_add(struct expansion *expansion, uint64_t unpacked);
