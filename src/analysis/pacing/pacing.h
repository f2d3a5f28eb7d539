/*
 * How frames were paced in a window: each series' rate, times and misses, what bound its frames, each busy process's
 * phase against vblank, and the markers that recur. docs/frames.md defines each figure; any may be UNKNOWN.
 */
#pragma once

#include "analysis/distribution.h"
#include "analysis/frames/frames.h"
#include "analysis/json_writer.h"
#include "analysis/owners.h"
#include "analysis/page.h"
#include "analysis/window.h"

enum frame_bound { BOUND_CPU, BOUND_GPU, BOUND_NEITHER, BOUND_UNKNOWN, BOUND_COUNT };

/* "cpu", "gpu", "neither" or "unknown". */
const char *frame_bound_name(enum frame_bound bound);

/* A frame that began in the window and has an end. */
struct paced_frame {
    uint32_t id, series; /* a row of `frame`; an index in pacing.series */
    int64_t ts, end;
    int64_t overrun_ns; /* past its own deadline; negative if it ended before */
    int64_t excess_ns;  /* over the median of its series */
    int64_t period_ns;  /* until the next of its series began; UNKNOWN before a pause */
    int64_t cpu_ns;     /* in which its threads ran, or waited for a CPU */
    int64_t gpu_ns, gpu_khz;
    enum frame_bound bound;
    bool is_missed, is_stuffed;
    bool clears_gpu; /* whatever bound it, the trace shows that the GPU did not */
};

/* The frames whose GPU work ran at one frequency. */
struct frames_at_clock {
    int64_t khz, frames, gpu_ns; /* the median */
};

/* A marker, with its numbers masked, that nearly every frame or vblank interval has. */
struct recurring_marker {
    const char *text;
    int64_t intervals, searched; /* how many have it, of how many */
    bool is_alarming;            /* it speaks of a timeout, a miss, a failure or the like */
};

typedef VECTOR(struct recurring_marker) marker_list; /* most telling first */

enum gpu_evidence { EVIDENCE_NONE, EVIDENCE_JOBS, EVIDENCE_COMPLETION_WAITS };

/* The frames of one process, name and source. */
struct frame_series {
    struct owner_label who;
    const char *name, *source;
    int64_t machine;
    bool is_display;
    int64_t frames, stuffed, gpu_cleared;
    int64_t period_ns;              /* the median time between starts */
    int64_t missed;                 /* UNKNOWN if no frame has a deadline */
    double fps, low_fps;            /* or NaN */
    struct distribution time;       /* of the frames */
    struct distribution gpu;        /* their GPU time */
    enum gpu_evidence evidence;     /* where that comes from */
    int64_t gpu_busy_ns, window_ns; /* of the GPU that ran its jobs, for anyone */
    int64_t bound[BOUND_COUNT], missed_bound[BOUND_COUNT];
    VECTOR(struct frames_at_clock) clocks; /* ascending, from UNKNOWN; empty if no frequency is known */
    marker_list markers;
};

static inline bool series_has_steps(const struct frame_series *series)
{
    return series->source && strcmp(series->source, FRAME_SOURCE_STEP) == 0;
}

static inline const char *series_noun(const struct frame_series *series)
{
    return series_has_steps(series) ? "step" : "frame";
}

/* With fewer frames, a median says little, and a 1% low is only the slowest frame. */
enum { MIN_FRAMES_FOR_MEDIAN = 5, MIN_FRAMES_FOR_LOW = 100 };

/* One process's GPU work against a CRTC's vblanks. The times are medians over the intervals in which it submitted. */
struct vblank_phase {
    struct owner_label who;
    int64_t intervals;
    int64_t lead_ns;   /* from submitting the interval's longest job to the next vblank */
    int64_t spread_ns; /* between the quartiles of that */
    int64_t gpu_ns;    /* of all that it submitted in the interval */
    int64_t wait_ns;   /* from submitting that job to its start */
    bool is_locked;    /* it keeps step with this CRTC */
};

/* A CRTC without page flips. */
struct crtc_pacing {
    int64_t machine, crtc, period_ns;
    int64_t intervals, unknown_intervals; /* between consecutive vblanks; those whose vblanks were not logged */
    VECTOR(struct vblank_phase) phases;   /* by GPU time */
    marker_list markers;
};

struct pacing {
    struct store *store;
    VECTOR(struct paced_frame) frames;  /* by id */
    VECTOR(struct frame_series) series; /* programs' first, then by misses, then by frames */
    VECTOR(struct crtc_pacing) crtcs;
};

/* Fills a zeroed struct. `window` is that of all machines. */
void pacing_compute(struct pacing *pacing, struct store *store, const struct window *window,
                    const struct owners *owners);
void pacing_free(struct pacing *pacing);

/* NULL if the frame is not in the window, or has no end. */
const struct paced_frame *pacing_find(const struct pacing *pacing, uint32_t frame);

/*
 * Writes up to `limit` rows of `frame`, worst first, and returns how many: missed frames by their overrun, then frames
 * without a deadline by their excess, then the rest by how near they came; a series too short for a median comes last.
 * Stuffed frames that met their deadline are left out, and so are the display's own unless there are no others.
 */
size_t pacing_worst(const struct pacing *pacing, uint32_t *frames, size_t limit);

/* A few plain sentences, a paragraph for each main series and CRTC. Writes nothing if there is nothing to say. */
void pacing_write_sentences(struct page *page, const struct pacing *pacing);

/* Adds the arrays "frame_series" and "vblank_phases" to the open object. */
void pacing_write_json(struct json_writer *json, const struct pacing *pacing);
