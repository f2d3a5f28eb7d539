/* The words that stand for gpus.h's enums in the tables. */
#pragma once

#include "gpu/gpus.h"

extern const char *const engine_kind_words[ENGINE_STREAM + 1];
extern const char *const job_timing_words[TIMING_GPU + 1];
extern const char *const job_status_words[STATUS_HUNG + 1];
extern const char *const incident_kind_words[INCIDENT_THROTTLE + 1];

/* The word's place among them, or `count`. */
size_t word_index(const char *const *words, size_t count, struct str word);

#define WORD_INDEX(words, word) word_index(words, COUNT_OF(words), word)
