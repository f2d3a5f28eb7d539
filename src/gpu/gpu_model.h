/* The model of a machine's GPUs, with every driver. */
#pragma once

#include "model/machine.h"

extern const struct model_type gpu_model;
