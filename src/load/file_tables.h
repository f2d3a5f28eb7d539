/* The tables about the files themselves: trace_file, metadata, machine, cpu, trace_bounds and stats. */
#pragma once

#include "load/source.h"
#include "model/machine.h"

/* Before the events. */
void file_tables_begin(struct machine *machine, const source_list *sources);

/* After the events, and before the models finish. */
void file_tables_end(struct machine *machine, const source_list *sources);

/* Last, once all problems are counted. */
void file_tables_write_stats(struct machine *machine, const source_list *sources);
