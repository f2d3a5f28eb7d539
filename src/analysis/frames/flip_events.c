/*
 * Every KMS driver, amdgpu's and virtio-gpu among them, logs a finished flip as drm_vblank_event_delivered. So does a
 * mere wait for a vblank, but that was first logged as drm_vblank_event_queued. No event names its device.
 */
#include "analysis/frames/flips.h"
#include "analysis/scan.h"

enum { CRTC, SEQ, FILE_POINTER, PID, PLANE, PIPE, PIPE_NAME, TEXT, KEY_COUNT };
static const char *const keys[KEY_COUNT] = {"crtc", "seq", "file", "pid", "plane", "pipe", "pipe_name", "text"};

enum { WAIT_QUEUED = FLIP_KIND_COUNT, EVENT_COUNT };
static const char *const event_names[EVENT_COUNT] = {[FLIP_DELIVERED] = "drm_vblank_event_delivered",
                                                     [FLIP_COMPLETE] = "i915_flip_complete",
                                                     [FLIP_ARMED] = "intel_pipe_update_end",
                                                     [WAIT_QUEUED] = "drm_vblank_event_queued"};

enum { MAX_CRTCS = 32 }; /* the kernel's own limit */

struct client {
    uint32_t number;    /* 0 until it flips */
    uint32_t last_wait; /* the vblank last asked for, until the answer: one that had passed is answered at once */
};

struct flip_reader {
    struct flips *flips;
    VECTOR(struct client) clients;
    struct map client_by_file, clients_on_crtc, waits_by_seq;
};

static uint32_t find_client(struct flip_reader *reader, uint64_t display, int64_t file)
{
    uint32_t at = map_get(&reader->client_by_file, display, (uint64_t)file);
    if (at == MAP_MISSING) {
        at = (uint32_t)reader->clients.count;
        map_put(&reader->client_by_file, display, (uint64_t)file, at);
    }
    return at;
}

static uint32_t count_in(const struct map *map, uint64_t a, uint64_t b)
{
    uint32_t count = map_get(map, a, b);
    return count == MAP_MISSING ? 0 : count;
}

static void take_drm_event(struct flip_reader *reader, struct flip flip, const int64_t *cells, bool is_queued)
{
    int64_t file = cells[FILE_POINTER] != CELL_NULL ? cells[FILE_POINTER] : cells[PID];
    uint64_t display = (uint64_t)flip.machine * MAX_CRTCS + (uint64_t)flip.crtc;
    uint32_t at = find_client(reader, display, file), seq = (uint32_t)cells[SEQ];
    struct client *client = vector_at(&reader->clients, at);
    uint32_t waits = count_in(&reader->waits_by_seq, at, seq);
    if (is_queued || waits) {
        map_put(&reader->waits_by_seq, at, seq, is_queued ? waits + 1 : waits - 1);
        client->last_wait = is_queued ? seq : 0;
        return;
    }
    uint32_t overdue = client->last_wait;
    if (overdue && (int32_t)(seq - overdue) > 0) {
        client->last_wait = 0;
        return;
    }
    if (file != 0 && client->number == 0) {
        client->number = count_in(&reader->clients_on_crtc, display, 0) + 1;
        map_put(&reader->clients_on_crtc, display, 0, client->number);
    }
    flip.client = client->number;
    flip.seq = seq ? (int64_t)seq : CELL_NULL;
    vector_push(&reader->flips->list, flip);
}

/* Text gives a pipe's letter, and binary formats its number or, from Linux 6.13, its letter's code. */
static int64_t crtc_of(struct frame_finder *finder, const int64_t *cells, int kind)
{
    if (kind == FLIP_COMPLETE)
        return cells[PLANE];
    if (kind != FLIP_ARMED)
        return cells[CRTC];
    int64_t pipe = cells[PIPE] != CELL_NULL ? cells[PIPE] : cells[PIPE_NAME];
    const char *printed = strstr(store_text(finder->store, cell_text(finder, cells[TEXT])).data, "pipe ");
    if (pipe == CELL_NULL && printed)
        pipe = (unsigned char)printed[strlen("pipe ")];
    return pipe >= 'A' ? pipe - 'A' : pipe;
}

