/* Decides which files are from one machine, from what they and the user say. The order of the files plays no part. */
#pragma once

#include "load/source.h"

/* What tells one machine from another. */
struct machine_identity {
    struct str label;         /* the user's name for it, or empty */
    struct str host;          /* or empty */
    int64_t rank, world_size; /* or CELL_NULL */
    uint32_t raw_id;          /* Perfetto's number for a guest, or 0 */
};

/* By machine id. */
typedef VECTOR(struct machine_identity) machine_plan;

/*
 * Fills the plan with at least one machine, and sets each source's machine_id and machine_is_ambiguous. Returns
 * whether any source's machine_id changed.
 */
bool machine_plan_make(machine_plan *plan, const source_list *sources);

/* For machine.name; to be freed. Empty if nothing names it. */
char *machine_identity_name(const struct machine_identity *identity);
