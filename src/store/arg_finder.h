/*
 * Looks up arguments for one thread. A few look-ups decode just their own sets. When one question is asked of very many
 * sets, they probably come from a table's rows in order, so the finder reads ahead there for as long as that holds.
 */
#pragma once

#include "store/arg_scan.h"

enum { ARG_FINDER_QUESTIONS = 16 };

/* Start with {.reader.store = store}. It must not move. */
struct arg_finder {
    struct arg_reader reader;
    struct arg_list list;
    struct arg_crew crew;
    size_t question_count;
    struct asked_question {
        struct arg_question question; /* owns its key */
        struct arg_scan *scan;
        size_t count, patience; /* look-ups since a scan last began or ended, and how many start the next */
    } questions[ARG_FINDER_QUESTIONS];
};

/* Any number is safe as `set`. The answer lasts until the next call. May raise. */
struct arg_range arg_finder_find(struct arg_finder *finder, int64_t set, const struct arg_question *question);

/* Ends its threads and forgets what was asked, as after a query. It can be used again. */
void arg_finder_rest(struct arg_finder *finder);
void arg_finder_free(struct arg_finder *finder);
