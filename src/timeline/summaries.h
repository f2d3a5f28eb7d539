/* What tiles are made from: each row's items in the order of time, with sums over them. Any thread may ask. */
#pragma once

#include "timeline/rows.h"
#include "timeline/timeline.h"

/*
 * Starts a thread that sums up scheduling and counters; the rest waits until asked. The timeline's `store`, `origin`
 * and `duration` must be set. Freeing takes NULL.
 */
struct summaries *summaries_new(const struct timeline *timeline);
void summaries_free(struct summaries *summaries);

/* ROW_JOBS and ROW_FRAMES stack what overlaps. At least 1. */
uint32_t summaries_row_depth(struct summaries *summaries, enum row_source source, uint32_t subject);

/* The depth of a frame, or of a job's first run; 0 if it has none. */
uint32_t summaries_item_depth(struct summaries *summaries, enum row_source source, uint32_t id);
