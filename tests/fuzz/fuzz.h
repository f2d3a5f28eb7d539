/* What the libFuzzer targets share. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "fenceline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes any output, and keeps none. */
FILE *fuzz_sink(void);

/* Makes it a finding unless `holds`. */
void fuzz_require(bool holds, const char *message);

/* For choices that vary from input to input, and are the same whenever one input is run. */
uint64_t fuzz_hash(const uint8_t *data, size_t size);

/* The traces in the folder $FENCELINE_FUZZ_TRACE, which seeds.py writes. They are loaded once. */
struct fenceline_trace *fuzz_sample_trace(void);

/* Renews the steps that all SQL in this process may take. A query that would run on and on is no fault of ours. */
void fuzz_budget_sql(void);
