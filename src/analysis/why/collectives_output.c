/* Collectives across ranks, as text and as JSON. */
#include <inttypes.h>

#include "analysis/why/collectives.h"

enum { MAX_ROWS = 5 };

static int64_t rank_of(const struct collectives *all, const struct arrival *arrival)
{
    return all->ranks.items[arrival->rank].number;
}

static bool is_partial(const struct collectives *all, const struct collective *collective)
{
    return collective->rank_count < all->arrivals.items[collective->last].expected;
}

static void write_presence(const struct collectives *all, struct page *page)
{
    if (all->world_size == UNKNOWN)
        page_write(page, STYLE_STRONG, "%zu ranks", all->ranks.count);
    else
        page_write(page, STYLE_STRONG, "%zu of %" PRId64 " ranks", all->ranks.count, all->world_size);
    page_write(page, STYLE_PLAIN, all->ranks.count == 1 ? " is present." : " are present.");
    if (all->ranks.count == 1)
        page_write(page, STYLE_PLAIN, " Give the others' traces too, to see who arrives last at each collective.");
    else if (all->arrivals.count == 0)
        page_write(page, STYLE_PLAIN, " They ran no collectives.");
}

static void write_matching(const struct collectives *all, struct page *page)
{
    size_t by_sequence = 0, by_duration = 0, partial = 0, count = all->matches.count;
    vector_each(collective, &all->matches) {
        by_sequence += collective->by_sequence;
        by_duration += collective->by_duration;
        partial += is_partial(all, collective);
    }
    const char *method = by_sequence ? "sequence id or end time" : "end time";
    page_write(page, STYLE_PLAIN, " %s collective%s matched by %s.", show_count((int64_t)count).text,
               count == 1 ? " was" : "s were", by_sequence == count ? "sequence id" : method);
    const struct rank *worst = all->ranks.items;
    vector_each(rank, &all->ranks)
        worst = rank->late_ns > worst->late_ns ? rank : worst;
    if (worst->late_ns > 0) {
        page_write(page, STYLE_STRONG, " Rank %" PRId64 " arrived last", worst->number);
        page_write(page, STYLE_PLAIN, " at %s of them, by %s in all.", show_count(worst->last_count).text,
                   show_duration(worst->late_ns).text);
    }
    if ((int64_t)all->ranks.count < all->world_size)
        page_write(page, STYLE_PLAIN, " An absent rank may have been later still.");
    if (partial)
        page_write(page, STYLE_PLAIN, " Some rank's kernel is missing from %zu.", partial);
    if (by_duration)
        page_write(page, STYLE_PLAIN, " For %zu the ranks' ends disagree, so lateness comes from the kernels' lengths.",
                   by_duration);
}

static void write_leftovers(const struct collectives *all, struct page *page)
{
    size_t outside = 0, untied = 0, count = all->unmatched.count;
    vector_each(index, &all->unmatched)
        outside += all->arrivals.items[*index].is_outside;
    vector_each(rank, &all->ranks)
        untied += !rank->is_tied;
    if (count)
        page_write(page, STYLE_PLAIN, " %s kernel%s no match on another rank", show_count((int64_t)count).text,
                   count == 1 ? " has" : "s have");
    if (outside)
        page_write(page, STYLE_PLAIN, ", %zu of them outside the time that the others recorded", outside);
    if (count)
        page_write(page, STYLE_PLAIN, ".");
    if (all->without_peers)
        page_write(page, STYLE_PLAIN, " %s ran in groups whose other ranks are absent.",
                   show_count(all->without_peers).text);
    if (count && untied)
        page_write(page, STYLE_WARNING,
                   " Nothing ties the ranks' clocks, so end times cannot be compared; --offset "
                   "ties them.");
}

