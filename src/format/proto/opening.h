/* The one read of a whole Perfetto trace that opening it takes. */
#pragma once

#include "format/proto/index.h"

/* Fills and finishes an index that index_init() has started. False if anything raised. */
bool index_build(struct proto_index *index, struct error *error);
