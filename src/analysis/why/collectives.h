/* Matches the collectives of a distributed job across its ranks, and finds which rank arrived last. */
#pragma once

#include "analysis/json_writer.h"
#include "analysis/owners.h"
#include "analysis/page.h"
#include "analysis/window.h"

/* One rank's kernel for a collective. */
struct arrival {
    uint32_t job, rank; /* `rank` is an index in `ranks` */
    int64_t start, end;
    string_id name;
    int64_t group;     /* a hash of its process group's name and ranks */
    int64_t sequence;  /* or UNKNOWN */
    uint32_t match;    /* only while matching: an index in `matches`, or NO_MATCH */
    bool is_selected;  /* in the window, and the chosen process's */
    uint32_t expected; /* how many of the ranks that are present should have it, its own included */
    bool is_outside;   /* it ran before or after all that the other ranks recorded */
};

#define NO_MATCH UINT32_MAX

struct collective {
    uint32_t first, last; /* indexes in `arrivals` */
    uint32_t rank_count;
    bool is_selected;
    int64_t late_ns; /* from the first arrival to the last */
    bool by_sequence;
    bool by_duration; /* the clocks disagree, so the ends were taken to coincide */
};

struct rank {
    int64_t number, machine;
    bool is_tied;       /* its clock, to the trace's */
    int64_t start, end; /* of its record */
    int64_t collectives, unmatched;
    int64_t last_count, late_ns; /* where it arrived last */
};

/* All zeros is empty. */
struct collectives {
    int64_t world_size;    /* or UNKNOWN */
    int64_t without_peers; /* kernels whose group has no other rank that is present */
    VECTOR(struct rank) ranks;
    VECTOR(struct arrival) arrivals;
    VECTOR(struct collective) matches; /* the latest arrival first */
    VECTOR(uint32_t) unmatched;        /* indexes in `arrivals`, in the order of time */
};

void collectives_match(struct collectives *all, struct store *store, const struct window *window,
                       const struct owners *owners);
void collectives_free(struct collectives *all);

/* Whether the trace is of a job with several ranks. */
static inline bool collectives_apply(const struct collectives *all)
{
    return all->ranks.count > 1 || (all->ranks.count == 1 && all->world_size > 1);
}

void collectives_write_text(const struct collectives *all, const struct store *store, struct page *page);
void collectives_write_json(const struct collectives *all, const struct store *store, struct json_writer *json);
