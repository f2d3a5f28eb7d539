#include "import/perfetto/described_tracks.h"

#include "import/perfetto/track_event_tags.h"

enum { MAX_ANCESTORS = 100 };

static const struct track_type types[][3] = {
    [KIND_SLICES] = {{"global_track_event", SCOPE_GLOBAL},
                     {"thread_track_event", SCOPE_THREAD},
                     {"process_track_event", SCOPE_PROCESS}},
    [KIND_COUNTER] = {{"global_counter_track_event", SCOPE_GLOBAL, true},
                      {"thread_counter_track_event", SCOPE_THREAD, true},
                      {"process_counter_track_event", SCOPE_PROCESS, true}},
    [KIND_STATE] = {{"global_state_track_event", SCOPE_GLOBAL, .uri_stem = "state"},
                    {"thread_state_track_event", SCOPE_THREAD, .uri_stem = "state"},
                    {"process_state_track_event", SCOPE_PROCESS, .uri_stem = "state"}},
};
static const struct track_type merged_types[] = {{"global_merged_track_event", SCOPE_GLOBAL},
                                                 {"thread_merged_track_event", SCOPE_THREAD},
                                                 {"process_merged_track_event", SCOPE_PROCESS}};
static const char *const builtin_names[] = {NULL, "thread_time", "thread_instruction_count"};

/* `data` is NULL if the field is absent. */
static struct str find_bytes(struct str message, uint32_t tag)
{
    struct wire_field field;
    return wire_find(message, tag, &field) ? wire_bytes(&field) : (struct str){0};
}

static string_id intern(const struct described_tracks *tracks, struct str text)
{
    return text.data ? string_pool_intern(tracks->import->file->strings, text) : STRING_NONE;
}

struct task_descriptor track_descriptor_thread(struct str descriptor)
{
    return (struct task_descriptor){find_bytes(descriptor, TRACK_DESC_THREAD),
                                    find_bytes(descriptor, TRACK_DESC_CHROME_THREAD)};
}

static struct task_descriptor track_descriptor_process(struct str descriptor)
{
    return (struct task_descriptor){find_bytes(descriptor, TRACK_DESC_PROCESS),
                                    find_bytes(descriptor, TRACK_DESC_CHROME_PROCESS)};
}

static void read_counter(const struct described_tracks *tracks, struct described_track *track, struct str counter)
{
    struct store *store = tracks->import->machine->store;
    uint64_t builtin = wire_get_int(counter, COUNTER_DESC_BUILTIN);
    if (track->name == STRING_NONE && builtin < COUNT_OF(builtin_names))
        track->name = store_intern(store, builtin_names[builtin]);
    for (size_t clock = 1; clock < COUNT_OF(builtin_names); clock++) {
        if (builtin == clock || str_equal(store_text(store, track->name), str_from(builtin_names[clock])))
            track->thread_clock = (uint8_t)clock;
    }
    track->is_incremental = wire_get_int(counter, COUNTER_DESC_IS_INCREMENTAL);
    track->multiplier = (double)max_i64((int64_t)wire_get_int(counter, COUNTER_DESC_MULTIPLIER), 1);
}

static struct described_track read_descriptor(const struct described_tracks *tracks, struct str bytes)
{
    struct described_track track = {.first = bytes, .last = bytes, .parent = NO_ID, .track = NO_ID};
    struct str counter = {0};
    uint64_t merging = 0;
    bool has_number = false;
    struct wire wire = wire_of(bytes);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == TRACK_DESC_UUID)
            track.uuid = field.value;
        else if (field.tag == TRACK_DESC_PARENT)
            track.parent_uuid = field.value;
        else if (field.tag == TRACK_DESC_NAME || field.tag == TRACK_DESC_STATIC_NAME ||
                 field.tag == TRACK_DESC_ATRACE_NAME)
            track.name = intern(tracks, wire_bytes(&field));
        else if (field.tag == TRACK_DESC_THREAD)
            track.scope = SCOPE_THREAD;
        else if (field.tag == TRACK_DESC_PROCESS && track.scope != SCOPE_THREAD)
            track.scope = SCOPE_PROCESS;
        else if (field.tag == TRACK_DESC_COUNTER)
            counter = wire_bytes(&field);
        else if (field.tag == TRACK_DESC_STATE)
            track.kind = KIND_STATE;
        else if (field.tag == TRACK_DESC_MERGING)
            merging = field.value;
        has_number |= field.tag == TRACK_DESC_MERGE_NUMBER;
    }
    track.is_root = track.scope != SCOPE_GLOBAL;
    if (counter.data) {
        track.kind = KIND_COUNTER;
        read_counter(tracks, &track, counter);
    }
    if (track.kind == KIND_SLICES && !track.is_root && merging != MERGING_NONE)
        track.merge = merging != MERGING_BY_KEY ? MERGE_BY_NAME : has_number ? MERGE_BY_NUMBER : MERGE_BY_KEY;
    return track;
}

