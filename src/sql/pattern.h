/* LIKE and GLOB on a batch of stored strings, most of which are repeats. */
#pragma once

#include "base/string_pool.h"

/* Turns each key into 1 if its string matches, or else 0. CELL_NULL stays. LIKE does not mind case. */
void pattern_match(const char *pattern, bool is_glob, const struct string_pool *strings, int64_t *keys, size_t count);
