/* Cuts a file into stretches of whole packets by their lengths, and finds its footing again after damage. */
#pragma once

#include "format/proto/survey.h"

/* Start with {.cache.input = input}, and end with input_cache_free(). */
struct walk {
    struct input_cache cache;
    uint64_t offset;
    size_t window;
};

/* Gives the survey its next stretch, of packets that begin before `limit`, and counts what it skips. False at the end.
 */
bool walk_next(struct walk *walk, uint64_t limit, struct survey *survey, struct problems *problems);

/*
 * Any thread may cut ahead of the walk: this gives the survey the whole packets from the first plausible one at or
 * after `from`, up to the last that begins before `limit`. They are right if the walk arrives at `survey->offset`.
 * False if it finds none.
 */
bool walk_guess(struct walk *walk, uint64_t from, uint64_t limit, struct survey *survey);

/* Whether a file that begins so is a Trace. `is_all` says that the file ends there too. */
bool looks_like_trace(struct str head, bool is_all);
