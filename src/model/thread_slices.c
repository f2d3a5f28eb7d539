/*
 * Any thread may have run in a CPU's gap, but most slices that are open at one do end properly. So a gap cuts a
 * thread's slices off only if the thread never gets out of them again, which is what a lost end looks like.
 */
#include "model/thread_slices.h"

#include "model/cpu_models.h"
#include "model/tracks.h"

uint32_t thread_slices_find_track(struct thread_slices *threads, uint32_t utid)
{
    struct machine *machine = threads->machine;
    uint32_t track = tracks_of_thread(machine->tracks, machine->file, utid);
    *vector_at(&threads->tracks, thread_slot(machine, utid)) = (struct cached_track){machine->file + 1, track};
    (void)vector_at(&threads->stacks, track_slot(threads->machine, track));
    return track;
}

/* Marks are cheapest in the order of time, so the cut is made now and withdrawn if it proves wrong. */
static ALWAYS_INLINE struct thread_stack *stack_after_gaps(struct thread_slices *threads, const struct slice_mark *mark)
{
    struct thread_stack *stack = &threads->stacks.items[track_slot(threads->machine, mark->track)];
    if (unlikely(stack->gaps_seen != threads->gap_count)) {
        if (stack->depth)
            vector_push(&threads->crossed,
                        {mark->track, stack->emptied, slices_cut(threads->machine->slices, mark->track, mark->ts)});
        stack->gaps_seen = threads->gap_count;
    }
    return stack;
}

static void pop(struct thread_stack *stack)
{
    if (stack->depth && --stack->depth == 0)
        stack->emptied++;
}

slice_handle thread_slices_begin(struct thread_slices *threads, const struct slice_mark *mark)
{
    stack_after_gaps(threads, mark)->depth++;
    return slices_begin(threads->machine->slices, mark);
}

void thread_slices_end(struct thread_slices *threads, const struct slice_mark *mark)
{
    pop(stack_after_gaps(threads, mark));
    slices_end(threads->machine->slices, mark);
}

void thread_slices_abandon(struct thread_slices *threads, uint32_t track, slice_handle beginning)
{
    pop(&threads->stacks.items[track_slot(threads->machine, track)]);
    slices_abandon(threads->machine->slices, beginning);
}

void thread_slices_begin_syscall(struct thread_slices *threads, const struct slice_mark *mark)
{
    struct thread_stack *stack = &threads->stacks.items[track_slot(threads->machine, mark->track)];
    if (stack->syscall != STRING_NONE)
        thread_slices_abandon(threads, mark->track, stack->syscall_slice);
    stack->syscall = mark->name;
    stack->syscall_slice = thread_slices_begin(threads, mark);
}

void thread_slices_end_syscall(struct thread_slices *threads, uint32_t track, int64_t ts, int64_t arg_set)
{
    struct thread_stack *stack = &threads->stacks.items[track_slot(threads->machine, track)];
    if (stack->syscall != STRING_NONE)
        thread_slices_end(threads, &(struct slice_mark){ts, track, stack->syscall, .arg_set = arg_set});
    stack->syscall = STRING_NONE;
}

static void on_lost(void *model, const struct kernel_event *event)
{
    (void)event;
    ((struct thread_slices *)model)->gap_count++;
}

static void start(void *model, struct machine *machine)
{
    machine->thread_slices = model;
    machine->thread_slices->machine = machine;
    machine_subscribe(machine, &(struct subscription){&notice_lost, on_lost}, 1, model);
}

static void finish(void *model)
{
    struct thread_slices *threads = model;
    vector_each(gap, &threads->crossed) {
        if (gap->emptied != threads->stacks.items[track_slot(threads->machine, gap->track)].emptied)
            slices_withdraw_cut(threads->machine->slices, gap->cut);
    }
}

static void release(void *model)
{
    struct thread_slices *threads = model;
    vector_free(&threads->tracks);
    vector_free(&threads->stacks);
    vector_free(&threads->crossed);
}

const struct model_type thread_slices_model = {sizeof(struct thread_slices), start, finish, release};
