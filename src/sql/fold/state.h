/* What a session keeps for folding. All zeros is ready for use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RECENT_SUMS = 16 };

/* EXPLAIN shows a real of so many digits as it was written. */
enum { SURE_DIGITS = 15 };

struct folding {
    bool is_on;
    bool has_long_reals;      /* Some statement had a real of more digits. */
    uint64_t statement_count; /* After another statement, the same SQL may give another program. */
    uint64_t step_count;
    struct sum *recent_sums[RECENT_SUMS]; /* by the number of the step that added to each */
};
