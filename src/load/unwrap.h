/* From a path to the traces in it, through any folders, pipes, compression and archives, told apart by their content.
 */
#pragma once

#include "event/problem.h"
#include "format/format.h"
#include "load/filter.h"
#include "load/folder.h"
#include "load/unpack_archive.h"

enum { MAX_WRAPPINGS = 8 };

struct bare_trace {
    char *name;
    struct input *input;
    const struct format *format;
    struct filter *filters[MAX_WRAPPINGS]; /* those that it came through */
    struct problems problems;
    size_t path_index;
    bool is_member;             /* of a folder or an archive */
    const struct source *outer; /* the loader sets this */
    uint32_t guest_id;
    bool is_only_machine;
};

/* All zeros is empty. It owns every input and thread behind its traces. */
struct unwrapped {
    VECTOR(struct bare_trace) traces;
    VECTOR(struct input *) inputs;
    VECTOR(struct filter *) filters;
    VECTOR(struct unpacked_archive *) archives;
    struct folder_listing folder; /* the last */
    struct expansion expansion;
    size_t path_index;     /* which the caller sets, for the traces that are added next */
    size_t unopened_count; /* of the last archive's members: those that may hide a trace */
    bool met_empty_file;   /* as the cause of a failure */
};

/*
 * Adds at least one trace, or fails with a message that names the path. "-" is standard input. With `bytes` at an
 * address other than NULL, or an `fd` other than -1, the path is only their name.
 */
bool unwrap_path(struct unwrapped *unwrapped, const char *path, struct str bytes, int fd, struct error *error);

/* Takes over an input that a reader found inside its file. False if it holds no trace. */
bool unwrap_embedded(struct unwrapped *unwrapped, struct input *input, const char *outer_name);

/* Takes over the input, which has the outer trace's format. */
void unwrap_guest(struct unwrapped *unwrapped, const struct guest_trace *guest, const char *outer_name,
                  const struct format *format);

/*
 * Leaves out a member that its reader refused, and counts it on another trace of its path: one before `kept_count`, or
 * the next. False if there is none. The trace's place is left empty.
 */
bool unwrap_skip_refused(struct unwrapped *unwrapped, size_t index, size_t kept_count);

/* Waits for the trace's filters, and adds any damage that they met to its problems. */
void bare_trace_finish(struct bare_trace *trace);

/* Makes every filter stop soon, so that whoever waits for its output raises. */
void unwrapped_cancel(struct unwrapped *unwrapped);
void unwrapped_free(struct unwrapped *unwrapped);
