/* A thread's wait for a fence, as a slice on that thread. */
#include "gpu/drivers/dma_fence.h"
#include "model/thread_slices.h"
#include "store/args.h"

struct open_wait {
    bool is_open;
    uint64_t context, seqno;
    slice_handle slice;
};

struct fence_waits {
    struct machine *machine;
    string_id name, context_key, seqno_key;
    VECTOR(struct open_wait) open; /* by track_slot() */
};

static void on_start(void *state, const struct kernel_event *event)
{
    struct fence_waits *waits = state;
    struct machine *machine = waits->machine;
    uint32_t track = thread_slices_track(machine->thread_slices, event->utid);
    struct open_wait *wait = vector_at(&waits->open, track_slot(waits->machine, track));
    if (wait->is_open)
        thread_slices_abandon(machine->thread_slices, track, wait->slice);
    *wait = (struct open_wait){true, event_u64(event, FENCE_CONTEXT), event_u64(event, FENCE_SEQNO)};
    struct slice_mark mark = {event->ts, track, waits->name, .arg_set = CELL_NULL};
    args_add(machine->store, &mark.arg_set, waits->context_key, ARG_UINT, (int64_t)wait->context);
    args_add(machine->store, &mark.arg_set, waits->seqno_key, ARG_UINT, (int64_t)wait->seqno);
    wait->slice = thread_slices_begin(machine->thread_slices, &mark);
}

static void on_end(void *state, const struct kernel_event *event)
{
    struct fence_waits *waits = state;
    struct thread_slices *threads = waits->machine->thread_slices;
    uint32_t track = thread_slices_track(threads, event->utid);
    struct open_wait *wait = vector_at(&waits->open, track_slot(waits->machine, track));
    if (!wait->is_open)
        return;
    wait->is_open = false;
    if (wait->context == event_u64(event, FENCE_CONTEXT) && wait->seqno == event_u64(event, FENCE_SEQNO))
        thread_slices_end(threads, &(struct slice_mark){event->ts, track, waits->name});
    else
        thread_slices_abandon(threads, track, wait->slice);
}

static void start(void *state, struct gpus *gpus)
{
    struct store *store = gpus->machine->store;
    *(struct fence_waits *)state =
        (struct fence_waits){gpus->machine, store_intern(store, "dma_fence_wait"), store_intern(store, "fence context"),
                             store_intern(store, "fence seqno")};
    dma_fence_subscribe(gpus, FENCE_WAIT_START, on_start, state);
    dma_fence_subscribe(gpus, FENCE_WAIT_END, on_end, state);
}

static void release(void *state)
{
    vector_free(&((struct fence_waits *)state)->open);
}

const struct gpu_driver fence_waits_driver = {sizeof(struct fence_waits), start, NULL, release};
