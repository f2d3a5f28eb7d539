/* One trace being loaded, with the reader of its format. */
#pragma once

#include "format/format.h"

/* What can lead from a file's clock to the trace's. */
enum tie_kind {
    TIE_GUESS = 1 << 0,
    TIE_GUEST = 1 << 1,
    TIE_SNAPSHOT = 1 << 2,
    TIE_BASE_TIME = 1 << 3,
    TIE_DATE = 1 << 4,
    TIE_SYNC_ID = 1 << 5,
    TIE_PARENT_TS = 1 << 6,
    TIE_REALTIME_TS = 1 << 7,
};

struct source_tie {
    const struct source *reference; /* whose clock it goes by; itself if it is tied to no other */
    unsigned kinds;
    bool is_nameless; /* it does not say which clock it is on */
};

struct source {
    uint32_t id; /* in trace_file */
    const char *name;
    size_t path_index;        /* of the argument that it came from */
    const char *machine_name; /* the user's, or NULL; in the string pool */
    int64_t offset_ns;        /* the user's */
    bool has_offset;
    const struct source *outer; /* the one that it lay inside, or NULL */
    uint32_t machine_id;
    bool machine_is_ambiguous; /* it fits several, and so was given to none of them */
    struct machine *machine;   /* only while loading */
    const struct format *format;
    struct trace_file file;
    void *reader;
    VECTOR(void *) decoders; /* by worker, each made at first use */

    struct source_tie tie;
    uint32_t shift_version; /* rises whenever its times move */

    /* Found while merging and importing. */
    int64_t first_offer_ts;
    uint32_t tie_rank; /* Of two files' events at one time, that of the lower rank comes first. */
    uint64_t bytes_done;
    struct problems chunk_problems;
    int64_t start_ts, end_ts; /* of its kernel events; start_ts is the later if it has none */
    int64_t imported_start_ts, imported_end_ts;
};

typedef VECTOR(struct source *) source_list;

/* Of all its events. The start is the later if it has none. */
static inline int64_t source_start_ts(const struct source *source)
{
    return min_i64(source->start_ts, source->imported_start_ts);
}

static inline int64_t source_end_ts(const struct source *source)
{
    return max_i64(source->end_ts, source->imported_end_ts);
}

/* Moves the places that are times. */
void source_shift_problems(const struct time_shift *shift, struct problems *problems);

/* NULL, with what the file seems to be and what to do about it, if it is no trace that we read. `name` is NULL if the
 * file is compressed, so that other programs cannot read it by name. */
const struct format *source_detect_format(struct input *input, const char *name, struct error *error);

/* False if the reader refuses the file. What is wrong with the machine is raised. */
bool source_open(struct source *source, struct error *error);

/* Frees the buffers that decoding needed. Arguments can still be read. */
void source_end_decoding(struct source *source);

/* Frees the source too. */
void source_close(struct source *source);
