#include "server/standalone.h"

#include <inttypes.h>

#include "analysis/units.h"
#include "base/escape.h"
#include "server/page.h"
#include "server/parcels.h"
#include "server/report_answer.h"
#include "timeline/rows.h"
#include "timeline/timeline.h"

/* Every other level is kept, which halves the size: the page joins two finer tiles for a level between. */
enum { LEVEL_STEP = 2, CHILDREN = 1 << LEVEL_STEP };
enum { CLOSING_BYTES = 2048 };

/* The shares of the room, in percent, up to which each step may fill the file. The last details take what is left. */
enum { FIRST_JOBS_UNTIL = 30, TILES_UNTIL = 90 };

/* In the order of their worth. */
static const struct {
    const char *name;
    enum item_table items;
    enum table_id table;
} detailed[] = {
    {"gpu_job", ITEM_JOB, TABLE_GPU_JOB},
    {"vblank", ITEM_VBLANK, TABLE_VBLANK},
    {"slice", ITEM_SLICE, TABLE_SLICE},
    {"sched", ITEM_SCHED, TABLE_SCHED},
    {"thread_state", ITEM_THREAD_STATE, TABLE_THREAD_STATE},
    {"state", ITEM_TRACK_STATE, TABLE_TRACK_STATE},
    {"counter", ITEM_COUNTER, TABLE_COUNTER},
};

struct tile_place {
    int64_t row, index;
};

struct writing {
    struct store *store;
    struct timeline *timeline;
    struct parcels parcels;
    uint64_t max_bytes;
    struct error *left_out;

    int root_level;
    int whole_level; /* the finest that was written in full; above the root if none was */
    VECTOR(struct tile_place) to_refine, merged;
    int64_t details_done[COUNT_OF(detailed)];
};

static bool write_head(struct writing *writing, struct error *error)
{
    FILE *out = parcels_add(&writing->parcels, "head", 0, 0);
    fprintf(out, "{\"rootLevel\":%d,\"levelStep\":%d,\"uris\":[", writing->root_level, LEVEL_STEP);
    vector_each(row, &writing->timeline->rows) {
        fputs(row == writing->timeline->rows.items ? "" : ",", out);
        escape_json(out, str_from(row->uri));
    }
    fputs("],\"outline\":", out);
    timeline_write_outline(writing->timeline, out);
    fputs(",\"report\":", out);
    if (!report_answer_json(writing->store, (struct report_request){0}, out, error))
        return false;
    fputc('}', out);
    return parcels_send(&writing->parcels) ||
           error_set(error, "the list of tracks and the report alone take more than %g MB; --max-size allows more",
                     (double)writing->max_bytes / 1e6);
}

/* Writes the children of `to_refine`, never parting those of one tile, and lists in `merged` those that hide something.
 */
static bool write_level(struct writing *writing, int level)
{
    char kind[32];
    snprintf(kind, sizeof(kind), "level %d", level);
    int64_t children = level == writing->root_level ? 1 : CHILDREN;
    writing->merged.count = 0;
    vector_each(parent, &writing->to_refine) {
        struct tile_key key = {str_from(writing->timeline->rows.items[parent->row].uri), level};
        for (key.index = parent->index * children; key.index < (parent->index + 1) * children; key.index++) {
            FILE *out = parcels_add(&writing->parcels, kind, parent->row, key.index);
            if (key.index > (writing->timeline->duration >> level) / TILE_BUCKETS)
                fputs("null", out);
            else if (!timeline_write_tile(writing->timeline, key, out))
                vector_push(&writing->merged, {parent->row, key.index});
        }
        if (parcels_is_full(&writing->parcels) && !parcels_send(&writing->parcels))
            return false;
    }
    return parcels_send(&writing->parcels);
}

/* Breadth first, so that all of the trace has about the same detail. Returns whether nothing is left merged. */
static bool write_tiles(struct writing *writing)
{
    for (size_t row = 0; row < writing->timeline->rows.count; row++)
        vector_push(&writing->to_refine, {(int64_t)row, 0});
    writing->whole_level = writing->root_level + LEVEL_STEP;
    for (int level = writing->root_level; level >= 0 && writing->to_refine.count; level -= LEVEL_STEP) {
        if (!write_level(writing, level))
            return false;
        writing->whole_level = level;
        writing->to_refine.count = 0;
        vector_each(place, &writing->merged)
            vector_push(&writing->to_refine, *place);
    }
    return true;
}

