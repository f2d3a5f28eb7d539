/*
 * The tracks that track events name by uuid. Descriptors may come after the events, so the index collects them and
 * all are read first. A track gets its thread or process when it is first met, and its row when it is first used.
 */
#pragma once

#include "import/perfetto/described_tasks.h"
#include "model/tracks.h"

enum track_kind { KIND_SLICES, KIND_COUNTER, KIND_STATE };

struct described_track {
    uint64_t uuid, parent_uuid;
    struct str first, last; /* of its descriptors */
    string_id name;
    enum track_kind kind;
    enum { MERGE_NEVER, MERGE_BY_NAME, MERGE_BY_KEY, MERGE_BY_NUMBER } merge;
    enum track_scope scope;
    bool is_root;   /* the thread's or process's own */
    bool is_parent; /* of another, so it keeps a track to itself */

    /* Of a counter. */
    bool is_incremental;
    uint8_t thread_clock; /* BUILTIN_THREAD_TIME, BUILTIN_INSTRUCTIONS or 0 */
    double multiplier;

    enum { TRACK_UNMET, TRACK_BEING_MET, TRACK_MET } progress;
    uint32_t parent, depth; /* an index, or NO_ID */
    uint32_t owner;         /* a utid or upid */

    uint32_t track; /* or NO_ID */
    bool is_shared; /* `track` is a group's: see track_groups.h */
};

/* All zeros is empty. */
struct described_tracks {
    struct import *import;
    struct described_tasks tasks;
    VECTOR(struct described_track) all;
    struct map by_uuid, group_sizes, group_tracks;
    bool orders_processes, orders_threads;
    byte_buffer text;
};

void described_tracks_start(struct described_tracks *tracks, struct import *import, const struct proto_index *index);
void described_tracks_free(struct described_tracks *tracks);

/* An index in `all`, of a track that has been met. One that nothing describes is global. */
uint32_t described_tracks_meet(struct described_tracks *tracks, uint64_t uuid, const struct trace_packet *packet);

/* Takes the names in a TrackDescriptor, in their turn. */
void described_tracks_take(struct described_tracks *tracks, const struct trace_packet *packet);

/* Gives it a `track`. One without a name takes that of its first event. */
void described_tracks_add_row(struct described_tracks *tracks, struct described_track *track, string_id event_name,
                              const struct trace_packet *packet);

/* The ThreadDescriptor in a TrackDescriptor. `plain.data` is NULL if it has none. */
struct task_descriptor track_descriptor_thread(struct str descriptor);

/* Categories are shown with commas between them. */
static inline void add_to_list(byte_buffer *list, struct str item)
{
    vector_reserve(list, item.size + 1);
    if (list->count)
        list->items[list->count++] = ',';
    memcpy(list->items + list->count, item.data, item.size);
    list->count += item.size;
}
