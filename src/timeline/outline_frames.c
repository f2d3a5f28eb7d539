/* The outline's rows of frames: one for each series, at the top of its process or with the displays. */
#include "timeline/outline.h"

static void add_series(struct outline *outline, uint32_t series, uint32_t frame)
{
    struct store *store = outline->store;
    uint32_t machine = (uint32_t)max_i64(store_cell(store, TABLE_FRAME, FRAME_MACHINE_ID, frame), 0);
    uint32_t group = outline_owner_group(outline, store_cell(store, TABLE_FRAME, FRAME_UPID, frame),
                                         store_cell(store, TABLE_FRAME, FRAME_UTID, frame));
    outline_add_row(
        outline, (struct timeline_row){outline_text(outline, "/frames_%u", series), ROW_FRAMES, series, machine},
        (struct outline_entry){.name = "Frames",
                               .note = store_cell_text(store, TABLE_FRAME, FRAME_NAME, frame),
                               .description = store_cell_text(store, TABLE_FRAME, FRAME_SOURCE, frame),
                               .group = group == ROOT_GROUP ? outline_displays_group(outline, machine) : group,
                               .rank = {{0, -1, series}}});
}

void outline_add_frames(struct outline *outline)
{
    const struct table *frames = store_table(outline->store, TABLE_FRAME);
    outline->frame_series = NEW_ARRAY(uint32_t, frames->row_count);
    for (uint32_t frame = 0; frame < frames->row_count; frame++) {
        int64_t upid = table_get(frames, FRAME_UPID, frame);
        uint64_t who = upid != CELL_NULL ? (uint64_t)upid
                                         : (uint64_t)(uint32_t)~table_get(frames, FRAME_MACHINE_ID, frame) << 32 |
                                               (uint32_t)table_get(frames, FRAME_UTID, frame);
        uint64_t what = (uint64_t)cell_string(table_get(frames, FRAME_NAME, frame)) << 32 |
                        cell_string(table_get(frames, FRAME_SOURCE, frame));
        uint32_t series = map_get(&outline->series_by_key, who, what);
        if (series == MAP_MISSING) {
            series = (uint32_t)outline->series_by_key.count;
            map_put(&outline->series_by_key, who, what, series);
            add_series(outline, series, frame);
        }
        outline->frame_series[frame] = series;
    }
}
