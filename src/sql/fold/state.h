/* What a session keeps for folding. All zeros is ready for use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RECENT_SUMS = 16 };

struct folding {
    bool is_on;
    uint64_t step_count;
    struct sum *recent_sums[RECENT_SUMS]; /* by the number of the step that added to each */
};
