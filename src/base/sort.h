/* A stable sort of indexes by integer keys, in linear time. */
#pragma once

#include "base/compiler.h"

/* Returns the indexes below `count` in the order of their keys, to be freed. */
uint32_t *sort_indexes(const int64_t *keys, size_t count);
