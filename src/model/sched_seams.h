/*
 * Ends the schedule where the files that hold it leave off. Whether a file took over from another or began after it
 * is known only at the end, so each change of file is noted, and then made a break if a seam lies before it.
 */
#pragma once

#include "model/machine.h"
#include "model/seams.h"

/* A row of `sched` that another file's switch ended. */
struct handover {
    uint32_t row;
    uint32_t change; /* in _state_change: the thread's leaving, in case the row turns out not to show it; or NO_ID */
};

/* All zeros is empty. */
struct sched_seams {
    uint32_t file_plus_1;           /* of the last event */
    VECTOR(bool) is_listed;         /* by file */
    VECTOR(uint32_t) files;         /* that hold the scheduler's events */
    VECTOR(uint32_t) first_changes; /* in _state_change, at each one's first */
    VECTOR(struct handover) handovers;
    seam_list seams;
};

void sched_seams_change_file(struct sched_seams *seams, struct machine *machine, int64_t ts);

/* Call this first for each of the scheduler's events. */
static ALWAYS_INLINE void sched_seams_note_event(struct sched_seams *seams, struct machine *machine, int64_t ts)
{
    if (unlikely(seams->file_plus_1 != machine->file + 1))
        sched_seams_change_file(seams, machine, ts);
}

/* The row has just been ended. `names_thread` is false if the switch did not say whom it took off the CPU. */
void sched_seams_note_handover(struct sched_seams *seams, struct store *store, uint32_t row, bool names_thread);

void sched_seams_finish(struct sched_seams *seams, struct store *store);
void sched_seams_free(struct sched_seams *seams);
