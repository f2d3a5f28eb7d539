/* Video buffers that a program gives to a device and takes back: an instant for each, and a flow between them. */
#include <stdio.h>

#include "model/cpu_models.h"
#include "model/flows.h"
#include "model/thread_slices.h"
#include "store/args.h"

struct v4l2 {
    struct machine *machine;
    struct map queued; /* each buffer's slice */
};

enum { MINOR, INDEX, TYPE, SEQUENCE };
static const struct field_word buffer_types[] = {
    {"VIDEO_CAPTURE", 1},        {"VIDEO_OUTPUT", 2},         {"VIDEO_OVERLAY", 3},
    {"VBI_CAPTURE", 4},          {"VBI_OUTPUT", 5},           {"SLICED_VBI_CAPTURE", 6},
    {"SLICED_VBI_OUTPUT", 7},    {"VIDEO_OUTPUT_OVERLAY", 8}, {"VIDEO_CAPTURE_MPLANE", 9},
    {"VIDEO_OUTPUT_MPLANE", 10}, {"SDR_CAPTURE", 11},         {"SDR_OUTPUT", 12},
    {"META_CAPTURE", 13},        {"META_OUTPUT", 14},         {0}};
static const struct event_field fields[] = {{"minor", FIELD_INT, 5},
                                            {"index", FIELD_INT, 4},
                                            {"type", FIELD_INT, 18, buffer_types},
                                            {"sequence", FIELD_INT, 6}};
static const char *const patterns[] = {
    "minor = {minor}, index = {index}, type = {type}, bytesused = {bytesused}, flags = {flags}, field = {field}, "
    "timestamp = {timestamp}, timecode = {timecode}, sequence = {sequence}",
    NULL};
static const struct event_type qbuf = {"v4l2", "v4l2_qbuf", 422, EVENT_FIELDS(fields), patterns};
static const struct event_type dqbuf = {"v4l2", "v4l2_dqbuf", 423, EVENT_FIELDS(fields), patterns};

static slice_handle add_instant(struct machine *machine, const char *call, const struct kernel_event *event)
{
    char name[96];
    snprintf(name, sizeof(name), "VIDIOC_%s minor=%d seq=%u type=%u index=%u", call, (int)event_int(event, MINOR),
             (unsigned)event_int(event, SEQUENCE), (unsigned)event_int(event, TYPE), (unsigned)event_int(event, INDEX));
    struct slice_mark mark = {event->ts, thread_slices_track(machine->thread_slices, event->utid),
                              store_intern(machine->store, name), store_intern(machine->store, "Video 4 Linux 2"),
                              arg_set_in_file(machine->file, event->args_ref)};
    return slices_add(machine->slices, &mark, 0);
}

/* The device sets `sequence` while it has the buffer, so that is no part of the key. */
static uint64_t queue_of(const struct kernel_event *event)
{
    return event_u64(event, MINOR) << 32 | (uint32_t)event_int(event, TYPE);
}

static void on_queued(void *model, const struct kernel_event *event)
{
    struct v4l2 *v4l2 = model;
    map_put(&v4l2->queued, queue_of(event), event_u64(event, INDEX), add_instant(v4l2->machine, "QBUF", event));
}

static void on_dequeued(void *model, const struct kernel_event *event)
{
    struct v4l2 *v4l2 = model;
    slice_handle from = map_remove(&v4l2->queued, queue_of(event), event_u64(event, INDEX));
    slice_handle to = add_instant(v4l2->machine, "DQBUF", event);
    if (from != MAP_MISSING)
        flows_link(v4l2->machine->store, event->ts, from, to);
}

static void start(void *model, struct machine *machine)
{
    static const struct subscription subscriptions[] = {{&qbuf, on_queued}, {&dqbuf, on_dequeued}};
    ((struct v4l2 *)model)->machine = machine;
    machine_subscribe(machine, subscriptions, COUNT_OF(subscriptions), model);
}

static void release(void *model)
{
    map_free(&((struct v4l2 *)model)->queued);
}

const struct model_type v4l2_model = {sizeof(struct v4l2), start, NULL, release};