static void write_latest(const struct collectives *all, const struct store *store, struct page *page)
{
    static const struct grid_column columns[] = {{"latest arrivals"},      {"rank"}, {"late by"}, {"job"}, {"seq"},
                                                 {"collective", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < page_rows(page, min_u64(all->matches.count, MAX_ROWS)); i++) {
        const struct arrival *last = &all->arrivals.items[all->matches.items[i].last];
        grid_figure(&grid, show_timestamp(last->start));
        grid_text(&grid, STYLE_PLAIN, "%" PRId64, rank_of(all, last));
        grid_figure(&grid, show_duration(all->matches.items[i].late_ns));
        grid_text(&grid, STYLE_PLAIN, "%" PRIu32, last->job);
        grid_figure(&grid, show_count(last->sequence));
        grid_text(&grid, STYLE_PLAIN, "%s", store_text(store, last->name).data);
    }
    page_end_line(page);
    page_grid(page, &grid);
}

static void write_unmatched(const struct collectives *all, const struct store *store, struct page *page)
{
    static const struct grid_column columns[] = {{"unmatched"}, {"rank"}, {"length"},
                                                 {"job"},       {"seq"},  {"collective", GRID_NAME}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < page_rows(page, min_u64(all->unmatched.count, MAX_ROWS)); i++) {
        const struct arrival *arrival = &all->arrivals.items[all->unmatched.items[i]];
        grid_figure(&grid, show_timestamp(arrival->start));
        grid_text(&grid, STYLE_PLAIN, "%" PRId64, rank_of(all, arrival));
        grid_figure(&grid, show_duration(time_between(arrival->start, arrival->end)));
        grid_text(&grid, STYLE_PLAIN, "%" PRIu32, arrival->job);
        grid_figure(&grid, show_count(arrival->sequence));
        grid_text(&grid, STYLE_PLAIN, "%s", store_text(store, arrival->name).data);
    }
    page_end_line(page);
    page_grid(page, &grid);
}

void collectives_write_text(const struct collectives *all, const struct store *store, struct page *page)
{
    write_presence(all, page);
    if (all->matches.count)
        write_matching(all, page);
    if (all->ranks.count > 1)
        write_leftovers(all, page);
    page_end_line(page);
    if (all->matches.count)
        write_latest(all, store, page);
    if (all->unmatched.count && !page->is_terse)
        write_unmatched(all, store, page);
}

static void put_rank(const struct rank *rank, struct json_writer *json)
{
    json_record(json, NULL);
    json_figure(json, "rank", rank->number);
    json_figure(json, "machine_id", rank->machine);
    json_bool(json, "clock_tied", rank->is_tied);
    json_figure(json, "collectives", rank->collectives);
    json_figure(json, "unmatched", rank->unmatched);
    json_figure(json, "arrived_last", rank->last_count);
    json_figure(json, "late_ns", rank->late_ns);
    json_end(json);
}

static void put_match(const struct collectives *all, const struct collective *collective, const struct store *store,
                      struct json_writer *json)
{
    const struct arrival *first = &all->arrivals.items[collective->first];
    const struct arrival *last = &all->arrivals.items[collective->last];
    json_record(json, NULL);
    json_text(json, "name", store_text(store, last->name).data);
    json_figure(json, "sequence", last->sequence);
    json_text(json, "matched_by", collective->by_sequence ? "sequence" : "end_time");
    json_figure(json, "ranks", collective->rank_count);
    json_figure(json, "expected_ranks", last->expected);
    json_figure(json, "first_rank", rank_of(all, first));
    json_figure(json, "first_job_id", first->job);
    json_figure(json, "last_rank", rank_of(all, last));
    json_figure(json, "last_job_id", last->job);
    json_figure(json, "last_ts", last->start);
    json_figure(json, "late_ns", collective->late_ns);
    json_text(json, "late_from", collective->by_duration ? "durations" : "starts");
    json_end(json);
}

static void put_unmatched(const struct collectives *all, const struct arrival *arrival, const struct store *store,
                          struct json_writer *json)
{
    json_record(json, NULL);
    json_text(json, "name", store_text(store, arrival->name).data);
    json_figure(json, "sequence", arrival->sequence);
    json_figure(json, "rank", rank_of(all, arrival));
    json_figure(json, "job_id", arrival->job);
    json_figure(json, "ts", arrival->start);
    json_figure(json, "dur", time_between(arrival->start, arrival->end));
    json_bool(json, "outside_other_traces", arrival->is_outside);
    json_end(json);
}

void collectives_write_json(const struct collectives *all, const struct store *store, struct json_writer *json)
{
    if (!collectives_apply(all)) {
        json_text(json, "collectives", NULL);
        return;
    }
    json_object(json, "collectives");
    json_figure(json, "ranks_present", (int64_t)all->ranks.count);
    json_figure(json, "world_size", all->world_size);
    json_figure(json, "without_peers", all->without_peers);
    json_array(json, "ranks");
    vector_each(rank, &all->ranks)
        put_rank(rank, json);
    json_end(json);
    json_array(json, "matched");
    vector_each(collective, &all->matches)
        put_match(all, collective, store, json);
    json_end(json);
    json_array(json, "unmatched");
    vector_each(index, &all->unmatched)
        put_unmatched(all, &all->arrivals.items[*index], store, json);
    json_end(json);
    json_end(json);
}
