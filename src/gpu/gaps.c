#include "gpu/gaps.h"

void gaps_add(struct gaps *gaps, int64_t from, int64_t to)
{
    vector_push(&gaps->list, (struct gap){from, to});
}

static int compare_gaps(const void *a, const void *b)
{
    return COMPARE(((const struct gap *)a)->from, ((const struct gap *)b)->from);
}

void gaps_settle(struct gaps *gaps)
{
    vector_sort(&gaps->list, compare_gaps);
    size_t kept = 0;
    vector_each(gap, &gaps->list) {
        struct gap *last = kept ? &gaps->list.items[kept - 1] : NULL;
        if (last && gap->from <= last->to)
            last->to = max_i64(last->to, gap->to);
        else
            gaps->list.items[kept++] = *gap;
    }
    gaps->list.count = kept;
}

size_t gaps_first_after(const struct gaps *gaps, int64_t from)
{
    size_t low = 0, high = gaps->list.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (gaps->list.items[middle].to > from)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool gaps_between(const struct gaps *gaps, int64_t from, int64_t to)
{
    size_t first = gaps_first_after(gaps, from);
    return first < gaps->list.count && gaps->list.items[first].from < to;
}
