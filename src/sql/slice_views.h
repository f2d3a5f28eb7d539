/*
 * The packed tables behind the views that show slices with arguments as columns. As calls of extract_arg() those could
 * have no index, and a join on one would decode every pair of rows. Each column is filled when a query first names it.
 */
#pragma once

#include "sql/session.h"

/* A table's name is this and its view's. */
#define SLICE_VIEW_PREFIX "_packed_"

bool slice_views_register(struct sql_session *session);
