/* PyTorch's profiler steps. jobs.c stretches each to the end of the GPU work that it launched. */
#include "analysis/frames/finder.h"

void steps_find_frames(struct frame_finder *finder)
{
    string_id name = store_intern(finder->store, "ProfilerStep");
    vector_each(slice, &finder->slices[ROLE_STEP]) {
        struct found_frame *frame = frame_add(finder, RANK_STEP, slice->owner, slice->ts, slice->end_ts);
        frame->name = name;
        frame->slice = slice->id;
    }
}
