/* The warnings that a trace's `stats` give, in the same words wherever they are shown. */
#pragma once

#include "store/store.h"

/* The problem and the advice, to be freed. NULL if the row has nothing to warn of. */
static inline char *warning_of_stat(struct store *store, uint32_t row)
{
    const struct table *stats = store_table(store, TABLE_STATS);
    struct str message = store_text(store, table_get(stats, STATS_MESSAGE, row));
    struct str advice = store_text(store, table_get(stats, STATS_ADVICE, row));
    if (message.size == 0 || table_get(stats, STATS_SEVERITY, row) == store_intern(store, "info"))
        return NULL;
    return memory_format("%s.%s%s", message.data, advice.size ? " " : "", advice.data);
}
