/* The machines of a trace, each with every model running on it. */
#pragma once

#include "model/machine.h"

struct machine_models {
    struct machine *machine;
    struct gpus *gpus;
    VECTOR(void *) states;
};

/* All zeros is none. */
struct models {
    struct machine_commons *commons;
    VECTOR(struct machine_models) machines; /* by id */
};

/* `count` is at least 1. */
void models_start(struct models *models, struct store *store, struct event_catalog *catalog, uint32_t count);

/* Fills the tables that had to wait for the last event. The rows of trace_file and cpu must be complete. */
void models_finish(struct models *models);

/* Leaves all zeros. */
void models_free(struct models *models);
