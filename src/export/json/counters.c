/* Counters. The format knows one by its process and name, so the name says the rest. */
#include "analysis/scan.h"
#include "export/json/writer.h"

/* Readers add the key to the name, so one that came from JSON has it already. */
static struct str bare_name(const struct json_export *json, uint32_t track)
{
    struct str name = json_text(json, json->tracks, TRACK_NAME, track), key = STR(" value");
    if (name.size > key.size && str_equal(str_skip(name, name.size - key.size), key))
        name.size -= key.size;
    return name.size ? name : json_text(json, json->tracks, TRACK_TYPE, track);
}

static struct lane counter_lane(struct json_export *json, uint32_t track)
{
    struct lane *lane = &json->lanes.of_tracks[track];
    if (likely(lane->is_known))
        return *lane;
    *lane = json_track_process(json, track);
    struct str name = bare_name(json, track);
    uint64_t place = hash_pair((uint64_t)lane->pid, (uint64_t)table_get(json->tracks, TRACK_CPU, track));
    uint64_t text = hash_text(name);
    json->track_notes[track].has_namesake = map_get(&json->counter_names, place, text) != MAP_MISSING;
    map_put(&json->counter_names, place, text, 0);
    return *lane;
}

static void write_value(struct json_export *json, uint32_t track, int64_t ts, int64_t cell)
{
    struct output *out = json->out;
    json_begin_event_at(json, 'C', counter_lane(json, track), ts);
    PUT(out, ",\"name\":\"");
    int64_t cpu = table_get(json->tracks, TRACK_CPU, track);
    if (cpu != CELL_NULL) {
        PUT(out, "CPU ");
        put_integer(out, cpu);
        PUT(out, " ");
    }
    put_escaped(out, bare_name(json, track));
    if (json->track_notes[track].has_namesake) {
        PUT(out, "\",\"id\":\"");
        put_unsigned(out, track);
    }
    PUT(out, "\",\"args\":{\"value\":");
    if (cell > -CELL_WHOLE_LIMIT && cell < CELL_WHOLE_LIMIT)
        put_integer(out, cell);
    else
        put_real(out, cell == CELL_NULL ? NAN : cell_real(cell));
    PUT(out, "}}");
}

void json_write_counters(struct json_export *json)
{
    const struct cut *cut = json->cut;
    const struct table *counters = store_table(json->store, TABLE_COUNTER);
    size_t count;
    json->carried_counters = cut_carried_counters(cut, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t row = json->carried_counters[i];
        write_value(json, (uint32_t)table_get(counters, COUNTER_TRACK_ID, row), cut->from,
                    table_get(counters, COUNTER_VALUE, row));
    }
    struct scan scan = {counters, 3, {COUNTER_TS, COUNTER_TRACK_ID, COUNTER_VALUE}};
    while (scan_next(&scan) && scan.cells[0][0] <= cut->to) {
        for (uint32_t i = 0; i < scan.count; i++) {
            if (cut_keeps_instant(cut, scan.cells[0][i]) && cut_keeps_track(cut, scan.cells[1][i]))
                write_value(json, (uint32_t)scan.cells[1][i], scan.cells[0][i], scan.cells[2][i]);
        }
    }
}
