/*
 * The tree of groups and rows that the page lists. Groups and rows are added in any order, each with a rank among its
 * siblings; outline_arrange() then sorts and labels them.
 */
#pragma once

#include "timeline/cells.h"
#include "timeline/census.h"

#define NO_ROW MAP_MISSING

enum {
    ROOT_GROUP = 0,
    RANK_PARTS = 4,
    FEW = 8, /* so many rows are listed as they are; more would crowd out the rest */
};

/* Compared part by part, and then by name. */
struct rank {
    int64_t parts[RANK_PARTS];
};

/* The first part of a rank, for the groups of a machine. */
enum section {
    SECTION_GPUS,
    SECTION_DISPLAYS,
    SECTION_CPUS,
    SECTION_RENDERING, /* processes with jobs or frames */
    SECTION_TRACED,    /* those with slices */
    SECTION_QUIET,
    SECTION_OTHER,
};

struct outline_group {
    const char *uri, *name, *note, *kind;
    uint32_t parent;
    struct rank rank;
    bool collapsed;
    bool only_if_crowded; /* With FEW members or fewer, they go to its parent. */

    uint32_t first_row, row_count, first_child, child_count; /* in `row_order` and `group_order` */
};

/* How a row is listed. */
struct outline_entry {
    const char *name, *note, *description, *unit;
    uint32_t group;
    struct rank rank;
    uint32_t depth; /* 0 is taken for 1 */
    uint32_t cpu_plus_1;
    uint32_t file_plus_1;
};

struct uri_of_row {
    const char *uri;
    uint32_t row;
};

struct outline {
    struct timeline *timeline;
    struct store *store;
    struct census census;
    struct arena texts;

    VECTOR(struct outline_group) groups;
    VECTOR(struct outline_entry) entries; /* by row; those of the overview come last */
    uint32_t listed_rows;
    VECTOR(uint32_t) row_order, group_order;

    struct map group_by_uri, row_by_uri, row_by_subject, row_by_lane_name;
    VECTOR(struct uri_of_row) uris; /* what `row_by_uri` points into */
    uint32_t *track_rows;           /* by track: the row that shows it, or NO_ROW */
    uint32_t *track_depths;         /* by track: the depth in that row at which its slices begin */
    uint32_t *thread_rows;          /* by utid: the row for its arrows, or NO_ROW */
    uint32_t *process_groups;       /* by upid; ROOT_GROUP until it has one */
    uint32_t *frame_series;         /* by frame */
    struct map series_by_key;
};

/* Fills `timeline->rows`, and sets `timeline->outline`, which must be freed even if this raises. */
void outline_build(struct timeline *timeline);
void outline_free(struct outline *outline);

/* NULL for NO_ROW. */
static inline const struct timeline_row *timeline_row_at(const struct timeline *timeline, uint32_t row)
{
    return row == NO_ROW ? NULL : &timeline->rows.items[row];
}

const struct timeline_row *outline_vblank_row(const struct outline *outline, uint32_t machine, uint32_t crtc);

static inline struct outline_group *outline_child(const struct outline *outline, const struct outline_group *group,
                                                  uint32_t index)
{
    return &outline->groups.items[outline->group_order.items[group->first_child + index]];
}

/* Kineto calls its threads "thread 4711 (python)", which needs no number beside it. */
bool name_tells_number(const char *name, int64_t number);

/* The rest is for the files that build it. */

/* Lives as long as the outline. */
PRINTF_LIKE(2) const char *outline_text(struct outline *outline, const char *format, ...);

/* Adds the group, unless one has its uri. The uri is copied. */
uint32_t outline_group(struct outline *outline, struct outline_group group);

/* The same, with a uri made of its parent's and `key`. */
uint32_t outline_subgroup(struct outline *outline, const char *key, struct outline_group group);

/* The root, unless there are several machines. */
uint32_t outline_machine_group(struct outline *outline, uint32_t machine);

uint32_t outline_displays_group(struct outline *outline, uint32_t machine);

/* That of the process, or else of the thread. The root if both are NULL. */
uint32_t outline_owner_group(struct outline *outline, int64_t upid, int64_t utid);

uint32_t outline_add_row(struct outline *outline, struct timeline_row row, struct outline_entry entry);

/* Adds the row of a track. What `entry` leaves out is taken from the track. */
uint32_t outline_add_track(struct outline *outline, uint32_t track, struct outline_entry entry);

/* Makes a track's uri lead to a row that already shows all that it holds. */
void outline_fold_track(struct outline *outline, uint32_t track, uint32_t row);

/* Whether the track has data, and no row yet. */
static inline bool outline_lacks(const struct outline *outline, uint32_t track)
{
    return outline->census.tracks[track].items && outline->track_rows[track] == NO_ROW;
}

/* In this order; each takes the tracks that are its own. */
void outline_add_gpus(struct outline *outline);
void outline_add_processes(struct outline *outline);
void outline_add_frames(struct outline *outline);
void outline_add_system(struct outline *outline);

void outline_arrange(struct outline *outline);
