/* Follows DRM clients. Descriptors that were duplicated, inherited or passed on share one client, which counts once. */
#pragma once

#include "record/counters/holders.h"
#include "record/counters/usage.h"

struct descriptor {
    struct holder holder;
    int64_t client_id; /* FDINFO_ABSENT until it has been read */
    int file;          /* its fdinfo, open only while the client is read through it */
    bool is_broker;    /* the process keeps it on another's behalf */
    bool is_gone;
};

struct client {
    uint32_t gpu;
    int64_t id, counted_ts;
    struct client_usage usage;
};

struct clients {
    struct holders holders;
    VECTOR(struct descriptor) descriptors; /* whoever has the best claim to a client comes first */
    struct map known_descriptors;          /* to whether a search has found it since it was read */
    VECTOR(struct client) all;
    struct map client_by_id;
    struct usage_books books;
};

void clients_open(struct clients *clients, struct devices *devices);

/* Looks for new clients. It may take a while, so it belongs between rounds, not within one. */
void clients_search(struct clients *clients, int64_t ts);
void clients_sample(struct clients *clients, const struct round *round);
void clients_close(struct clients *clients);
