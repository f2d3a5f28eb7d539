#include "analysis/report/frequency.h"

#include "analysis/report/report.h"

enum { SCANNED_TS, SCANNED_TRACK, SCANNED_VALUE };

static void find_tracks(struct clocks *clocks, struct store *store, enum device_kind kind)
{
    const struct table *tracks = store_table(store, TABLE_TRACK), *files = store_table(store, TABLE_TRACE_FILE);
    string_id type = string_pool_find(store->strings, kind == DEVICE_CPU ? STR("cpu_frequency") : STR("gpu_frequency"));
    string_id power = kind == DEVICE_GPU ? string_pool_find(store->strings, STR("gpu_power_state")) : STRING_NONE;
    clocks->tracks = NEW_ARRAY(struct clock_track, tracks->row_count);
    for (uint32_t track = 0; track < tracks->row_count; track++) {
        int64_t device = table_get(tracks, kind == DEVICE_CPU ? TRACK_UCPU : TRACK_UGPU, track);
        string_id own = cell_string(table_get(tracks, TRACK_TYPE, track));
        if (own == STRING_NONE || (own != type && own != power) || (uint64_t)device >= clocks->device_count)
            continue;
        int64_t file = table_get(tracks, TRACK_TRACE_FILE_ID, track);
        int64_t file_end = is_row_of(files, file) ? table_get(files, FILE_END_TS, (uint32_t)file) : INT64_MAX;
        clocks->tracks[track] = (struct clock_track){&clocks->devices[device], file_end, own == power};
        clocks->any_known |= own == type;
        clocks->any_power |= own == power;
    }
}

/* Leaves `next_change` on the first row from there on that is a frequency or a power state, or past the last of an
 * empty block. */
static void seek_change(struct clocks *clocks)
{
    struct scan *counter = &clocks->counter;
    do {
        for (uint32_t i = clocks->next_change; i < counter->count; i++) {
            if (clocks->tracks[counter->cells[SCANNED_TRACK][i]].device) {
                clocks->next_change = i;
                clocks->next_change_ts = counter->cells[SCANNED_TS][i];
                return;
            }
        }
        clocks->next_change = 0;
    } while ((clocks->any_known || clocks->any_power) && scan_next(counter));
    clocks->next_change_ts = INT64_MAX;
}

struct clocks *clocks_new(const struct report *report, enum device_kind kind)
{
    struct store *store = report->store;
    const struct table *devices = store_table(store, kind == DEVICE_CPU ? TABLE_CPU : TABLE_GPU);
    unsigned machine_column = kind == DEVICE_CPU ? CPU_MACHINE_ID : GPU_MACHINE_ID;
    struct clocks *clocks = NEW(struct clocks);
    clocks->end_ts = report->window.end;
    clocks->kind = kind;
    clocks->device_count = devices->row_count;
    clocks->devices = NEW_ARRAY(struct device_clock, clocks->device_count);
    for (uint32_t i = 0; i < clocks->device_count; i++)
        clocks->devices[i] =
            (struct device_clock){.window = report_window(report, table_get(devices, machine_column, i)),
                                  .since = INT64_MIN,
                                  .unbroken_until = INT64_MIN,
                                  .until = INT64_MIN,
                                  .khz_until = INT64_MIN,
                                  .stopped_until = INT64_MIN,
                                  .unpowered_until = INT64_MIN,
                                  .off_ns = UNKNOWN,
                                  .work_from = INT64_MIN,
                                  .work_until = INT64_MIN,
                                  .payer = &clocks->unpaid};
    clocks->counter =
        (struct scan){store_table(store, TABLE_COUNTER), 3, {COUNTER_TS, COUNTER_TRACK_ID, COUNTER_VALUE}};
    find_tracks(clocks, store, kind);
    seek_change(clocks);
    return clocks;
}

void clocks_free(struct clocks *clocks)
{
    for (uint32_t i = 0; i < clocks->device_count; i++)
        vector_free(&clocks->devices[i].levels);
    free(clocks->devices);
    free(clocks->tracks);
    map_free(&clocks->level_of);
    free(clocks);
}

