#include "analysis/why/host_summary.h"

enum { FAN_OUT = 8 };

static size_t node_count(const struct summary_level *level)
{
    return level->node_ends.count ? level->node_ends.count : level->shares.count;
}

/* Where a node's shares begin. `node` may be one past the last. */
static size_t node_start(const struct summary_level *level, size_t node)
{
    return node && level->node_ends.count ? level->node_ends.items[node - 1] : node;
}

static void list_activities(struct summary_level *level, const struct hosts *hosts, const struct host_thread *thread)
{
    struct host_activity last = {0};
    for (int64_t ts = INT64_MIN, end; ts < INT64_MAX; ts = end) {
        end = INT64_MAX;
        struct host_activity now = hosts_activity_at(hosts, thread, ts, &end);
        if (level->shares.count == 0 || now.is_sync != last.is_sync || now.slice != last.slice || now.job != last.job)
            vector_push(&level->shares, {ts, .longest_slice = now.slice, .is_sync = now.is_sync});
        struct host_share *share = vector_last(&level->shares);
        share->ns = share->longest_ns = time_between(share->longest_ts, end);
        last = now;
    }
}

static void add_node(struct summary_level *level, const struct hosts *hosts, const struct host_share *parts,
                     size_t count)
{
    size_t first = level->shares.count;
    struct map index_of = {0};
    for (const struct host_share *part = parts; part < parts + count; part++) {
        uint64_t name = (uint64_t)hosts_slice_name(hosts, part->longest_slice);
        uint32_t index = map_get(&index_of, name, part->is_sync);
        if (index == MAP_MISSING) {
            map_put(&index_of, name, part->is_sync, (uint32_t)(level->shares.count - first));
            vector_push(&level->shares, *part);
            continue;
        }
        struct host_share *share = &level->shares.items[first + index];
        int64_t ns = time_after(share->ns, part->ns);
        if (part->longest_ns > share->longest_ns)
            *share = *part;
        share->ns = ns;
    }
    map_free(&index_of);
    vector_sort_items_by_first(level->shares.items + first, level->shares.count - first, sizeof(struct host_share));
    vector_push(&level->node_ends, level->shares.count);
}

void host_summary_build(struct host_summary *summary, const struct hosts *hosts, const struct host_thread *thread)
{
    list_activities(vector_at(&summary->levels, 0), hosts, thread);
    for (size_t depth = 1; node_count(vector_last(&summary->levels)) >= FAN_OUT; depth++) {
        struct summary_level *level = vector_at(&summary->levels, depth);
        const struct summary_level *below = level - 1;
        for (size_t node = 0; node + FAN_OUT <= node_count(below); node += FAN_OUT) {
            size_t first = node_start(below, node);
            add_node(level, hosts, below->shares.items + first, node_start(below, node + FAN_OUT) - first);
        }
    }
}

void host_summary_free(struct host_summary *summary)
{
    vector_each(level, &summary->levels) {
        vector_free(&level->shares);
        vector_free(&level->node_ends);
    }
    vector_free(&summary->levels);
}

int64_t host_summary_visit(const struct host_summary *summary, int64_t start, int64_t limit, share_visitor *visit,
                           void *context)
{
    assert(start < limit);
    const struct summary_level *activities = summary->levels.items;
    size_t at = vector_count_up_to(&activities->shares, start) - 1;
    size_t end = vector_count_up_to(&activities->shares, limit - 1) - 1;
    if (activities->shares.items[at].longest_ts != start)
        return start;
    while (at < end) {
        const struct summary_level *level = activities;
        size_t width = 1;
        for (; at % (width * FAN_OUT) == 0 && at + width * FAN_OUT <= end; width *= FAN_OUT)
            level++;
        for (size_t i = node_start(level, at / width); i < node_start(level, at / width + 1); i++)
            visit(context, &level->shares.items[i]);
        at += width;
    }
    return activities->shares.items[end].longest_ts;
}
