/* Puts all files on one clock, by giving each the shift that its readers and importers then apply. */
#pragma once

#include "load/source.h"
#include "store/store.h"

/*
 * Goes by what is known so far: call it before the first pass, and again after a whole one, which finds the markers and
 * what JSON says. True if any time moves, so that the files must be read again. No worker may be running.
 */
bool align_sources(const source_list *sources);

/* Moves the times at which the reader met problems while it opened the file. Call it once. */
void align_problems(struct source *source);

/* In align_tables.c. Fills in trace_file's clocks, and warns of files that nothing ties. `stats` must be written. */
void align_write_tables(struct store *store, const source_list *sources);

/* Whether two stretches of time are close enough to be taken for one recording session. */
static inline bool spans_are_near(int64_t a_start, int64_t a_end, int64_t b_start, int64_t b_end)
{
    __int128 gap = (__int128)max_i64(a_start, b_start) - min_i64(a_end, b_end);
    return gap <= NS_PER_SECOND || gap <= (__int128)a_end - a_start || gap <= (__int128)b_end - b_start;
}
