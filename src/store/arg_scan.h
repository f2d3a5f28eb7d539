/* Answers one question about the sets of a table's rows on all cores, ahead of a reader who goes down the table. */
#pragma once

#include "base/workers.h"
#include "store/arg_list.h"

/* The threads that one reader's scans share. */
struct arg_crew {
    struct workers *workers;
    struct arg_reader *readers; /* by worker */
};

struct arg_place {
    enum table_id table;
    unsigned column; /* of the struct table */
    uint32_t row;
};

struct arg_scan;

/* The crew and the question must outlive the scan. */
struct arg_scan *arg_scan_new(const struct arg_crew *crew, const struct arg_question *question, struct arg_place start);

/* Moves on to the row that has this set. The answer lasts until the next call, and has no list if it was not foreseen.
 */
struct arg_range arg_scan_find(struct arg_scan *scan, int64_t set);

/* Whether the reader has gone elsewhere, or takes too few of the answers for the scan to pay. */
bool arg_scan_is_futile(const struct arg_scan *scan);

/* Waits for its jobs. Never raises. */
void arg_scan_free(struct arg_scan *scan);