static bool is_same_track(const struct described_track *a, const struct described_track *b)
{
    if (a->parent_uuid != b->parent_uuid || a->kind != b->kind || a->is_root != b->is_root)
        return false;
    if (!a->is_root)
        return true;
    struct task_descriptor (*task_of)(struct str) =
        b->scope == SCOPE_THREAD ? track_descriptor_thread : track_descriptor_process;
    struct task_descriptor x = task_of(a->first), y = task_of(b->first);
    return a->scope == b->scope && descriptor_pid(x) == descriptor_pid(y) &&
           (a->scope != SCOPE_THREAD || descriptor_tid(x) == descriptor_tid(y));
}

static uint32_t add_track(struct described_tracks *tracks, const struct described_track *track)
{
    vector_push(&tracks->all, *track);
    map_put(&tracks->by_uuid, track->uuid, 0, (uint32_t)tracks->all.count - 1);
    return (uint32_t)tracks->all.count - 1;
}

static void add_descriptor(struct described_tracks *tracks, const struct kept_message *descriptor)
{
    struct described_track read = read_descriptor(tracks, descriptor->bytes);
    uint32_t at = map_get(&tracks->by_uuid, read.uuid, 0);
    if (read.uuid == 0) {
        tracks->orders_processes |= wire_get_int(read.first, TRACK_DESC_ORDERS_PROCESSES) != 0;
        tracks->orders_threads |= wire_get_int(read.first, TRACK_DESC_ORDERS_THREADS) != 0;
    }
    if (at == MAP_MISSING) {
        add_track(tracks, &read);
        return;
    }
    struct described_track *track = &tracks->all.items[at];
    if (!is_same_track(track, &read)) {
        problems_add(tracks->import->problems, PROBLEM_TRACK_CONFLICT, 1, descriptor->place);
        return;
    }
    track->last = read.last;
    if (track->name == STRING_NONE ||
        (read.name != STRING_NONE && wire_get_int(read.first, TRACK_DESC_MERGING) == MERGING_NONE))
        track->name = read.name;
}

/* With its parent's uuid, what a track's group is known by. One that is named after its event joins only its like. */
static uint64_t merge_key(const struct described_tracks *tracks, const struct described_track *track, string_id name)
{
    enum { NAMED_BY_EVENT = 4 };
    uint64_t key = name;
    if (track->merge == MERGE_BY_KEY) {
        key = intern(tracks, find_bytes(track->first, TRACK_DESC_MERGE_KEY));
    } else if (track->merge == MERGE_BY_NUMBER) {
        uint64_t number = wire_get_int(track->first, TRACK_DESC_MERGE_NUMBER);
        key = intern(tracks, (struct str){(const char *)&number, sizeof(number)});
    } else if (track->name == STRING_NONE) {
        return key << 8 | NAMED_BY_EVENT;
    }
    return key << 8 | track->merge;
}

void described_tracks_start(struct described_tracks *tracks, struct import *import, const struct proto_index *index)
{
    tracks->import = import;
    described_tasks_init(&tracks->tasks, import->machine, &import->file->clock.shift);
    vector_each(descriptor, &index->track_descriptors)
        add_descriptor(tracks, descriptor);
    vector_each(track, &tracks->all) {
        if (track->parent_uuid)
            track->parent = map_get(&tracks->by_uuid, track->parent_uuid, 0);
        if (track->parent != NO_ID)
            tracks->all.items[track->parent].is_parent = true;
        if (track->merge == MERGE_NEVER)
            continue;
        uint64_t key = merge_key(tracks, track, track->name);
        uint32_t size = map_get(&tracks->group_sizes, track->parent_uuid, key);
        map_put(&tracks->group_sizes, track->parent_uuid, key, size == MAP_MISSING ? 1 : size + 1);
    }
}

void described_tracks_free(struct described_tracks *tracks)
{
    described_tasks_free(&tracks->tasks);
    vector_free(&tracks->all);
    vector_free(&tracks->text);
    map_free(&tracks->by_uuid);
    map_free(&tracks->group_sizes);
    map_free(&tracks->group_tracks);
}

