/* Writes a trace's tables as Perfetto's protobuf. */
#pragma once

#include "store/store.h"

struct cut;
struct output;

/* Raises if the output cannot be written. */
void export_perfetto(struct store *store, const struct cut *cut, struct output *output);
