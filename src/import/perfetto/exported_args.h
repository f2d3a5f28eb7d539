/* The arguments in Fenceline's own export: annotations, whose keys come back as they were. */
#pragma once

#include "import/perfetto/data_source.h"

/* Finds the rows that the annotations in this field of the message name, for when they are read. */
void exported_args_find_ids(const struct trace_packet *packet, struct str message, uint32_t number);

/* Reads those annotations now. Returns a stored set, or CELL_NULL. */
int64_t exported_args_store(const struct trace_packet *packet, struct str message, uint32_t number);

/* Shows those of a packet's track event. */
void read_exported_args(const struct stored_packet *packet, struct arg_visitor visitor);
