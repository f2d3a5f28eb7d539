#include "model/seams.h"

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct seam *)a)->from, ((const struct seam *)b)->from);
}

void seams_find(seam_list *seams, const struct store *store, const uint32_t *files, size_t count)
{
    /* The list first holds the files' own stretches. */
    const struct table *table = &store->tables[TABLE_TRACE_FILE];
    for (size_t i = 0; i < count; i++)
        vector_push(seams,
                    {table_get(table, FILE_KERNEL_START_TS, files[i]), table_get(table, FILE_KERNEL_END_TS, files[i])});
    vector_sort(seams, compare_starts);
    seams->count = 0;
    int64_t reach = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        struct seam file = seams->items[i];
        if (i > 0 && file.from > reach)
            seams->items[seams->count++] = (struct seam){reach, file.from};
        reach = max_i64(reach, file.to);
    }
}

size_t seams_before(const seam_list *seams, int64_t ts)
{
    size_t low = 0, high = seams->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (seams->items[middle].to <= ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
