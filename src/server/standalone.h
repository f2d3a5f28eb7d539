/* Writes the page and a trace's answers as one HTML file, which ui/src/file_engine.ts reads. */
#pragma once

#include "base/output.h"
#include "store/store.h"

/* Sets `left_out` to a sentence on what did not fit in `max_bytes`, or to nothing. Does not raise. */
bool standalone_write(struct store *store, struct output *output, uint64_t max_bytes, struct error *left_out,
                      struct error *error);