static int64_t item_count(const struct writing *writing, size_t kind)
{
    return store_table(writing->store, detailed[kind].table)->row_count;
}

/* Goes on from where it last stopped. Returns whether all of the table's items are written. */
static bool write_details(struct writing *writing, size_t kind)
{
    int64_t count = item_count(writing, kind);
    for (int64_t id = writing->details_done[kind]; id < count; id++) {
        struct error not_drawn;
        FILE *out = parcels_add(&writing->parcels, detailed[kind].name, 0, id);
        if (!timeline_write_details(writing->timeline, (struct item_ref){detailed[kind].items, id}, out, &not_drawn))
            fputs("null", out);
        if (id + 1 < count && !parcels_is_full(&writing->parcels))
            continue;
        if (!parcels_send(&writing->parcels))
            return false;
        writing->details_done[kind] = id + 1;
    }
    return true;
}

static void describe_left_out(const struct writing *writing, bool has_all_tiles, bool has_all_details)
{
    struct error tiles = {""}, details = {""};
    int64_t jobs = item_count(writing, 0);
    if (!has_all_tiles && writing->whole_level > writing->root_level)
        error_set(&tiles, "leaves some tracks empty");
    else if (!has_all_tiles)
        error_set(&tiles, "merges events shorter than %s", show_duration(INT64_C(1) << writing->whole_level).text);
    if (writing->details_done[0] < jobs)
        error_set(&details, "has full details only for the first %" PRId64 " of %" PRId64 " GPU jobs",
                  writing->details_done[0], jobs);
    else if (!has_all_details)
        error_set(&details, "has full details for %ssome %sevents", jobs ? "every GPU job but only " : "only ",
                  jobs ? "other " : "");
    if (!has_all_tiles || !has_all_details)
        error_set(writing->left_out, "To stay within %g MB, this file %s%s%s.", (double)writing->max_bytes / 1e6,
                  tiles.message, has_all_tiles || has_all_details ? "" : ", and ", details.message);
}

static void write_closing(struct writing *writing)
{
    struct str ending = STR("</body>\n</html>\n");
    writing->parcels.limit = writing->max_bytes - ending.size;
    escape_json(parcels_add(&writing->parcels, "left out", 0, 0), str_from(writing->left_out->message));
    parcels_send(&writing->parcels);
    output_text(writing->parcels.output, ending);
}

static bool write_file(void *context, struct error *error)
{
    struct writing *writing = context;
    struct parcels *parcels = &writing->parcels;
    writing->timeline = timeline_new(writing->store);
    while (writing->timeline->duration >> writing->root_level >= TILE_BUCKETS)
        writing->root_level += LEVEL_STEP;

    output_text(parcels->output, page_standalone);
    parcels->written = page_standalone.size;
    uint64_t end = parcels->limit = writing->max_bytes - min_u64(writing->max_bytes, CLOSING_BYTES);
    if (!write_head(writing, error))
        return false;
    uint64_t start = parcels->written, percent = (end - start) / 100;
    parcels->limit = start + FIRST_JOBS_UNTIL * percent;
    write_details(writing, 0);
    parcels->limit = start + TILES_UNTIL * percent;
    bool has_all_tiles = write_tiles(writing), has_all_details = true;
    parcels->limit = end;
    for (size_t kind = 0; has_all_details && kind < COUNT_OF(detailed); kind++)
        has_all_details = write_details(writing, kind);
    describe_left_out(writing, has_all_tiles, has_all_details);
    write_closing(writing);
    return true;
}

bool standalone_write(struct store *store, struct output *output, uint64_t max_bytes, struct error *left_out,
                      struct error *error)
{
    struct writing writing = {store, NULL, {output}, max_bytes, left_out};
    left_out->message[0] = '\0';
    bool written = error_guard(write_file, &writing, error);
    parcels_free(&writing.parcels);
    vector_free(&writing.to_refine);
    vector_free(&writing.merged);
    if (writing.timeline)
        timeline_free(writing.timeline);
    return written;
}
