/* What Fenceline's own export says of the machine that a trace in it is from. */
#pragma once

#include "base/string_pool.h"

/* A number may be INT64_MIN, for none. */
struct exported_machine {
    bool is_described;
    string_id name, host;
    int64_t rank, world_size;
    uint32_t raw_id;
};

/* The metadata row for a file whose times count from a moment of the wall clock. An export has it in its frame. */
#define BASE_TIME_FACT "clock_base_ns"

/* NULL unless the reader's file is an export. */
const struct exported_machine *proto_reader_exported_machine(const void *reader);
