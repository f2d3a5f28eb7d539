/* Derives `sched_cycles`: the span join of `sched` with each CPU's frequency, in the order of time. */
#pragma once

#include "store/store.h"

table_deriver sched_cycles_derive;
