/* Adds groups and rows to the outline, and finds rows again. */
#include "timeline/outline.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_TEXT = 1024 };

/* A tile holds every depth of its row, so deeper stacks of lanes go on in another row. */
enum { MAX_STACKED_DEPTH = 64 };

bool name_tells_number(const char *name, int64_t number)
{
    char start[48];
    snprintf(start, sizeof(start), "thread %" PRId64 " (", number);
    return name && str_starts_with(str_from(name), str_from(start));
}

const char *outline_text(struct outline *outline, const char *format, ...)
{
    char text[MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return arena_copy(&outline->texts, str_from(text)).data;
}

uint32_t outline_group(struct outline *outline, struct outline_group group)
{
    struct str uri = str_from(group.uri);
    uint64_t hash = hash_text(uri), probe = 0;
    for (uint32_t id; (id = map_get(&outline->group_by_uri, hash, probe)) != MAP_MISSING; probe++) {
        if (strcmp(outline->groups.items[id].uri, group.uri) == 0)
            return id;
    }
    uint32_t id = (uint32_t)outline->groups.count;
    group.uri = arena_copy(&outline->texts, uri).data;
    vector_push(&outline->groups, group);
    map_put(&outline->group_by_uri, hash, probe, id);
    return id;
}

uint32_t outline_subgroup(struct outline *outline, const char *key, struct outline_group group)
{
    char uri[MAX_TEXT];
    snprintf(uri, sizeof(uri), "%s/%s", outline->groups.items[group.parent].uri, key);
    group.uri = uri;
    return outline_group(outline, group);
}

uint32_t outline_machine_group(struct outline *outline, uint32_t machine)
{
    /* They were added first. */
    return outline->store->tables[TABLE_MACHINE].row_count > 1 ? ROOT_GROUP + 1 + machine : ROOT_GROUP;
}

static void add_machine_groups(struct outline *outline)
{
    uint32_t count = outline->store->tables[TABLE_MACHINE].row_count;
    for (uint32_t machine = 0; count > 1 && machine < count; machine++) {
        const char *name = store_cell_text(outline->store, TABLE_MACHINE, MACHINE_NAME, machine);
        outline_group(outline, (struct outline_group){
                                   .uri = outline_text(outline, "/machine_%u", machine),
                                   .name = name ? name : outline_text(outline, "Machine %u", machine),
                                   .note = store_cell_text(outline->store, TABLE_MACHINE, MACHINE_RELEASE, machine),
                                   .kind = "machine",
                                   .rank = {{machine}},
                               });
    }
}

/* Returns the row, or NO_ROW with the probe at which the uri belongs. */
static uint32_t find_uri(const struct outline *outline, struct str uri, uint64_t *probe)
{
    uint64_t hash = hash_text(uri);
    for (uint32_t at; (at = map_get(&outline->row_by_uri, hash, *probe)) != MAP_MISSING; ++*probe) {
        if (str_equal(str_from(outline->uris.items[at].uri), uri))
            return outline->uris.items[at].row;
    }
    return NO_ROW;
}

static void add_uri(struct outline *outline, const char *uri, uint32_t row)
{
    uint64_t probe = 0;
    if (find_uri(outline, str_from(uri), &probe) != NO_ROW)
        return;
    vector_push(&outline->uris, {uri, row});
    map_put(&outline->row_by_uri, hash_text(str_from(uri)), probe, (uint32_t)outline->uris.count - 1);
}

/* Only a CRTC's number needs its machine to be unique. */
static uint64_t subject_key(enum row_source source, uint32_t subject, uint32_t machine)
{
    return source == ROW_VBLANKS ? (uint64_t)machine << 32 | subject : subject;
}

uint32_t outline_add_row(struct outline *outline, struct timeline_row row, struct outline_entry entry)
{
    uint32_t id = (uint32_t)outline->entries.count;
    vector_push(&outline->timeline->rows, row);
    vector_push(&outline->entries, entry);
    add_uri(outline, row.uri, id);
    map_put(&outline->row_by_subject, row.source, subject_key(row.source, row.subject, row.machine), id);
    return id;
}

static const char *track_text(const struct outline *outline, unsigned column, uint32_t track)
{
    return store_cell_text(outline->store, TABLE_TRACK, column, track);
}

/* Every track has one. */
static const char *track_uri(const struct outline *outline, uint32_t track)
{
    return store_text(outline->store, store_cell(outline->store, TABLE_TRACK, TRACK_URI, track)).data;
}

/* Slices of one name that overlap are put on several tracks, which have the same key. */
static uint64_t lane_key(const struct outline *outline, uint32_t track, const struct outline_entry *entry)
{
    static const unsigned columns[] = {TRACK_TYPE, TRACK_PARENT_ID, TRACK_UTID, TRACK_CPU, TRACK_TRACE_FILE_ID};
    uint64_t key = hash_pair(hash_text(str_from(entry->name)), hash_text(str_from(entry->note ? entry->note : "")));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        key = hash_pair(key, (uint64_t)store_cell(outline->store, TABLE_TRACK, columns[i], track));
    return key;
}

/* Puts a track under the lanes before it, in their row. Returns NO_ROW if it must begin the next row itself. */
static uint32_t stack_lane(struct outline *outline, uint32_t track, const struct outline_entry *entry)
{
    uint64_t key = lane_key(outline, track, entry);
    uint32_t row = map_get(&outline->row_by_lane_name, entry->group, key);
    if (row == NO_ROW || outline->entries.items[row].depth + entry->depth > MAX_STACKED_DEPTH) {
        map_put(&outline->row_by_lane_name, entry->group, key, (uint32_t)outline->entries.count);
        return NO_ROW;
    }
    outline->track_depths[track] = outline->entries.items[row].depth;
    outline->entries.items[row].depth += entry->depth;
    outline_fold_track(outline, track, row);
    return row;
}

uint32_t outline_add_track(struct outline *outline, uint32_t track, struct outline_entry entry)
{
    const struct table *tracks = &outline->store->tables[TABLE_TRACK];
    const struct track_census *census = &outline->census.tracks[track];
    int64_t parent = table_get(tracks, TRACK_PARENT_ID, track), cpu = table_get(tracks, TRACK_CPU, track);
    if (!entry.name)
        entry.name = track_text(outline, TRACK_NAME, track);
    if (!entry.name)
        entry.name = track_text(outline, TRACK_TYPE, track);
    if (!entry.note && parent != CELL_NULL)
        entry.note = track_text(outline, TRACK_NAME, (uint32_t)parent);
    entry.description = track_text(outline, TRACK_DESCRIPTION, track);
    entry.unit = track_text(outline, TRACK_UNIT, track);
    entry.depth = entry.depth ? entry.depth : census->depth;
    entry.cpu_plus_1 = cpu == CELL_NULL ? 0 : (uint32_t)cpu + 1;
    entry.file_plus_1 = (uint32_t)table_get(tracks, TRACK_TRACE_FILE_ID, track) + 1;

    struct timeline_row row = {
        .uri = track_uri(outline, track),
        .source = table_get(tracks, TRACK_IS_COUNTER, track) == 1 ? ROW_COUNTER
                  : census->depth                                 ? ROW_SLICES
                                                                  : ROW_TRACK_STATES,
        .subject = track,
        .machine = (uint32_t)table_get(tracks, TRACK_MACHINE_ID, track),
    };
    uint32_t shared = row.source == ROW_SLICES && !census->jobs ? stack_lane(outline, track, &entry) : NO_ROW;
    if (shared != NO_ROW)
        return shared;
    return outline->track_rows[track] = outline_add_row(outline, row, entry);
}

void outline_fold_track(struct outline *outline, uint32_t track, uint32_t row)
{
    outline->track_rows[track] = row;
    add_uri(outline, track_uri(outline, track), row);
}

static void add_overview_row(struct outline *outline, enum row_source source, const char *uri, const char *name)
{
    outline_add_row(outline, (struct timeline_row){uri, source}, (struct outline_entry){name});
}

static void add_overview(struct outline *outline)
{
    const struct table *tables = outline->store->tables;
    if (tables[TABLE_GPU_JOB_RUN].row_count)
        add_overview_row(outline, ROW_ALL_GPUS_LOAD, "/overview_gpus", "GPU");
    if (tables[TABLE_SCHED].row_count)
        add_overview_row(outline, ROW_ALL_CPUS_LOAD, "/overview_cpus", "CPU");
    if (outline->entries.count == outline->listed_rows && tables[TABLE_SLICE].row_count)
        add_overview_row(outline, ROW_ALL_SLICES_LOAD, "/overview_slices", "Slices");
}

static uint32_t *new_row_list(const struct table *table)
{
    return memset(NEW_ARRAY(uint32_t, table->row_count), 0xff, table->row_count * sizeof(uint32_t));
}

void outline_build(struct timeline *timeline)
{
    struct outline *outline = timeline->outline = NEW(struct outline);
    struct store *store = outline->store = timeline->store;
    outline->timeline = timeline;
    outline->track_rows = new_row_list(store_table(store, TABLE_TRACK));
    outline->track_depths = NEW_ARRAY(uint32_t, store_table(store, TABLE_TRACK)->row_count);
    outline->thread_rows = new_row_list(store_table(store, TABLE_THREAD));
    outline->process_groups = NEW_ARRAY(uint32_t, store_table(store, TABLE_PROCESS)->row_count);
    census_take(&outline->census, timeline);

    outline_group(outline, (struct outline_group){.uri = ""});
    add_machine_groups(outline);
    outline_add_gpus(outline);
    outline_add_processes(outline);
    outline_add_frames(outline);
    outline_add_system(outline);
    outline->listed_rows = (uint32_t)outline->entries.count;
    add_overview(outline);
    outline_arrange(outline);
}

void outline_free(struct outline *outline)
{
    if (!outline)
        return;
    census_free(&outline->census);
    arena_free(&outline->texts);
    vector_free(&outline->groups);
    vector_free(&outline->entries);
    vector_free(&outline->row_order);
    vector_free(&outline->group_order);
    vector_free(&outline->uris);
    free(outline->frame_series);
    map_free(&outline->series_by_key);
    map_free(&outline->group_by_uri);
    map_free(&outline->row_by_uri);
    map_free(&outline->row_by_subject);
    map_free(&outline->row_by_lane_name);
    free(outline->track_rows);
    free(outline->track_depths);
    free(outline->thread_rows);
    free(outline->process_groups);
    free(outline);
}

const struct timeline_row *timeline_row_by_uri(const struct timeline *timeline, struct str uri)
{
    uint64_t probe = 0;
    return timeline_row_at(timeline, find_uri(timeline->outline, uri, &probe));
}

const struct timeline_row *timeline_row_of(const struct timeline *timeline, enum row_source source, uint32_t subject)
{
    return timeline_row_at(timeline, map_get(&timeline->outline->row_by_subject, source, subject));
}

const struct timeline_row *outline_vblank_row(const struct outline *outline, uint32_t machine, uint32_t crtc)
{
    uint64_t key = subject_key(ROW_VBLANKS, crtc, machine);
    return timeline_row_at(outline->timeline, map_get(&outline->row_by_subject, ROW_VBLANKS, key));
}