static int64_t rank_of(const struct described_track *track)
{
    struct wire_field rank;
    return wire_find(track->first, TRACK_DESC_RANK, &rank) ? (int32_t)rank.value : CELL_NULL;
}

static void name_task(struct described_tracks *tracks, const struct described_track *track, struct str descriptor)
{
    if (track->scope == SCOPE_THREAD)
        described_tasks_name_thread(&tracks->tasks, track->owner, track_descriptor_thread(descriptor));
    else
        described_tasks_name_process(&tracks->tasks, track->owner, track_descriptor_process(descriptor));
}

static void claim_task(struct described_tracks *tracks, struct described_track *track, int64_t ts)
{
    struct described_tasks *tasks = &tracks->tasks;
    if (track->scope == SCOPE_THREAD) {
        track->owner = described_tasks_claim_thread(tasks, track_descriptor_thread(track->first), ts);
        described_tasks_add_thread_args(tasks, track->owner, tracks->orders_threads ? rank_of(track) : CELL_NULL);
    } else {
        track->owner = described_tasks_claim_process(tasks, track_descriptor_process(track->first), ts);
        described_tasks_add_process_args(tasks, track->owner, track_descriptor_process(track->last),
                                         tracks->orders_processes ? rank_of(track) : CELL_NULL);
    }
    name_task(tracks, track, track->first);
}

/* A track whose parent is missing, too far up, or its own descendant, goes to the top. */
static void meet(struct described_tracks *tracks, struct described_track *track, const struct trace_packet *packet,
                 unsigned descendants)
{
    track->progress = TRACK_BEING_MET;
    struct described_track *parent = track->parent == NO_ID ? NULL : &tracks->all.items[track->parent];
    if (parent && parent->progress == TRACK_UNMET && descendants < MAX_ANCESTORS)
        meet(tracks, parent, packet, descendants + 1);
    if (!parent || parent->progress != TRACK_MET || parent->depth == MAX_ANCESTORS) {
        if (track->parent_uuid && !track->is_root)
            packet_problem(packet, PROBLEM_TRACK_PARENT_INVALID);
        track->parent = NO_ID;
    } else {
        track->depth = parent->depth + 1;
        track->scope = track->is_root ? track->scope : parent->scope;
        track->owner = parent->owner;
    }
    if (track->is_root)
        claim_task(tracks, track, packet->ts);
    track->progress = TRACK_MET;
}

uint32_t described_tracks_meet(struct described_tracks *tracks, uint64_t uuid, const struct trace_packet *packet)
{
    uint32_t at = map_get(&tracks->by_uuid, uuid, 0);
    if (unlikely(at == MAP_MISSING)) {
        string_id name = uuid ? STRING_NONE : intern(tracks, STR("Default Track"));
        at = add_track(tracks, &(struct described_track){uuid, .name = name, .merge = MERGE_BY_NAME, .parent = NO_ID,
                                                         .track = NO_ID});
    }
    if (unlikely(tracks->all.items[at].progress == TRACK_UNMET))
        meet(tracks, &tracks->all.items[at], packet, 0);
    return at;
}

void described_tracks_take(struct described_tracks *tracks, const struct trace_packet *packet)
{
    uint32_t at = described_tracks_meet(tracks, wire_get_int(packet->payload, TRACK_DESC_UUID), packet);
    const struct described_track *track = &tracks->all.items[at];
    if (!track->is_root)
        return;
    struct described_track read = read_descriptor(tracks, packet->payload);
    if (is_same_track(track, &read))
        name_task(tracks, track, packet->payload);
}

static void add_text(struct store *store, int64_t *set, const char *key, struct str text)
{
    if (text.data)
        args_add(store, set, store_intern(store, key), ARG_STRING, string_pool_intern(store->strings, text));
}

static void add_counter_args(struct described_tracks *tracks, int64_t *set, struct str counter)
{
    struct store *store = tracks->import->machine->store;
    struct wire wire = wire_of(counter);
    tracks->text.count = 0;
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == COUNTER_DESC_CATEGORY)
            add_to_list(&tracks->text, wire_bytes(&field));
    }
    if (tracks->text.count)
        add_text(store, set, "category", (struct str){tracks->text.items, tracks->text.count});
    uint64_t builtin = wire_get_int(counter, COUNTER_DESC_BUILTIN);
    if (builtin && builtin < COUNT_OF(builtin_names))
        add_text(store, set, "builtin_counter_type", str_from(builtin_names[builtin]));
    add_text(store, set, "y_axis_share_key", find_bytes(counter, COUNTER_DESC_AXIS_KEY));
}

