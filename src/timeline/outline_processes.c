/* The outline's processes, those that render first, with their threads, slices and counters. */
#include <inttypes.h>

#include "timeline/outline.h"

/* The order within a process, and then within a thread. */
enum { PART_FRAMES, PART_MAIN_THREAD, PART_GPU_THREADS, PART_TRACED_THREADS, PART_SLICES, PART_COUNTERS, PART_THREADS };
enum { THREAD_STATES, THREAD_SLICES, THREAD_OTHER };

enum { KTHREADD_PID = 2 };

/* Numbers past the kernel's stand for the names that a JSON trace gave instead, and mean nothing to a reader. */
static const char *number_text(struct outline *outline, int64_t cell)
{
    return cell < INT32_MIN || cell > INT32_MAX ? NULL : outline_text(outline, "%" PRId64, cell);
}

static struct rank rank_by_activity(const struct activity *activity, int64_t id)
{
    if (activity->jobs || activity->frames)
        return (struct rank){{SECTION_RENDERING, -activity->gpu_ns, -(int64_t)activity->frames, id}};
    if (activity->slices)
        return (struct rank){{SECTION_TRACED, !activity->uses_gpu, -(int64_t)activity->slices, id}};
    return (struct rank){{activity->uses_gpu ? SECTION_TRACED : SECTION_QUIET, 1, -activity->cpu_ns, id}};
}

static uint32_t quiet_group(struct outline *outline, uint32_t machine, const char *key, const char *name, int64_t order)
{
    return outline_subgroup(outline, key,
                            (struct outline_group){.name = name,
                                                   .kind = "other",
                                                   .parent = outline_machine_group(outline, machine),
                                                   .rank = {{SECTION_QUIET, 2 + order}},
                                                   .collapsed = true});
}

static bool is_kernel_process(const struct outline *outline, uint32_t upid)
{
    int64_t parent = store_cell(outline->store, TABLE_PROCESS, PROCESS_PARENT_UPID, upid);
    const char *name =
        store_cell_text(outline->store, TABLE_PROCESS, PROCESS_NAME, parent == CELL_NULL ? upid : parent);
    return name && strcmp(name, "kthreadd") == 0 &&
           store_cell(outline->store, TABLE_PROCESS, PROCESS_PID, parent == CELL_NULL ? upid : parent) == KTHREADD_PID;
}

static uint32_t process_group(struct outline *outline, uint32_t upid)
{
    if (outline->process_groups[upid] != ROOT_GROUP)
        return outline->process_groups[upid];
    uint32_t machine = (uint32_t)store_cell(outline->store, TABLE_PROCESS, PROCESS_MACHINE_ID, upid);
    const char *name = store_cell_text(outline->store, TABLE_PROCESS, PROCESS_NAME, upid);
    struct outline_group group = {
        .uri = outline_text(outline, "/process_%u", upid),
        .name = name ? name : "Process",
        .note = number_text(outline, store_cell(outline->store, TABLE_PROCESS, PROCESS_PID, upid)),
        .kind = "process",
        .parent = outline_machine_group(outline, machine),
        .rank = rank_by_activity(&outline->census.processes[upid], upid),
        .collapsed = true,
    };
    if (group.rank.parts[0] == SECTION_QUIET && is_kernel_process(outline, upid)) {
        group.parent = quiet_group(outline, machine, "kernel", "Kernel threads", 2);
    } else if (group.rank.parts[0] == SECTION_QUIET) {
        group.parent = quiet_group(outline, machine, "processes", "Other processes", 0);
        outline->groups.items[group.parent].only_if_crowded = true;
    }
    return outline->process_groups[upid] = outline_group(outline, group);
}

/* For what would crowd a process. */
static uint32_t overflow_group(struct outline *outline, uint32_t parent, int64_t part)
{
    static const struct {
        const char *key, *name, *kind;
    } groups[] = {[PART_SLICES] = {"slices", "Other slices", "other"},
                  [PART_COUNTERS] = {"counters", "Counters", "counters"},
                  [PART_THREADS] = {"threads", "Other threads", "other"}};
    return outline_subgroup(outline, groups[part].key,
                            (struct outline_group){.name = groups[part].name,
                                                   .kind = groups[part].kind,
                                                   .parent = parent,
                                                   .rank = {{part}},
                                                   .collapsed = true,
                                                   .only_if_crowded = true});
}

/* A thread whose process the trace never names stands for that process, if it did anything of note. */
static uint32_t lone_thread_group(struct outline *outline, uint32_t utid, const struct outline_entry *entry)
{
    uint32_t machine = (uint32_t)store_cell(outline->store, TABLE_THREAD, THREAD_MACHINE_ID, utid);
    struct rank rank = rank_by_activity(&outline->census.threads[utid], utid);
    if (rank.parts[0] == SECTION_QUIET)
        return quiet_group(outline, machine, "threads", "Threads", 1);
    return outline_group(outline, (struct outline_group){.uri = outline_text(outline, "/thread_%u", utid),
                                                         .name = entry->name,
                                                         .note = entry->note,
                                                         .kind = "process",
                                                         .parent = outline_machine_group(outline, machine),
                                                         .rank = rank,
                                                         .collapsed = true});
}

