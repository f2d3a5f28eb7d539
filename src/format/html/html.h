/* Pages that carry traces beside a viewer: Android's systrace, and catapult's trace2html. */
#pragma once

#include "format/format.h"

/* The traces go to trace_file.embedded. What is left for the importer is the output of `ps`. */
struct html_reader {
    struct trace_file *file;
    struct input_cache page;
    byte_buffer buffer;
    uint64_t dump_offset, dump_size;
};
