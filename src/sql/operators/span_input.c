#include "sql/operators/span_input.h"

#include <inttypes.h>

#include "base/sort.h"

static bool is_in_order(const span_list *list, size_t words)
{
    for (size_t at = words; at < list->count; at += words) {
        if (list->items[at] < list->items[at - words])
            return false;
    }
    return true;
}

static void sort_spans(span_list *list, size_t words)
{
    size_t count = list->count / words;
    int64_t *sorted = memory_resize(NULL, list->count, sizeof(*sorted));
    for (size_t i = 0; i < count; i++)
        sorted[i] = list->items[i * words];
    uint32_t *order = sort_indexes(sorted, count);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * words, list->items + order[i] * words, words * sizeof(*sorted));
    free(order);
    free(list->items);
    *list = (span_list){sorted, list->count, list->count};
}

static void swap_with_next(int64_t *span, size_t words)
{
    for (size_t i = 0; i < words; i++) {
        int64_t first = span[i];
        span[i] = span[words + i];
        span[words + i] = first;
    }
}

/* Says where the failure in `error` is. */
static bool fail_in(const struct span_side *side, const struct span_partition *partition, struct error *error)
{
    struct error place;
    if (!side->partition)
        error_set(&place, "in %s", side->table);
    else if (partition->value.type == SQLITE_TEXT)
        error_set(&place, "in %s, partition %s = '%.200s'", side->table, side->partition, partition->text.data);
    else
        error_set(&place, "in %s, partition %s = %" PRId64, side->table, side->partition, partition->value.cell);
    return error_prefix(error, place.message);
}

static bool put_in_order(span_list *list, size_t words, struct error *error)
{
    if (!is_in_order(list, words))
        sort_spans(list, words);
    for (size_t at = 0; at < list->count; at += words) {
        const struct span *span = (struct span *)(list->items + at);
        if (span->dur < -1)
            return error_set(error, "the span at ts %" PRId64 " has dur %" PRId64, span->ts, span->dur);
        const struct span *before = at ? (struct span *)(list->items + at - words) : NULL;
        if (!before || span->ts >= span_end(before))
            continue;
        if (span->ts != before->ts || !span_is_instant(span))
            return error_set(error, "the span at ts %" PRId64 " overlaps the one from %" PRId64 " to %" PRId64,
                             span->ts, before->ts, span_end(before));
        swap_with_next(list->items + at - words, words);
    }
    return true;
}

/* Spans that can be in no result are dropped, so they may overlap. */
static bool check_side(struct span_input *input, int side, struct error *error)
{
    const struct span_side *source = &input->join->sides[side];
    vector_each(partition, &input->partitions) {
        span_list *list = span_input_list(input, partition, side);
        if (!source->kept && span_input_list(input, partition, !side)->count == 0)
            list->count = 0;
        if (!put_in_order(list, input->sides[side].words, error))
            return fail_in(source, partition, error);
        if (!source->partition)
            break;
    }
    return true;
}

/* As SQLite would: numbers, and then text. */
static int compare_partitions(const void *left, const void *right)
{
    const struct span_partition *a = left, *b = right;
    if (a->value.type != b->value.type)
        return COMPARE(a->value.type, b->value.type);
    return a->value.type == SQLITE_INTEGER ? COMPARE(a->value.cell, b->value.cell) : str_compare(a->text, b->text);
}

bool span_input_read(struct span_input *input, uint64_t used, const char *const conditions[SIDES], struct error *error)
{
    input->strings = NEW(struct string_cache);
    input->strings->pool = string_pool_new();
    (void)vector_at(&input->cell_of, input->join->columns.count - 1);
    if (!span_is_partitioned(input->join))
        (void)vector_at(&input->partitions, 0);
    if (!span_input_read_side(input, LEFT, used, conditions[LEFT], error) ||
        !span_input_read_side(input, RIGHT, used, conditions[RIGHT], error))
        return false;
    map_free(&input->partition_of);
    vector_sort(&input->partitions, compare_partitions);
    return check_side(input, LEFT, error) && check_side(input, RIGHT, error);
}

void span_input_free(struct span_input *input)
{
    for (int side = 0; side < SIDES; side++) {
        vector_each(partition, &input->partitions)
            vector_free(&partition->spans[side]);
        vector_free(&input->sides[side].all);
    }
    vector_free(&input->partitions);
    vector_free(&input->cell_of);
    map_free(&input->partition_of);
    if (input->strings && input->strings->pool)
        string_pool_free(input->strings->pool);
    free(input->strings);
}
