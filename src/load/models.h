/* A machine with every model running on it. */
#pragma once

#include "model/machine.h"

/* All zeros is none. */
struct models {
    struct machine *machine;
    struct gpus *gpus;
    VECTOR(void *) states;
};

void models_start(struct models *models, struct store *store, struct event_catalog *catalog);

/* Fills the tables that had to wait for the last event. The rows of trace_file must be complete. */
void models_finish(struct models *models);

/* Leaves all zeros. */
void models_free(struct models *models);
