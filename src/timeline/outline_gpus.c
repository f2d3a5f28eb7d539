/* The outline's GPUs: their engines, clocks, render stages, vblanks and counters. */
#include <inttypes.h>

#include "analysis/scan.h"
#include "timeline/outline.h"

/* The order within a GPU. */
enum { PART_ENGINES, PART_LOAD, PART_FREQUENCY, PART_SLICES, PART_VBLANKS, PART_COUNTERS };
enum { ENGINE_JOBS, ENGINE_ANNOTATIONS, ENGINE_QUEUE };

/* A GPU's busiest engines are listed at once. So many, with their queues, leave room on the first screen. */
enum { LISTED_ENGINES = 4 };

/* Of more engines than that, those that were this many times less busy than the busiest are put away too. */
enum { NEGLIGIBLE_RATIO = 1000 };

static uint32_t machine_of(const struct outline *outline, uint32_t ugpu)
{
    return (uint32_t)store_cell(outline->store, TABLE_GPU, GPU_MACHINE_ID, ugpu);
}

static bool has_type(const struct outline *outline, uint32_t track, const char *type)
{
    return str_equal(store_text(outline->store, store_cell(outline->store, TABLE_TRACK, TRACK_TYPE, track)),
                     str_from(type));
}

static uint32_t gpu_group(struct outline *outline, uint32_t ugpu)
{
    const char *name = store_cell_text(outline->store, TABLE_GPU, GPU_NAME, ugpu);
    const char *driver = store_cell_text(outline->store, TABLE_GPU, GPU_DRIVER, ugpu);
    int64_t number = store_cell(outline->store, TABLE_GPU, GPU_GPU, ugpu);
    return outline_group(outline,
                         (struct outline_group){
                             .uri = outline_text(outline, "/gpu_%u", ugpu),
                             .name = outline_text(outline, "GPU %" PRId64, number == CELL_NULL ? ugpu : number),
                             .note = name ? name : driver,
                             .kind = "gpu",
                             .parent = outline_machine_group(outline, machine_of(outline, ugpu)),
                             .rank = {{SECTION_GPUS, ugpu}},
                         });
}

static void add_engine(struct outline *outline, uint32_t engine, uint32_t group, int64_t position)
{
    uint32_t machine = machine_of(outline, (uint32_t)store_cell(outline->store, TABLE_GPU_ENGINE, ENGINE_UGPU, engine));
    const char *name = store_cell_text(outline->store, TABLE_GPU_ENGINE, ENGINE_NAME, engine);
    name = name ? name : outline_text(outline, "Engine %u", engine);
    outline_add_row(
        outline, (struct timeline_row){outline_text(outline, "/gpu_jobs_%u", engine), ROW_JOBS, engine, machine},
        (struct outline_entry){.name = name, .group = group, .rank = {{PART_ENGINES, position, ENGINE_JOBS}}});
    if (!outline->census.engines[engine].has_queue)
        return;
    outline_add_row(
        outline,
        (struct timeline_row){outline_text(outline, "/gpu_queue_%u", engine), ROW_QUEUE_DEPTH, engine, machine},
        (struct outline_entry){.name = outline_text(outline, "%s queue", name),
                               .description = "Jobs that are queued and have not begun",
                               .unit = "jobs",
                               .group = group,
                               .rank = {{PART_ENGINES, position, ENGINE_QUEUE}}});
}

static void add_load(struct outline *outline, uint32_t ugpu, uint32_t group)
{
    const char *uri = outline_text(outline, "/gpu_load_%u", ugpu);
    outline_add_row(outline, (struct timeline_row){uri, ROW_GPU_LOAD, ugpu, machine_of(outline, ugpu)},
                    (struct outline_entry){.name = "Utilisation",
                                           .description = "The share of time in which any engine is busy",
                                           .group = group,
                                           .rank = {{PART_LOAD}}});
}

/* By GPU, and the busiest first. */
static int compare_engines(const void *left, const void *right, void *context)
{
    const struct outline *outline = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t a_gpu = store_cell(outline->store, TABLE_GPU_ENGINE, ENGINE_UGPU, a),
            a_ns = outline->census.engines[a].busy_ns;
    int64_t b_gpu = store_cell(outline->store, TABLE_GPU_ENGINE, ENGINE_UGPU, b),
            b_ns = outline->census.engines[b].busy_ns;
    return a_gpu != b_gpu ? COMPARE(a_gpu, b_gpu) : a_ns != b_ns ? COMPARE(b_ns, a_ns) : COMPARE(a, b);
}