static int64_t source_args(struct described_tracks *tracks, const struct described_track *track,
                           const struct packet_sequence *sequence)
{
    static const char *const orderings[] = {NULL, "lexicographic", "chronological", "explicit"};
    struct store *store = tracks->import->machine->store;
    int64_t set = CELL_NULL;
    add_text(store, &set, "source", STR("descriptor"));
    args_add(store, &set, store_intern(store, "trace_id"), ARG_INT, (int64_t)track->uuid);
    args_add(store, &set, store_intern(store, "is_root_in_scope"), ARG_BOOL, track->is_root || !track->uuid);
    add_counter_args(tracks, &set, find_bytes(track->first, TRACK_DESC_COUNTER));
    if (track->uuid && sequence->has_first_packet)
        args_add(store, &set, store_intern(store, "has_first_packet_on_sequence"), ARG_BOOL, true);
    uint64_t ordering = wire_get_int(track->first, TRACK_DESC_CHILD_ORDERING);
    if (ordering && ordering < COUNT_OF(orderings))
        add_text(store, &set, "child_ordering", str_from(orderings[ordering]));
    if (rank_of(track) != CELL_NULL)
        args_add(store, &set, store_intern(store, "sibling_order_rank"), ARG_INT, rank_of(track));
    add_text(store, &set, "description", find_bytes(track->first, TRACK_DESC_DESCRIPTION));
    return set;
}

static string_id unit_of(const struct described_tracks *tracks, struct str counter)
{
    /* The two built-in counters have the first two units. */
    static const char *const units[] = {NULL, "ns", "count", "bytes"};
    uint64_t builtin = wire_get_int(counter, COUNTER_DESC_BUILTIN);
    uint64_t unit = builtin && builtin < COUNT_OF(builtin_names) ? builtin : wire_get_int(counter, COUNTER_DESC_UNIT);
    return intern(tracks,
                  unit && unit < COUNT_OF(units) ? str_from(units[unit]) : find_bytes(counter, COUNTER_DESC_UNIT_NAME));
}

static void write_row(struct described_tracks *tracks, struct described_track *track, string_id name,
                      const struct described_track *parent, const struct trace_packet *packet)
{
    struct machine *machine = tracks->import->machine;
    struct table *table = &machine->store->tables[TABLE_TRACK];
    const struct track_type *type = track->merge ? &merged_types[track->scope] : &types[track->kind][track->scope];
    track->track = tracks_get(machine->tracks,
                              &(struct track_key){type, machine->file, track->owner, name, track - tracks->all.items});
    table_set(table, TRACK_SOURCE_ARG_SET_ID, track->track, source_args(tracks, track, packet->sequence));
    if (parent && !parent->is_root)
        table_set(table, TRACK_PARENT_ID, track->track, parent->track);
    if (track->kind != KIND_COUNTER)
        return;
    table_set(table, TRACK_UNIT, track->track, unit_of(tracks, find_bytes(track->first, TRACK_DESC_COUNTER)));
    table_set(table, TRACK_DESCRIPTION, track->track, intern(tracks, find_bytes(track->first, TRACK_DESC_DESCRIPTION)));
}

void described_tracks_add_row(struct described_tracks *tracks, struct described_track *track, string_id event_name,
                              const struct trace_packet *packet)
{
    struct machine *machine = tracks->import->machine;
    struct described_track *parent = track->parent == NO_ID ? NULL : &tracks->all.items[track->parent];
    if (parent && parent->track == NO_ID)
        described_tracks_add_row(tracks, parent, STRING_NONE, packet);
    if (track->is_root && track->scope == SCOPE_THREAD && track->kind == KIND_SLICES &&
        !wire_get_int(track->first, TRACK_DESC_STAYS_APART)) {
        track->track = tracks_of_thread(machine->tracks, machine->file, track->owner);
        return;
    }
    string_id name =
        track->name != STRING_NONE || track->is_root || track->kind == KIND_COUNTER ? track->name : event_name;
    uint64_t key = merge_key(tracks, track, name);
    if (track->merge != MERGE_NEVER && !track->is_parent && track->uuid) {
        track->is_shared = track->name == STRING_NONE || map_get(&tracks->group_sizes, track->parent_uuid, key) > 1;
        track->track = map_get(&tracks->group_tracks, track->parent_uuid, key);
    }
    if (track->track != NO_ID)
        return;
    write_row(tracks, track, name, track->is_root ? NULL : parent, packet);
    if (track->is_shared)
        map_put(&tracks->group_tracks, track->parent_uuid, key, track->track);
}