struct usage clock_reading(const struct device_clock *device)
{
    int64_t ns = window_overlap(device->window, device->since, min_i64(device->work_from, device->until));
    return (struct usage){.clocked_ns = device->before.clocked_ns + ns,
                          .khz_ns = device->before.khz_ns + (wide_sum)ns * device->khz};
}

/* Books the value in force up to `ts`. */
static void close_level(struct clocks *clocks, struct device_clock *device, int64_t ts)
{
    clock_charge(device, ts);
    struct usage reading = clock_reading(device);
    if (reading.clocked_ns > device->before.clocked_ns) {
        uint64_t id = (uint64_t)(device - clocks->devices);
        uint32_t level = map_get(&clocks->level_of, id, (uint64_t)device->khz);
        if (level == MAP_MISSING) {
            level = (uint32_t)device->levels.count;
            map_put(&clocks->level_of, id, (uint64_t)device->khz, level);
            vector_push(&device->levels, (struct frequency_level){device->khz});
        }
        device->levels.items[level].ns += reading.clocked_ns - device->before.clocked_ns;
        device->levels.items[level].busy_ns += device->level_busy_ns;
    }
    int64_t off_until = max_i64(device->stopped_until, device->unpowered_until);
    if (off_until != INT64_MIN)
        figure_add(&device->off_ns, window_overlap(device->window, device->since, min_i64(ts, off_until)));
    device->before = reading;
    device->level_busy_ns = 0;
    device->since = ts;
}

static void set_value(const struct clocks *clocks, const struct clock_track *track, int64_t ts, int64_t cell)
{
    struct device_clock *device = track->device;
    double value = cell_real(cell);
    bool known = cell != CELL_NULL && value >= 0 && value <= MAX_KHZ;
    if (track->is_power) {
        device->unpowered_until = known && value == 0 ? max_i64(device->unpowered_until, track->file_end) : INT64_MIN;
        figure_add(&device->off_ns, 0);
    } else {
        device->khz = known ? llround(value) : 0;
        /* Where files overlap, the value lasts while either would have shown a change. */
        device->khz_until = known ? max_i64(device->khz_until, track->file_end) : INT64_MIN;
        device->stopped_until = clocks->kind == DEVICE_GPU && device->khz == 0 ? device->khz_until : INT64_MIN;
    }
    device->until = max_i64(device->stopped_until, device->unpowered_until) > ts ? INT64_MIN : device->khz_until;
}

void clocks_apply_changes(struct clocks *clocks, int64_t ts)
{
    while (clocks->counter.count && clocks->next_change_ts <= ts) {
        const struct clock_track *track = &clocks->tracks[clocks->counter.cells[SCANNED_TRACK][clocks->next_change]];
        close_level(clocks, track->device, clocks->next_change_ts);
        set_value(clocks, track, clocks->next_change_ts, clocks->counter.cells[SCANNED_VALUE][clocks->next_change]);
        clocks->next_change++;
        seek_change(clocks);
    }
}

static int compare_levels(const void *a, const void *b)
{
    return COMPARE(((const struct frequency_level *)a)->khz, ((const struct frequency_level *)b)->khz);
}

void clocks_finish(struct clocks *clocks)
{
    clocks_apply_changes(clocks, clocks->end_ts);
    for (struct device_clock *device = clocks->devices; device < clocks->devices + clocks->device_count; device++) {
        close_level(clocks, device, INT64_MAX);
        vector_sort(&device->levels, compare_levels);
    }
}

int64_t residency_mean_khz(const residency *levels, bool while_busy)
{
    wide_sum ns = 0, khz_ns = 0;
    vector_each(level, levels) {
        int64_t weight = while_busy ? level->busy_ns : level->ns;
        ns += weight;
        khz_ns += (wide_sum)weight * level->khz;
    }
    return ns ? figure_from(khz_ns / ns) : UNKNOWN;
}