static void add_engines_of_gpu(struct outline *outline, uint32_t ugpu, const uint32_t *engines, uint32_t count)
{
    uint32_t group = gpu_group(outline, ugpu);
    int64_t most_ns = outline->census.engines[engines[0]].busy_ns;
    if (most_ns > 0)
        add_load(outline, ugpu, group);
    for (uint32_t i = 0; i < count; i++) {
        bool is_minor = i >= LISTED_ENGINES || outline->census.engines[engines[i]].busy_ns < most_ns / NEGLIGIBLE_RATIO;
        struct outline_group rest = {.name = "Less busy engines", .kind = "other", .parent = group, .collapsed = true};
        bool is_put_away = is_minor && count > LISTED_ENGINES + 1;
        add_engine(outline, engines[i], is_put_away ? outline_subgroup(outline, "engines", rest) : group, i);
    }
}

static void add_engines(struct outline *outline)
{
    uint32_t count = outline->store->tables[TABLE_GPU_ENGINE].row_count;
    uint32_t *order = arena_alloc(&outline->texts, (count + 1) * sizeof(*order));
    for (uint32_t engine = 0; engine < count; engine++)
        order[engine] = engine;
    qsort_r(order, count, sizeof(*order), compare_engines, outline);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        int64_t ugpu = store_cell(outline->store, TABLE_GPU_ENGINE, ENGINE_UGPU, order[first]);
        while (end < count && store_cell(outline->store, TABLE_GPU_ENGINE, ENGINE_UGPU, order[end]) == ugpu)
            end++;
        add_engines_of_gpu(outline, (uint32_t)ugpu, order + first, end - first);
    }
}

/* A track of nothing but jobs is its engine's row. What else a stream's track holds goes beneath that row. */
static void add_job_track(struct outline *outline, uint32_t track)
{
    const struct track_census *census = &outline->census.tracks[track];
    uint32_t id = map_get(&outline->row_by_subject, ROW_JOBS, census->engine);
    struct outline_entry *engine = &outline->entries.items[id];
    if (census->jobs == census->items) {
        if (!engine->file_plus_1) {
            outline->timeline->rows.items[id].uri = store_cell_text(outline->store, TABLE_TRACK, TRACK_URI, track);
            engine->file_plus_1 = (uint32_t)store_cell(outline->store, TABLE_TRACK, TRACK_TRACE_FILE_ID, track) + 1;
        }
        outline_fold_track(outline, track, id);
    } else if (!has_type(outline, track, "gpu_render_stage")) {
        struct outline_entry entry = {.name = outline_text(outline, "%s annotations", engine->name),
                                      .group = engine->group,
                                      .rank = {{PART_ENGINES, engine->rank.parts[1], ENGINE_ANNOTATIONS}},
                                      .depth = census->depth_without_jobs};
        uint32_t row = outline_add_track(outline, track, entry);
        outline->timeline->rows.items[row].without_jobs = true;
    }
}

static void add_grouped_counter(struct outline *outline, uint32_t membership, uint32_t track, uint32_t ugpu)
{
    static const char *const names[] = {"Other counters", "System", "Vertices", "Fragments",
                                        "Primitives",     "Memory", "Compute",  "Ray tracing"};
    int64_t id = store_cell(outline->store, TABLE_GPU_COUNTER_GROUP, GROUP_GROUP_ID, membership);
    const char *name = store_cell_text(outline->store, TABLE_GPU_COUNTER_GROUP, GROUP_NAME, membership);
    if (!name)
        name = (uint64_t)id < COUNT_OF(names) ? names[id] : outline_text(outline, "Group %" PRId64, id);
    /* Counters make way for jobs, but a GPU with only counters opens on them. */
    struct outline_group group = {.name = name,
                                  .kind = "counters",
                                  .parent = gpu_group(outline, ugpu),
                                  .rank = {{PART_COUNTERS, id == 0, id}},
                                  .collapsed = timeline_row_of(outline->timeline, ROW_GPU_LOAD, ugpu) != NULL};
    uint32_t parent = outline_subgroup(outline, outline_text(outline, "counters_%" PRId64, id), group);
    outline_add_track(outline, track, (struct outline_entry){.group = parent, .rank = {{PART_COUNTERS}}});
}