static void take_event(struct frame_finder *finder, struct flip_reader *reader, uint32_t row, int kind)
{
    const struct table *events = store_table(finder->store, TABLE_FTRACE_EVENT);
    int64_t cells[KEY_COUNT];
    read_cells(finder, table_get(events, FTRACE_ARG_SET_ID, row), keys, KEY_COUNT, cells);
    struct str file = store_text(finder->store, cell_text(finder, cells[FILE_POINTER]));
    if (str_equal(file, STR("(null)")) || (file.size >= 8 && strspn(file.data, "0") == file.size))
        cells[FILE_POINTER] = 0;
    struct flip flip = {owner_of_thread(finder, table_get(events, FTRACE_UTID, row)).machine,
                        crtc_of(finder, cells, kind), table_get(events, FTRACE_TS, row), CELL_NULL,
                        .kind = kind % FLIP_KIND_COUNT};
    if ((uint64_t)flip.crtc >= MAX_CRTCS)
        return;
    if (kind == FLIP_DELIVERED || kind == WAIT_QUEUED)
        take_drm_event(reader, flip, cells, kind == WAIT_QUEUED);
    else
        vector_push(&reader->flips->list, flip);
}

/* Commits that nobody asked to hear of are the console's or a modeset's, unless there are no others, as on Android. */
static void keep_best(struct frame_finder *finder, struct flip_reader *reader)
{
    struct flips *flips = reader->flips;
    unsigned *kinds = NEW_ARRAY(unsigned, store_table(finder->store, TABLE_MACHINE)->row_count);
    vector_each(flip, &flips->list)
        kinds[flip->machine] |= 1U << flip->kind;
    size_t kept = 0;
    vector_each(flip, &flips->list) {
        uint64_t display = (uint64_t)flip->machine * MAX_CRTCS + (uint64_t)flip->crtc;
        bool has_better = kinds[flip->machine] & ((1U << flip->kind) - 1);
        if (!has_better && (flip->client || count_in(&reader->clients_on_crtc, display, 0) == 0))
            flips->list.items[kept++] = *flip;
    }
    flips->list.count = kept;
    free(kinds);
}

void flips_read(struct frame_finder *finder, struct flips *flips)
{
    string_id names[EVENT_COUNT];
    bool any_named = false;
    for (int kind = 0; kind < EVENT_COUNT; kind++) {
        names[kind] = string_pool_find(finder->store->strings, str_from(event_names[kind]));
        any_named |= names[kind] != STRING_NONE;
    }
    uint8_t *kinds = NEW_ARRAY(uint8_t, string_pool_count(finder->store->strings)); /* plus 1 */
    for (int kind = 0; kind < EVENT_COUNT; kind++)
        kinds[names[kind]] = names[kind] == STRING_NONE ? 0 : (uint8_t)(kind + 1);

    struct flip_reader reader = {flips};
    const struct table *events = store_table(finder->store, TABLE_FTRACE_EVENT);
    for (uint32_t first = 0, rows[BLOCK_ROWS] = {0}; any_named && first < events->row_count; first += BLOCK_ROWS) {
        uint32_t count = find_rows_unless(events, FTRACE_NAME, first, kinds, 0, rows);
        for (uint32_t i = 0; i < count; i++)
            take_event(finder, &reader, rows[i], kinds[table_get(events, FTRACE_NAME, rows[i])] - 1);
    }
    free(kinds);
    keep_best(finder, &reader);
    vector_free(&reader.clients);
    map_free(&reader.client_by_file);
    map_free(&reader.clients_on_crtc);
    map_free(&reader.waits_by_seq);
}
