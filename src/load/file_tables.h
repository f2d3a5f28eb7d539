/* Fills the tables about files and their machines: trace_file, machine, cpu, metadata, trace_bounds and stats. */
#pragma once

#include "load/machine_plan.h"
#include "load/models.h"

/* Before any event. */
void file_tables_begin(struct store *store, const source_list *sources);

/* After the last, and before the models finish. */
void file_tables_end(const struct models *models, const machine_plan *plan, const source_list *sources);

/* In stats_table.c. After the models finish. */
void file_tables_write_stats(const struct models *models, const source_list *sources);