/* A counter in several groups is listed in the first that says what it is about. */
static void add_grouped_counters(struct outline *outline, bool unclassified)
{
    const struct table *groups = store_table(outline->store, TABLE_GPU_COUNTER_GROUP);
    for (uint32_t row = 0; row < groups->row_count; row++) {
        uint32_t track = (uint32_t)table_get(groups, GROUP_TRACK_ID, row);
        int64_t ugpu = store_cell(outline->store, TABLE_TRACK, TRACK_UGPU, track);
        if ((table_get(groups, GROUP_GROUP_ID, row) == 0) == unclassified && ugpu != CELL_NULL &&
            outline_lacks(outline, track))
            add_grouped_counter(outline, row, track, (uint32_t)ugpu);
    }
}

static void add_gpu_track(struct outline *outline, uint32_t track, uint32_t ugpu)
{
    struct outline_entry entry = {.group = gpu_group(outline, ugpu), .rank = {{PART_SLICES}}};
    struct outline_group rest = {.kind = "other", .parent = entry.group, .collapsed = true, .only_if_crowded = true};
    if (has_type(outline, track, "gpu_frequency")) {
        entry.name = "Frequency";
        entry.rank.parts[0] = PART_FREQUENCY;
    } else if (has_type(outline, track, "gpu_render_stage")) {
        entry.note = "stages";
    } else if (store_cell(outline->store, TABLE_TRACK, TRACK_IS_COUNTER, track) == 1) {
        rest.name = "Counters";
        rest.kind = "counters";
        rest.rank.parts[0] = entry.rank.parts[0] = PART_COUNTERS;
        rest.collapsed = timeline_row_of(outline->timeline, ROW_GPU_LOAD, ugpu) != NULL;
        entry.group = outline_subgroup(outline, "counters", rest);
    } else if (!has_type(outline, track, "gpu_incident")) {
        rest.name = "Other activity";
        rest.rank.parts[0] = PART_SLICES;
        entry.rank.parts[1] = 1;
        entry.group = outline_subgroup(outline, "slices", rest);
    }
    outline_add_track(outline, track, entry);
}

uint32_t outline_displays_group(struct outline *outline, uint32_t machine)
{
    return outline_subgroup(outline, "displays",
                            (struct outline_group){.name = "Displays",
                                                   .kind = "other",
                                                   .parent = outline_machine_group(outline, machine),
                                                   .rank = {{SECTION_DISPLAYS}}});
}

static void add_vblank_row(struct outline *outline, uint32_t machine, uint32_t crtc, int64_t ugpu)
{
    uint32_t group = ugpu == CELL_NULL ? outline_displays_group(outline, machine) : gpu_group(outline, (uint32_t)ugpu);
    const char *uri = outline_text(outline, "/vblank_%u_%u", machine, crtc);
    outline_add_row(outline, (struct timeline_row){uri, ROW_VBLANKS, crtc, machine},
                    (struct outline_entry){.name = "Vblanks",
                                           .note = outline_text(outline, "CRTC %u", crtc),
                                           .group = group,
                                           .rank = {{PART_VBLANKS, crtc}}});
}

static void add_vblanks(struct outline *outline)
{
    struct scan scan = {store_table(outline->store, TABLE_VBLANK), 3, {VBLANK_MACHINE_ID, VBLANK_CRTC, VBLANK_UGPU}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint32_t machine = (uint32_t)scan.cells[0][i], crtc = (uint32_t)scan.cells[1][i];
            if (!outline_vblank_row(outline, machine, crtc))
                add_vblank_row(outline, machine, crtc, scan.cells[2][i]);
        }
    }
}

void outline_add_gpus(struct outline *outline)
{
    const struct table *tracks = store_table(outline->store, TABLE_TRACK);
    add_engines(outline);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (outline->census.tracks[track].jobs)
            add_job_track(outline, track);
    }
    add_grouped_counters(outline, false);
    add_grouped_counters(outline, true);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        int64_t ugpu = table_get(tracks, TRACK_UGPU, track);
        if (ugpu != CELL_NULL && table_get(tracks, TRACK_UPID, track) == CELL_NULL && outline_lacks(outline, track))
            add_gpu_track(outline, track, (uint32_t)ugpu);
    }
    add_vblanks(outline);
}
