/* The slices that kernel events and markers open on a thread, and what becomes of them when events are lost. */
#pragma once

#include "model/machine.h"
#include "model/slices.h"
#include "model/tracks.h"

struct thread_stack {
    uint32_t depth;
    uint32_t emptied;   /* how often it has been */
    uint32_t gaps_seen; /* at its last mark */
    string_id syscall;  /* the open one */
    slice_handle syscall_slice;
};

/* A gap at which a thread had slices open. */
struct crossed_gap {
    uint32_t track, emptied;
    slice_handle cut;
};

struct thread_slices {
    struct machine *machine;
    VECTOR(struct cached_track) tracks; /* by thread_slot() */
    VECTOR(struct thread_stack) stacks; /* by track_slot() */
    uint32_t gap_count;
    VECTOR(struct crossed_gap) crossed;
};

uint32_t thread_slices_find_track(struct thread_slices *threads, uint32_t utid);

/* The thread's track in the present file. Models index what they know of a thread by its slot. */
static inline uint32_t thread_slices_track(struct thread_slices *threads, uint32_t utid)
{
    uint32_t slot = thread_slot(threads->machine, utid);
    if (likely(slot < threads->tracks.count && threads->tracks.items[slot].file_plus_1 == threads->machine->file + 1))
        return threads->tracks.items[slot].track;
    return thread_slices_find_track(threads, utid);
}

/* As in slices.h, on a track from thread_slices_track(), in the order of time. */
slice_handle thread_slices_begin(struct thread_slices *threads, const struct slice_mark *mark);
void thread_slices_end(struct thread_slices *threads, const struct slice_mark *mark);
void thread_slices_abandon(struct thread_slices *threads, uint32_t track, slice_handle beginning);

/* A thread is in one system call at most. Ending it does nothing if there is none. */
void thread_slices_begin_syscall(struct thread_slices *threads, const struct slice_mark *mark);
void thread_slices_end_syscall(struct thread_slices *threads, uint32_t track, int64_t ts, int64_t arg_set);

static inline string_id thread_slices_syscall(const struct thread_slices *threads, uint32_t track)
{
    return threads->stacks.items[track_slot(threads->machine, track)].syscall;
}
