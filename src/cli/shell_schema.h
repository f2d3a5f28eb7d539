/* What the shell tells of the tables, built-in and the user's own: .tables, .schema and names to complete. */
#pragma once

#include "command.h"
#include "completion.h"

/* Those with `part` in their names. */
enum status schema_print_tables(struct fenceline_session *session, const char *part);

/* Of every table, if `table` is empty. */
enum status schema_print_columns(struct fenceline_session *session, const char *table);

void schema_offer_names(struct fenceline_session *session, bool with_columns, struct completion *completion);
