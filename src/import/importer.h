/*
 * Importers bring in what is no kernel event: a program's slices, counters and flows, and a GPU's own timings. Those
 * come in no order and lean on each other's definitions, so a reader decodes them on the workers into records of its
 * own, and its importer walks the records in the file's order and calls the models. This is after all kernel events.
 */
#pragma once

#include "format/format.h"
#include "gpu/gpus.h"
#include "store/args.h"

struct import {
    struct machine *machine; /* machine->file is this file */
    struct gpus *gpus;
    struct trace_file *file;   /* its workers are free for the importer */
    struct problems *problems; /* of this file */

    /* Call with the bytes of each chunk that is done. Raises if the user has cancelled. */
    void (*progress)(void *context, uint64_t bytes);
    void *progress_context;

    const struct exported_frame *exported_frame;   /* for perfetto/exported_frame.h */
    const struct exported_tracks *exported_tracks; /* for perfetto/exported_tracks.h */
};

/* Every time that an importer takes from its file goes through this. False, and counted, if it leaves the range. */
static inline bool import_shift_time(struct import *import, const struct time_shift *shift, int64_t *ts)
{
    if (likely(time_shift_apply(shift, ts)))
        return true;
    problems_add(import->problems, PROBLEM_SHIFTED_OUT_OF_RANGE, 1, 0);
    return false;
}

/* The file's bounds grow to hold the slices and counter values that it adds. */
struct importer {
    const struct format *format;
    /* Its state is `size` zeroed bytes, and free() is called even if run() raised. A file may be imported twice. */
    size_t size;
    bool (*run)(void *state, void *reader, struct import *import, struct error *error);
    void (*free)(void *state);
};

/* Does nothing for a format that has no importer. */
bool import_file(const struct format *format, void *reader, struct import *import, struct error *error);
