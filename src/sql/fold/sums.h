/* count(), sum(), total() and avg(). They give what SQLite's own give, but a scan can add many rows to them at once. */
#pragma once

#include "sql/fold/values.h"

/* Turns folding on, unless this SQLite adds in another way. */
bool sums_register(struct sql_session *session);

/* What one of these functions added a row to, `age` calls ago. The last has age 1. */
static inline struct sum *sums_recent(const struct folding *folding, size_t age)
{
    return folding->recent_sums[(folding->step_count - age) % RECENT_SUMS];
}

/* With no `values`, as count(*) does. */
void sum_count(struct sum *sum, const struct values *values, const uint16_t *rows, size_t count);

/* The values are numbers. */
void sum_add(struct sum *sum, const struct values *values, const uint16_t *rows, size_t count);
