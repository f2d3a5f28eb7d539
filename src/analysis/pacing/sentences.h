/* Clauses about frames that the report and `why` both use. Each adds to the page's current line. */
#pragma once

#include "analysis/pacing/pacing.h"

/* The process's name without its folders, or else its number or the series' name; both if the process has several. */
struct series_label {
    char text[96];
};

struct series_label series_label_of(const struct pacing *pacing, const struct frame_series *series);

/* "GPU time per frame is 7.30 ms at 200 MHz (110 frames), 2.1 times ...", if frames ran at several frequencies. */
bool has_clock_story(const struct frame_series *series);
void write_clock_story(struct page *page, const struct frame_series *series);

/* "game submits 1.70 ms before each vblank and runs for 5.10 ms". */
void write_phase(struct page *page, const struct crtc_pacing *crtc, const struct vblank_phase *phase);

/* Whether any process keeps step with it. */
bool crtc_is_followed(const struct crtc_pacing *crtc);
