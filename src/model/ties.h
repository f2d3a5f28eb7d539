/* The order in which marks at one time are taken, so that outer slices open before inner ones. */
#pragma once

#include "store/table_windows.h"

/* One thread's room to work in. All zeros is empty. */
struct ties {
    VECTOR(struct tie) tied, by_rank;
};

/*
 * Reorders the marks of each time in `marks->order`. Each track keeps its turns. `paired_ranks` may be NULL, and if
 * they turn out to be needed the result is false.
 */
bool ties_settle(struct ties *ties, struct window_rows *marks, const int64_t *paired_ranks);
void ties_free(struct ties *ties);

/*
 * Where a beginning ties with a whole slice, only its end tells which of them is the outer one. Few traces have such
 * ties, so this pass, which ranks each beginning as if it were a whole slice, waits for the first. All zeros is empty.
 */
struct pair_ranking {
    int64_t *ranks; /* by mark */
    VECTOR(struct beginnings) tracks;
    struct window_rows marks;
};

/* Ranks the marks of this window and all later ones. */
void pair_ranking_make(struct pair_ranking *ranking, const struct table_windows *windows, size_t first_window);
void pair_ranking_free(struct pair_ranking *ranking);
