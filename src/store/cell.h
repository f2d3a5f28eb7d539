/* Every value in a table is a cell: a 64-bit integer, which its column reads as an integer, a real or a string. */
#pragma once

#include <math.h>

#include "base/string_pool.h"

#define CELL_NULL INT64_MIN

/* In a string column STRING_NONE, too, is NULL. */
static inline string_id cell_string(int64_t cell)
{
    return cell == CELL_NULL ? STRING_NONE : (string_id)cell;
}

/*
 * Most reals in traces are whole numbers, and those are stored as integers so that they pack tightly. Other reals
 * keep their bits, which are those of a small integer only for NaNs (stored as NULL) and denormals (stored as 0).
 */
#define CELL_WHOLE_LIMIT (INT64_C(1) << 52)

static inline int64_t cell_from_real(double real)
{
    if (isnan(real))
        return CELL_NULL;
    if (fabs(real) < (double)CELL_WHOLE_LIMIT && (real == (double)(int64_t)real || !isnormal(real)))
        return (int64_t)real;
    return (int64_t)load_u64(&real);
}

static inline double cell_real(int64_t cell)
{
    if (cell > -CELL_WHOLE_LIMIT && cell < CELL_WHOLE_LIMIT)
        return (double)cell;
    double real;
    memcpy(&real, &cell, sizeof(real));
    return real;
}

static inline int64_t cell_or(int64_t cell, int64_t fallback)
{
    return cell != CELL_NULL ? cell : fallback;
}
