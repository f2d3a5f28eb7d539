/* Linked after the library, so that the program builds while src/timeline lacks some of its functions. */
#include "base/error.h"

#define ABSENT(name)                                                                                                   \
    void name(void);                                                                                                   \
    __attribute__((weak)) void name(void)                                                                              \
    {                                                                                                                  \
        error_raise("this build lacks " #name);                                                                        \
    }

ABSENT(item_table_from_name)
ABSENT(timeline_write_match)
ABSENT(timeline_write_details)
ABSENT(timeline_warm)
ABSENT(timeline_write_outline)
ABSENT(timeline_write_tile)
ABSENT(timeline_new)
ABSENT(timeline_free)
ABSENT(timeline_add_query_track)
