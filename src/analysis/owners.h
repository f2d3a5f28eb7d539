/* Whom time is charged to: a process, or a thread whose process the trace never names. */
#pragma once

#include "analysis/figure.h"
#include "store/store.h"

/* An owner's number is its upid, or for a thread the number of processes plus its utid. */
#define NO_OWNER UINT32_MAX

struct owners {
    const struct store *store;
    const struct table *processes, *threads;
    uint32_t count;
    bool *selected; /* by owner; NULL selects all, NO_OWNER too */
};

struct owner_label {
    uint32_t owner;
    bool is_thread;
    int64_t pid;      /* a thread's tid */
    const char *name; /* or NULL */
    int64_t machine;  /* UNKNOWN for NO_OWNER */
};

void owners_init(struct owners *owners, struct store *store);
void owners_free(struct owners *owners);

/*
 * Selects those with this pid or name, the latter with or without its folders, on any machine or, as in
 * "2100@left", on one. Returns whether there are any.
 */
bool owners_select(struct owners *owners, const char *name_or_pid);

static inline bool owners_include(const struct owners *owners, uint32_t owner)
{
    return !owners->selected || (owner != NO_OWNER && owners->selected[owner]);
}

/* Either cell may be NULL. The idle thread has no owner. */
uint32_t owners_find(const struct owners *owners, int64_t upid, int64_t utid);

uint32_t job_owner(const struct owners *owners, int64_t job);
struct owner_label owners_label(const struct owners *owners, uint32_t owner);
