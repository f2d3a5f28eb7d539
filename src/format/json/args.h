/* Shows an event's arguments under Perfetto's keys, such as "args.shape[0].size". For struct format. */
#pragma once

#include "base/arg.h"

void *json_args_new(void *reader);
void json_args_free(void *cursor);
void json_args_read(void *cursor, uint64_t ref, struct arg_visitor visitor);
