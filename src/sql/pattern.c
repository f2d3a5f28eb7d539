#include "sql/pattern.h"

#include <sqlite3.h>

#include "store/cell.h"

enum { REMEMBERED = 256 };

void pattern_match(const char *pattern, bool is_glob, const struct string_pool *strings, int64_t *keys, size_t count)
{
    string_id tried[REMEMBERED] = {0};
    bool matches[REMEMBERED] = {0};
    for (size_t i = 0; i < count; i++) {
        if (keys[i] == CELL_NULL)
            continue;
        string_id id = (string_id)keys[i];
        if (unlikely(tried[id % REMEMBERED] != id)) {
            const char *text = string_pool_get(strings, id).data;
            tried[id % REMEMBERED] = id;
            matches[id % REMEMBERED] = !(is_glob ? sqlite3_strglob(pattern, text) : sqlite3_strlike(pattern, text, 0));
        }
        keys[i] = matches[id % REMEMBERED];
    }
}
