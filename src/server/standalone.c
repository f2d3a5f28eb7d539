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
enum { JOB_TILES_UNTIL = 35, JOB_DETAILS_UNTIL = 55, TILES_UNTIL = 90 };

/* In the order of their worth. */
static const enum item_table detailed[] = {ITEM_JOB,   ITEM_FRAME,        ITEM_VBLANK,      ITEM_SLICE,
                                           ITEM_SCHED, ITEM_THREAD_STATE, ITEM_TRACK_STATE, ITEM_COUNTER};

struct tile_place {
    int64_t row, index;
};

/* Some tracks' tiles, written breadth first, so that all of the trace has about the same detail. */
struct pyramid {
    int level;                                    /* being written; those above it are whole */
    VECTOR(struct tile_place) parents, unrefined; /* the tiles that hide something: of the level above, and of this */
    size_t parents_done;
};

struct writing {
    struct store *store;
    struct timeline *timeline;
    struct parcels parcels;
    uint64_t max_bytes;
    struct error *left_out;

    int root_level;
    VECTOR(const char *) uris; /* by a tile's row */
    struct pyramid jobs, others;
    int64_t details_done[COUNT_OF(detailed)];
};

static bool write_head(struct writing *writing, struct error *error)
{
    FILE *out = parcels_add(&writing->parcels, "head", 0, 0);
    fprintf(out, "{\"rootLevel\":%d,\"levelStep\":%d,\"uris\":[", writing->root_level, LEVEL_STEP);
    vector_each(uri, &writing->uris) {
        fputs(uri == writing->uris.items ? "" : ",", out);
        escape_json(out, str_from(*uri));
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

static void add_tracks(struct writing *writing, struct pyramid *pyramid, bool of_jobs)
{
    pyramid->level = writing->root_level;
    vector_each(row, &writing->timeline->rows) {
        if ((row->source == ROW_JOBS) != of_jobs)
            continue;
        vector_push(&pyramid->parents, {(int64_t)writing->uris.count, 0});
        vector_push(&writing->uris, row->uri);
    }
}

/* They go in one parcel, so the page finds all of them or none. */
static void write_children(struct writing *writing, struct pyramid *pyramid, struct tile_place parent)
{
    char kind[32];
    snprintf(kind, sizeof(kind), "level %d", pyramid->level);
    int64_t children = pyramid->level == writing->root_level ? 1 : CHILDREN;
    struct tile_key key = {str_from(writing->uris.items[parent.row]), pyramid->level};
    for (key.index = parent.index * children; key.index < (parent.index + 1) * children; key.index++) {
        FILE *out = parcels_add(&writing->parcels, kind, parent.row, key.index);
        if (key.index > (writing->timeline->duration >> key.level) / TILE_BUCKETS)
            fputs("null", out);
        else if (!timeline_write_tile(writing->timeline, key, out))
            vector_push(&pyramid->unrefined, {parent.row, key.index});
    }
}

static bool write_level(struct writing *writing, struct pyramid *pyramid)
{
    while (pyramid->parents_done < pyramid->parents.count) {
        size_t next = pyramid->parents_done, unrefined_before = pyramid->unrefined.count;
        while (next < pyramid->parents.count && !parcels_is_full(&writing->parcels))
            write_children(writing, pyramid, pyramid->parents.items[next++]);
        if (!parcels_send(&writing->parcels)) {
            pyramid->unrefined.count = unrefined_before;
            return false;
        }
        pyramid->parents_done = next;
    }
    return true;
}

static bool is_whole(const struct pyramid *pyramid)
{
    return pyramid->level < 0 || pyramid->parents.count == 0;
}

/* Goes on from where it last stopped. */
static void write_tiles(struct writing *writing, struct pyramid *pyramid)
{
    while (!is_whole(pyramid) && write_level(writing, pyramid)) {
        pyramid->parents.count = pyramid->parents_done = 0;
        vector_each(place, &pyramid->unrefined)
            vector_push(&pyramid->parents, *place);
        pyramid->unrefined.count = 0;
        pyramid->level -= LEVEL_STEP;
    }
}

static int64_t item_count(const struct writing *writing, size_t kind)
{
    return store_table(writing->store, item_table_id(detailed[kind]))->row_count;
}

/* Goes on from where it last stopped. Returns whether all of the table's items are written. */
static bool write_details(struct writing *writing, size_t kind)
{
    int64_t count = item_count(writing, kind);
    for (int64_t id = writing->details_done[kind]; id < count; id++) {
        struct error not_drawn;
        FILE *out = parcels_add(&writing->parcels, item_table_name(detailed[kind]), 0, id);
        if (!timeline_write_details(writing->timeline, (struct item_ref){detailed[kind], id}, out, &not_drawn))
            fputs("null", out);
        if (id + 1 < count && !parcels_is_full(&writing->parcels))
            continue;
        if (!parcels_send(&writing->parcels))
            return false;
        writing->details_done[kind] = id + 1;
    }
    return true;
}

static void describe_merging(const struct writing *writing, struct error *phrase)
{
    int level = (int)max_i64(is_whole(&writing->jobs) ? -1 : writing->jobs.level,
                             is_whole(&writing->others) ? -1 : writing->others.level);
    bool spares_jobs = is_whole(&writing->jobs) && item_count(writing, 0);
    if (level == writing->root_level)
        error_set(phrase, "leaves some tracks empty");
    else if (level >= 0)
        error_set(phrase, "merges events shorter than %s%s", show_duration(INT64_C(1) << (level + LEVEL_STEP)).text,
                  spares_jobs ? " (but no GPU job)" : "");
}

static void describe_left_out(const struct writing *writing, bool has_all_details)
{
    struct error tiles = {""}, details = {""};
    describe_merging(writing, &tiles);
    bool has_all_tiles = !tiles.message[0];
    int64_t jobs = item_count(writing, 0);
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
    add_tracks(writing, &writing->jobs, true);
    add_tracks(writing, &writing->others, false);

    output_text(parcels->output, page_standalone);
    parcels->written = page_standalone.size;
    uint64_t end = parcels->limit = writing->max_bytes - min_u64(writing->max_bytes, CLOSING_BYTES);
    if (!write_head(writing, error))
        return false;
    uint64_t start = parcels->written, percent = (end - start) / 100;
    parcels->limit = start + JOB_TILES_UNTIL * percent;
    write_tiles(writing, &writing->jobs);
    parcels->limit = start + JOB_DETAILS_UNTIL * percent;
    write_details(writing, 0);
    parcels->limit = start + TILES_UNTIL * percent;
    write_tiles(writing, &writing->others);
    write_tiles(writing, &writing->jobs);
    parcels->limit = end;
    bool has_all_details = true;
    for (size_t kind = 0; has_all_details && kind < COUNT_OF(detailed); kind++)
        has_all_details = write_details(writing, kind);
    describe_left_out(writing, has_all_details);
    write_closing(writing);
    return true;
}

static void pyramid_free(struct pyramid *pyramid)
{
    vector_free(&pyramid->parents);
    vector_free(&pyramid->unrefined);
}

bool standalone_write(struct store *store, struct output *output, uint64_t max_bytes, struct error *left_out,
                      struct error *error)
{
    struct writing writing = {store, NULL, {output}, max_bytes, left_out};
    left_out->message[0] = '\0';
    bool written = error_guard(write_file, &writing, error);
    parcels_free(&writing.parcels);
    vector_free(&writing.uris);
    pyramid_free(&writing.jobs);
    pyramid_free(&writing.others);
    timeline_free(writing.timeline);
    return written;
}
