/* What the sources of frames share. Each adds what it sees; choose.c then keeps the best for each process. */
#pragma once

#include "analysis/blind_spots.h"
#include "base/map.h"
#include "event/frame_names.h"
#include "store/args.h"

/* The best comes first. */
enum frame_rank {
    RANK_MARKER,
    RANK_TIMELINE,
    RANK_CHOREOGRAPHER,
    RANK_STEP,
    RANK_PRESENT,
    RANK_GPUVIS,
    RANK_FRAME_SLICE,
    RANK_QUEUE_BUFFER,
    RANK_KGSL,
    RANK_FLIP,
    RANK_COUNT
};

/* Each is a cell, and may be NULL. */
struct frame_owner {
    int64_t machine, upid, utid;
};

struct found_frame {
    struct frame_owner owner;
    int64_t ts, end_ts, expected_ts, deadline_ts, missed, render_utid, slice; /* cells */
    int64_t jobs_from, jobs_to; /* its jobs were queued from the one up to, but not at, the other */
    string_id name, jank_type;
    enum frame_rank rank;
    uint32_t series; /* set by frames_choose() */
    bool is_display, is_stuffed;
};

/* A moment at which one frame ends and the next begins. */
struct frame_mark {
    struct frame_owner owner;
    int64_t ts, slice;
    int64_t series; /* marks of one rank and machine are paired if they agree in this */
    string_id name;
    enum frame_rank rank;
};

struct found_slice {
    struct frame_owner owner;
    int64_t ts, end_ts; /* the end may be NULL */
    uint32_t id;
    string_id name;
};

struct frame_finder {
    struct store *store;
    struct arg_reader args;
    VECTOR(struct found_slice) slices[ROLE_COUNT]; /* in the order of time */
    blind_spots breaks;
    VECTOR(struct frame_mark) marks;
    VECTOR(struct found_frame) frames;
};

/* Whether the source's marks begin frames of a whole process, rather than end those of one thread. */
static inline bool rank_marks_beginnings(enum frame_rank rank)
{
    return rank == RANK_MARKER || rank == RANK_GPUVIS || rank == RANK_FRAME_SLICE;
}

/* finder.c */
struct frame_owner owner_of_thread(struct frame_finder *finder, int64_t utid);
/* A number for the process, or for the thread or machine if no more is known. */
int64_t owner_key(struct frame_owner owner);
/* The same, but for the thread if that is known. */
int64_t thread_key(struct frame_owner owner);
struct found_frame *frame_add(struct frame_finder *finder, enum frame_rank rank, struct frame_owner owner, int64_t ts,
                              int64_t end_ts);
/* Each key's value as a cell, with text interned; NULL for those that the set lacks. */
void read_cells(struct frame_finder *finder, int64_t set, const char *const *keys, size_t count, int64_t *cells);
/* Such a cell as a string. Safe even if the trace gave a number instead. */
string_id cell_text(struct frame_finder *finder, int64_t cell);
/* Whether a mark may be missing between the two times, so that two frames would look like one long one. */
bool breaks_between(struct frame_finder *finder, int64_t machine, int64_t ts, int64_t end_ts);

/* slices.c */
/* The number that a name ends in, or NULL. */
int64_t trailing_number(struct str name);
void slices_find(struct frame_finder *finder);

/* The sources. */
void timeline_find_frames(struct frame_finder *finder);
void choreographer_find_frames(struct frame_finder *finder);
void steps_find_frames(struct frame_finder *finder);
void presents_find_marks(struct frame_finder *finder);
void markers_find_marks(struct frame_finder *finder);
void kgsl_find_marks(struct frame_finder *finder);
void flips_find_frames(struct frame_finder *finder);

/* marks.c */
void marks_pair(struct frame_finder *finder);

/* choose.c: leaves the frames that count, in the order of their starts. */
void frames_choose(struct frame_finder *finder);

/* jobs.c: fills frame_job, and stretches each profiler step to the end of its jobs. */
void frames_link_jobs(struct frame_finder *finder, struct table *links);
