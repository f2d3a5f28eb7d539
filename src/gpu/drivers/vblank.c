/* Vertical blanks, from the display's interrupt. They stop while nobody wants them, so a pause is no missed frame. */

#include "gpu/driver.h"

struct vblanks {
    struct gpus *gpus;
    struct table *table;
    VECTOR(uint32_t) rows; /* this machine's */
};

enum { CRTC, SEQ };

static const struct event_field fields[] = {
    [CRTC] = {"crtc", FIELD_INT, 1},
    [SEQ] = {"seq", FIELD_INT, 3},
    {"time", FIELD_UNUSED, 4},
    {"high_prec", FIELD_UNUSED, 2},
};

static const struct event_type vblank_event = {
    "drm", "drm_vblank_event", 409, EVENT_FIELDS(fields),
    EVENT_PATTERNS("crtc={crtc}, seq={seq}, time={time}, high-prec={high_prec}", "crtc={crtc}, seq={seq}")};

static void on_vblank(void *state, const struct kernel_event *event)
{
    struct vblanks *vblanks = state;
    struct row row = table_append(vblanks->table);
    row_set(row, VBLANK_TS, event->ts);
    row_set(row, VBLANK_MACHINE_ID, vblanks->gpus->machine->id);
    row_set(row, VBLANK_CRTC, event_int(event, CRTC));
    row_set(row, VBLANK_SEQ, event_int(event, SEQ));
    vector_push(&vblanks->rows, row.id);
}

static void start(void *state, struct gpus *gpus)
{
    struct vblanks *vblanks = state;
    vblanks->gpus = gpus;
    vblanks->table = &gpus->machine->store->tables[TABLE_VBLANK];
    machine_subscribe(gpus->machine, &(struct subscription){&vblank_event, on_vblank}, 1, vblanks);
}

/* The event names no device, so the GPU is known only if there is just one. */
static void finish(void *state)
{
    struct vblanks *vblanks = state;
    uint32_t ugpu = map_get(&vblanks->gpus->ugpu_by_number, 0, 0);
    if (vblanks->gpus->ugpu_by_number.count != 1 || ugpu == MAP_MISSING)
        return;
    vector_each(row, &vblanks->rows)
        table_set(vblanks->table, VBLANK_UGPU, *row, ugpu);
}

static void release(void *state)
{
    vector_free(&((struct vblanks *)state)->rows);
}

const struct gpu_driver vblank_driver = {sizeof(struct vblanks), start, finish, release};