/* A thread's rows stay together, and the busiest threads come first. */
static struct outline_entry thread_entry(struct outline *outline, uint32_t utid, int64_t order)
{
    const struct activity *activity = &outline->census.threads[utid];
    const char *name = store_cell_text(outline->store, TABLE_THREAD, THREAD_NAME, utid);
    int64_t upid = store_cell(outline->store, TABLE_THREAD, THREAD_UPID, utid);
    int64_t tid = store_cell(outline->store, TABLE_THREAD, THREAD_TID, utid);
    int64_t part = store_cell(outline->store, TABLE_THREAD, THREAD_IS_MAIN_THREAD, utid) == 1 ? PART_MAIN_THREAD
                   : activity->uses_gpu                                                       ? PART_GPU_THREADS
                   : activity->slices                                                         ? PART_TRACED_THREADS
                                                                                              : PART_THREADS;
    struct outline_entry entry = {
        .name = name ? name : "Thread",
        .note = name_tells_number(name, tid) ? NULL : number_text(outline, tid),
        .rank = {{part, activity->slices ? -(int64_t)activity->slices : -activity->cpu_ns, utid, order}},
    };
    entry.group = upid == CELL_NULL ? lone_thread_group(outline, utid, &entry) : process_group(outline, (uint32_t)upid);
    if (upid != CELL_NULL && part == PART_THREADS)
        entry.group = overflow_group(outline, entry.group, part);
    return entry;
}

uint32_t outline_owner_group(struct outline *outline, int64_t upid, int64_t utid)
{
    if (upid == CELL_NULL && utid != CELL_NULL)
        upid = store_cell(outline->store, TABLE_THREAD, THREAD_UPID, (uint32_t)utid);
    if (upid != CELL_NULL)
        return process_group(outline, (uint32_t)upid);
    return utid == CELL_NULL ? ROOT_GROUP : thread_entry(outline, (uint32_t)utid, THREAD_OTHER).group;
}

static void add_thread_track(struct outline *outline, uint32_t track, uint32_t utid)
{
    const char *name = store_cell_text(outline->store, TABLE_TRACK, TRACK_NAME, track);
    bool has_slices = outline->census.tracks[track].depth > 0;
    struct outline_entry entry = thread_entry(outline, utid, has_slices && !name ? THREAD_SLICES : THREAD_OTHER);
    if (name && strcmp(name, entry.name) != 0) {
        entry.note = entry.note ? outline_text(outline, "%s %s", entry.name, entry.note) : entry.name;
        entry.name = name;
    }
    if (store_cell(outline->store, TABLE_TRACK, TRACK_IS_COUNTER, track) == 1 && entry.rank.parts[0] != PART_THREADS) {
        entry.rank.parts[0] = PART_COUNTERS;
        entry.group = overflow_group(outline, entry.group, PART_COUNTERS);
    }
    uint32_t row = outline_add_track(outline, track, entry);
    if (has_slices && outline->thread_rows[utid] == NO_ROW)
        outline->thread_rows[utid] = row;
}

static void add_process_track(struct outline *outline, uint32_t track, uint32_t upid)
{
    struct str type = store_text(outline->store, store_cell(outline->store, TABLE_TRACK, TRACK_TYPE, track));
    bool is_actual = str_equal(type, STR("android_actual_frame_timeline"));
    struct outline_entry entry = {.group = process_group(outline, upid), .rank = {{PART_FRAMES, is_actual}}};
    if (!is_actual && !str_equal(type, STR("android_expected_frame_timeline"))) {
        entry.rank.parts[0] =
            store_cell(outline->store, TABLE_TRACK, TRACK_IS_COUNTER, track) == 1 ? PART_COUNTERS : PART_SLICES;
        entry.rank.parts[1] = 1;
        entry.group = overflow_group(outline, entry.group, entry.rank.parts[0]);
    }
    outline_add_track(outline, track, entry);
}

static void add_thread_states(struct outline *outline, uint32_t utid)
{
    struct timeline_row row = {outline_text(outline, "/thread_state_%u", utid), ROW_THREAD_STATES, utid,
                               (uint32_t)store_cell(outline->store, TABLE_THREAD, THREAD_MACHINE_ID, utid)};
    outline->thread_rows[utid] = outline_add_row(outline, row, thread_entry(outline, utid, THREAD_STATES));
}

void outline_add_processes(struct outline *outline)
{
    const struct table *tracks = store_table(outline->store, TABLE_TRACK);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        if (!outline_lacks(outline, track))
            continue;
        int64_t utid = table_get(tracks, TRACK_UTID, track), upid = table_get(tracks, TRACK_UPID, track);
        if (utid != CELL_NULL)
            add_thread_track(outline, track, (uint32_t)utid);
        else if (upid != CELL_NULL)
            add_process_track(outline, track, (uint32_t)upid);
    }
    /* A thread with nothing to show still gets a row if an arrow needs somewhere to begin. */
    for (uint32_t utid = 0; utid < store_table(outline->store, TABLE_THREAD)->row_count; utid++) {
        const struct activity *activity = &outline->census.threads[utid];
        if (activity->has_states || (activity->has_arrows && outline->thread_rows[utid] == NO_ROW))
            add_thread_states(outline, utid);
    }
}
