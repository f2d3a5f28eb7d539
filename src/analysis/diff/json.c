/* The comparison as JSON. */
#include "analysis/diff/diff.h"
#include "analysis/json_writer.h"

static void write_side(struct json_writer *json, const char *key, const struct diff_side *side)
{
    json_object(json, key);
    json_array(json, "runs");
    vector_each(run, &side->runs) {
        json_record(json, NULL);
        json_text(json, "path", run->name);
        json_figure(json, "window_ns", run->ns);
        json_end(json);
    }
    json_end(json);
    json_array(json, "skipped");
    vector_each(skipped, &side->skipped) {
        json_record(json, NULL);
        json_text(json, "path", skipped->name);
        json_text(json, "reason", skipped->reason);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void write_item(struct json_writer *json, const struct diff_item *item)
{
    json_text(json, "kind", item_kind_names[item->kind]);
    json_text(json, "name", item->name);
    if (item->kind == ITEM_FRAMES) {
        json_text(json, "process", item->process);
        json_text(json, "source", item->source);
    }
    json_real(json, "share", item->share);
}

static void write_figure(struct json_writer *json, const struct diff *diff, const struct diff_figure *figure)
{
    static const char *const units[] = {"ns", "cycles", "jobs", "kHz", "Hz"};
    static const char *const verdicts[] = {"too few samples", "no clear change", "higher", "lower"};
    json_record(json, NULL);
    write_item(json, &diff->items.items[figure->item]);
    json_text(json, "figure", metrics[figure->metric].key);
    json_text(json, "unit", units[metrics[figure->metric].unit]);
    json_real(json, "before", figure->sides[SIDE_BEFORE].mean);
    json_real(json, "after", figure->sides[SIDE_AFTER].mean);
    json_figure(json, "before_samples", figure->sides[SIDE_BEFORE].samples);
    json_figure(json, "after_samples", figure->sides[SIDE_AFTER].samples);
    json_real(json, "change_percent", 100 * figure->change);
    json_real(json, "low_percent", 100 * figure->low);
    json_real(json, "high_percent", 100 * figure->high);
    json_text(json, "verdict", verdicts[figure->verdict]);
    json_text(json, "cause", figure->cause);
    json_bool(json, "main", figure->is_main);
    json_real(json, "at_least_percent", 100 * figure->at_least);
    json_bool(json, "fails", figure->fails);
    json_end(json);
}

static void write_unmatched(struct json_writer *json, const char *key, const struct diff_item *const *items,
                            size_t count)
{
    json_array(json, key);
    for (size_t i = 0; i < count; i++) {
        json_record(json, NULL);
        write_item(json, items[i]);
        json_figure(json, "count", items[i]->sides[SIDE_BEFORE].count + items[i]->sides[SIDE_AFTER].count);
        json_end(json);
    }
    json_end(json);
}

void diff_write_json(const struct diff *diff, FILE *out)
{
    static const char *const outcomes[] = {"passed", "regressed", "undecided"};
    struct json_writer json = {.out = out};
    json_object(&json, NULL);
    write_side(&json, "before", &diff->sides[SIDE_BEFORE]);
    write_side(&json, "after", &diff->sides[SIDE_AFTER]);
    if (isnan(diff->request.fail_above)) {
        json_text(&json, "guard", NULL);
    } else {
        json_record(&json, "guard");
        json_real(&json, "fail_above_percent", 100 * diff->request.fail_above);
        json_text(&json, "outcome", outcomes[diff->outcome]);
        json_figure(&json, "guarded", (int64_t)diff->guarded_count);
        json_figure(&json, "failed", (int64_t)diff->failed_count);
        json_end(&json);
    }
    json_array(&json, "changes");
    vector_each(figure, &diff->ranked)
        write_figure(&json, diff, *figure);
    json_end(&json);
    write_unmatched(&json, "appeared", diff->appeared.items, diff->appeared.count);
    write_unmatched(&json, "vanished", diff->vanished.items, diff->vanished.count);
    json_end(&json);
}
