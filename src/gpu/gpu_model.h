/* The model of a machine's GPUs, with every driver. */
#pragma once

#include "model/machine.h"

extern const struct model_type gpu_model;

struct gpus;

/* Once every machine's model has finished: puts the rows of all in order. `count` is at least 1. */
void gpu_tables_finish(struct gpus *const *all, size_t count);
