/* Numbers the CPUs of all machines, once each machine's count is known. */
#pragma once

#include "store/store.h"

/* Fills every `ucpu` column from the `cpu` beside it. `cpu`, `thread` and `_track` must be complete. */
void cpu_tables_link(struct store *store);
