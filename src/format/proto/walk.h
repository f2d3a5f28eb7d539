/* Cuts a file into stretches of whole packets by their lengths, and finds its footing again after damage. */
#pragma once

#include "format/proto/survey.h"

/* Start with {.cache.input = input}, and end with input_cache_free(). */
struct walk {
    struct input_cache cache;
    uint64_t offset;
    size_t window;
};

/* Gives the survey its next stretch, and counts what it skips. False at the end. */
bool walk_next(struct walk *walk, struct survey *survey, struct problems *problems);

/* Whether a file that begins so is a Trace. `is_all` says that the file ends there too. */
bool looks_like_trace(struct str head, bool is_all);
