/* What other data sources may ask about the slices of Fenceline's own export, in take() or finish(). */
#pragma once

#include "import/importer.h"
#include "model/slices.h"

/* By the slice's id in the trace that was exported. NO_ID if no packet so far had it. */
slice_handle exported_slice(const struct import *import, uint64_t id);
