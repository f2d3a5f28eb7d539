/* What other data sources may ask about the files that Fenceline's own export was made from. */
#pragma once

#include "import/importer.h"

/* The row of trace_file that stands for the file with this id in the trace that was exported. */
uint32_t exported_file(const struct import *import, uint64_t id);
