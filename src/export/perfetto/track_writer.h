/* What the files that write tracks share. */
#pragma once

#include "base/map.h"
#include "export/cut.h"
#include "export/perfetto/tracks.h"
#include "format/proto/own_track_tags.h"
#include "import/perfetto/track_event_tags.h"
#include "store/args.h"

#define NO_GROUP UINT32_MAX

struct written_track {
    uint64_t uuid, parent_uuid; /* `uuid` is 0 if the cut drops the track */
    string_id shown_name;
    uint32_t machine;
    int64_t engine; /* whose jobs it shows, or CELL_NULL */

    /* Of a counter: the tag of the message of Perfetto's own that holds its values, or 0 for track events. */
    uint32_t native_tag;
    uint32_t native_owner; /* the number of its CPU or GPU */
    uint32_t first_group;  /* a row of gpu_counter_group, or NO_GROUP */
};

/* One machine's. */
struct track_sequence {
    uint32_t id;
    VECTOR(uint16_t) interned_as; /* by text, a bit for each way that it has been interned */
};

struct track_writer {
    struct perfetto_export *export;
    struct store *store;
    const struct slice_additions *additions;
    struct written_track *tracks; /* by id */
    uint32_t *next_group;         /* by row of gpu_counter_group, the next of the same track */
    struct map groups;            /* the uuids of the headings that tracks stand under */
    struct map taken;             /* the threads whose own track is in use, by uuid */

    /* The packet being made. Its texts are numbered by a pool of the export's own, so that every run agrees. */
    uint32_t machine;
    struct proto_writer event, interned;
    bool has_ids;
    VECTOR(struct track_sequence) sequences;
    struct string_cache texts;
    VECTOR(string_id) text_by_store_id;
    struct arg_reader args;

    /* Of track_slices.c and track_counters.c, to be freed. */
    struct slice_writer *slices;
    struct counter_writer *counters;
};

static inline int64_t track_cell(const struct track_writer *self, unsigned column, uint32_t track)
{
    return table_get(&self->store->tables[TABLE_TRACK], column, track);
}

/* Leaves out a cell that is NULL. */
static inline void put_int_cell(struct proto_writer *to, uint32_t number, int64_t cell)
{
    if (cell != CELL_NULL)
        proto_put_int(to, WIRE_INT(number), cell);
}

static inline void put_text_cell(const struct track_writer *self, struct proto_writer *to, uint32_t tag, int64_t cell)
{
    if (cell_string(cell) != STRING_NONE)
        proto_put_bytes(to, tag, store_text(self->store, cell));
}

/*
 * track_packets.c. A packet is made in three steps: start it, which empties `event`; fill `event`, which interns what
 * it needs; then open it, write its own fields, and close it, which adds `event` under the tag, unless that is 0.
 */
void track_packet_start(struct track_writer *self, uint32_t machine);
size_t track_packet_open(struct track_writer *self, int64_t ts);
void track_packet_close(struct track_writer *self, size_t opened, uint32_t tag);

/* These add to `event`. A cell may be NULL. */
void put_event_head(struct track_writer *self, unsigned type, uint64_t uuid);
void put_event_names(struct track_writer *self, int64_t name, int64_t category);
void put_annotation(struct track_writer *self, uint32_t tag, enum name_class key_class, const struct arg *arg);
void put_args(struct track_writer *self, uint32_t tag, int64_t arg_set);

/* Writes `event` as a track event that is for Perfetto alone. */
void write_shown_event(struct track_writer *self, int64_t ts);

/* track_descriptors.c */
void write_track_descriptors(struct track_writer *self);

/* Describes a further track for slices that overlap those of this one, and returns its uuid. */
uint64_t write_lane_descriptor(struct track_writer *self, uint32_t track);

/* track_counters.c. Sets each track's `native_tag` before the descriptors are written. */
void choose_native_counters(struct track_writer *self);
void write_counters(struct track_writer *self);
void counter_writer_free(struct counter_writer *counters);

/* track_slices.c */
void write_slices_and_flows(struct track_writer *self);
void write_states(struct track_writer *self);
void slice_writer_free(struct slice_writer *slices);
