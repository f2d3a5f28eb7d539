/* _interval_intersect! takes two lists, which no written macro can. An ordinary one is made for each pair of lengths.
 */
#pragma once

#include "sql/session.h"

#define INTERSECT_MACRO "_interval_intersect"

/* Defines the macro `name`, which takes the tables and then the partition's columns. */
bool intersect_macro_define(struct sql_session *session, const char *name, int tables, int columns,
                            struct error *error);
