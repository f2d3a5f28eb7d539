/* All that `why` says: about one job or frame, or the findings on a whole trace and its worst frames or jobs. */
#pragma once

#include "analysis/answer/answer.h"
#include "analysis/pacing/pacing.h"
#include "analysis/why/idle.h"
#include "analysis/why/job_waits.h"

struct story_request {
    const char *from, *to, *process; /* as for the report */
    bool has_subject;
    enum subject_kind kind;
    int64_t id;
    size_t worst_count; /* 0 for a few, of which the text details only the first */
};

/* All zeros is empty. The findings stay empty if there is a subject. */
struct story {
    struct store *store;
    bool has_subject, details_all;
    struct explainer explainer;
    struct window window;
    struct owners owners;
    char *process_filter;
    struct pacing pacing;
    struct job_waits waits;
    struct idle idle;
    VECTOR(uint32_t) incidents; /* rows of gpu_incident in the window */
    VECTOR(uint32_t) worst_frames;
    VECTOR(uint32_t) pauses;       /* the frames that would have been among the worst */
    VECTOR(struct answer) answers; /* worst first */
};

/* Free the story even if this fails. */
bool story_compute(struct story *story, struct store *store, const struct story_request *request, struct error *error);
void story_free(struct story *story);

void story_write_text(const struct story *story, FILE *out, bool colour);
void story_write_json(const struct story *story, FILE *out);

/* The paragraph on who waits behind whom, after a blank line; or nothing. */
void story_write_waits(struct page *page, const struct story *story);
