/*
 * What _interval_intersect! expands to: an aggregate that packs the intervals of several tables into a blob, and a
 * table function that gives each stretch that one interval of every table shares. Unlike a span join's, they may
 * overlap.
 */
#pragma once

#include "sql/session.h"

enum { MAX_INTERSECTED_TABLES = 15 };

bool interval_overlaps_register(struct sql_session *session);
