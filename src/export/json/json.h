/* Writes Chrome's trace event JSON. */
#pragma once

#include "base/output.h"
#include "export/cut.h"

/* Raises if writing fails. */
void export_json(struct store *store, const struct cut *cut, struct output *output);
