/* A run's frames: as samples of their own, and as what its processes' work is counted by. */
#include <ctype.h>

#include "analysis/diff/run.h"

/* Whether a word is an address, a hash or a long number. */
static bool is_handle(struct str word)
{
    enum { MIN_DIGITS = 5 };
    word = str_skip(word, str_starts_with(word, STR("0x")) ? 2 : 0);
    for (size_t i = 0; i < word.size; i++) {
        if (!isxdigit((unsigned char)word.data[i]))
            return false;
    }
    return word.size >= MIN_DIGITS;
}

/* Android names a layer anew each time that it is made: "Surface(8d1f382 Splash)#412" becomes "Surface(* Splash)". */
static const char *lasting_name(struct diff *diff, struct str name)
{
    size_t size = name.size;
    while (size && isdigit((unsigned char)name.data[size - 1]))
        size--;
    if (size > 1 && size < name.size && name.data[size - 1] == '#')
        name.size = size - 1;
    char *text = memory_copy_text(name), *out = text;
    for (size_t start = 0, end = 0; start < name.size; start = end) {
        while (end < name.size && isalnum((unsigned char)name.data[end]))
            end++;
        end += end == start;
        struct str word = {name.data + start, end - start};
        word = is_handle(word) ? STR("*") : word;
        out = mempcpy(out, word.data, word.size);
    }
    *out = '\0';
    const char *kept = diff_keep(diff, text);
    free(text);
    return kept;
}

static struct series *series_of(struct run *run, const struct table *frames, uint32_t frame, uint32_t owner)
{
    string_id name = cell_string(table_get(frames, FRAME_NAME, frame));
    string_id source = cell_string(table_get(frames, FRAME_SOURCE, frame));
    uint64_t what = (uint64_t)name << 32 | source;
    uint32_t index = map_get(&run->series_of, owner, what);
    if (index == MAP_MISSING) {
        struct diff_item like = {ITEM_FRAMES, lasting_name(run->diff, store_text(run->store, name)),
                                 .source = store_text(run->store, source).data};
        if (owners_label(&run->owners, owner).name)
            like.process = string_pool_get(run->diff->names, run_owner(run, owner)->name).data;
        index = (uint32_t)run->series.count;
        vector_push(&run->series, (struct series){owner, diff_item_like(run->diff, like)});
        map_put(&run->series_of, owner, what, index);
    }
    return &run->series.items[index];
}

static void add_frame(struct run *run, struct series *series, int64_t ts, int64_t dur)
{
    int64_t limit = window_unbroken_until(&run->window, ts), end = time_after(ts, max_i64(dur, 0));
    bool is_whole = dur >= 0 && end <= limit;
    /* Work that is queued between two frames belongs to the first. */
    if (series->frames.count && window_unbroken_until(&run->window, vector_last(&series->frames)->ts) == limit)
        vector_last(&series->frames)->end = ts;
    vector_push(&series->frames, (struct paced_frame){ts, end, is_whole ? 0 : NO_BIN});
    if (is_whole)
        vector_push(
            &run->samples,
            (struct sample){ts, (double)dur, NAN, NAN, series->owner, NO_BIN, {NO_ITEM, NO_ITEM, series->item}});
}

void run_add_frames(struct run *run)
{
    struct scan scan = {store_table(run->store, TABLE_FRAME), 4, {FRAME_TS, FRAME_DUR, FRAME_UPID, FRAME_UTID}};
    while (scan_next(&scan)) {
        for (uint32_t i = 0; i < scan.count; i++) {
            uint32_t owner = owners_find(&run->owners, scan.cells[2][i], scan.cells[3][i]);
            if (owners_include(&run->owners, owner) && window_contains(&run->window, scan.cells[0][i]))
                add_frame(run, series_of(run, scan.table, scan.first + i, owner), scan.cells[0][i], scan.cells[1][i]);
        }
    }
    vector_each(series, &run->series) {
        struct run_owner *owner = run_owner(run, series->owner);
        if (series->owner != NO_OWNER && (!owner->lead || series->frames.count > owner->lead->frames.count))
            owner->lead = series;
    }
}

static struct paced_frame *frame_at(struct run *run, uint32_t owner, int64_t ts)
{
    const struct series *lead = run_owner(run, owner)->lead;
    size_t begun = lead ? vector_count_up_to(&lead->frames, ts) : 0;
    return begun && ts < lead->frames.items[begun - 1].end ? &lead->frames.items[begun - 1] : NULL;
}

void run_spoil_frame(struct run *run, uint32_t owner, int64_t ts)
{
    struct paced_frame *frame = frame_at(run, owner, ts);
    if (frame)
        frame->bin = NO_BIN;
}

/* 0 unless the series is its process's lead. */
static uint32_t count_pacing_frames(struct run *run, const struct series *series)
{
    uint32_t count = 0;
    if (run_owner(run, series->owner)->lead == series) {
        vector_each(frame, &series->frames)
            count += frame->bin != NO_BIN;
    }
    return count;
}

static struct pace *pace_for(struct run *run, const struct series *series)
{
    string_id process = run_owner(run, series->owner)->name;
    if (!run_pace(run, process))
        map_put(&run->pace_of, process, 0, (uint32_t)run->paces.count);
    size_t index = map_get(&run->pace_of, process, 0);
    return vector_at(&run->paces, index);
}

/* Ranks move in step, so their frames share bins rather than pass for independent samples. */
static void bin_frames(struct pace *pace, struct series *series, uint32_t count)
{
    uint64_t place = 0;
    pace->bin_count = (unsigned)min_u64(pace->longest, MAX_BINS);
    pace->frames += count;
    vector_each(frame, &series->frames) {
        if (frame->bin != NO_BIN) {
            frame->bin = (uint32_t)(place++ * pace->bin_count / count);
            pace->frames_in[frame->bin]++;
        }
    }
}

void run_set_paces(struct run *run)
{
    vector_each(series, &run->series) {
        uint32_t count = count_pacing_frames(run, series);
        if (count) {
            struct pace *pace = pace_for(run, series);
            pace->longest = (uint32_t)max_u64(pace->longest, count);
        }
    }
    vector_each(series, &run->series) {
        uint32_t count = count_pacing_frames(run, series);
        if (count)
            bin_frames(pace_for(run, series), series, count);
    }
    vector_each(sample, &run->samples) {
        const struct paced_frame *frame = frame_at(run, sample->owner, sample->ts);
        sample->bin = frame ? frame->bin : NO_BIN;
    }
}

const struct pace *run_pace(const struct run *run, string_id process)
{
    uint32_t index = map_get(&run->pace_of, process, 0);
    return index == MAP_MISSING ? NULL : &run->paces.items[index];
}
