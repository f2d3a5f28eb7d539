/* Writes an item's details: fields in titled sections, then a job's life and the arrows. */
#pragma once

#include "analysis/answer/answer.h"
#include "store/args.h"
#include "timeline/cells.h"
#include "timeline/place.h"

/* A section lists at most so many links, and then says how many more there are. */
enum { SHEET_MAX_LINKS = 200 };

struct phase {
    const char *kind;
    int64_t start, end;
    bool inferred;
};

struct arrow {
    const char *kind;
    struct place from, to;
};

/* All times are on the trace's clock. */
struct sheet {
    struct timeline *timeline;
    struct store *store;
    struct json_writer json;
    struct place place;
    struct arg_reader args;
    struct arena texts;

    const char *title;
    bool section_is_open; /* A section is written with its first field. */
    size_t link_count;
    VECTOR(struct phase) life;
    VECTOR(struct arrow) arrows;
    struct answer answer;
};

void sheet_begin(struct sheet *sheet, const char *kind);
void sheet_section(struct sheet *sheet, const char *title);
void sheet_end(struct sheet *sheet);
void sheet_free(void *sheet);

/* Lives as long as the sheet. */
PRINTF_LIKE(2) const char *sheet_format(struct sheet *sheet, const char *format, ...);

/* These show NULL as unknown. */
void sheet_time(struct sheet *sheet, const char *label, int64_t ts);
void sheet_duration(struct sheet *sheet, const char *label, int64_t dur);
void sheet_real(struct sheet *sheet, const char *label, double value, const char *unit);

/* These leave out the field if it is NULL. */
void sheet_text(struct sheet *sheet, const char *label, const char *text);
void sheet_integer(struct sheet *sheet, const char *label, int64_t cell);
void sheet_thread(struct sheet *sheet, const char *label, int64_t utid);
void sheet_process(struct sheet *sheet, int64_t upid);

/* The thread and its process. */
void sheet_owner(struct sheet *sheet, int64_t utid);

/* As in "RenderThread (1234)". */
const char *sheet_thread_name(struct sheet *sheet, uint32_t utid);

/* Counts one more entry of a list, and returns whether to write it. */
bool sheet_has_room(struct sheet *sheet);
void sheet_link(struct sheet *sheet, const char *label, const struct place *place);

/* Links to an item, if the section has room. Otherwise the place that it returns has no uri. */
struct place sheet_link_to(struct sheet *sheet, const char *label, enum item_table table, int64_t id);

/* A section of them. */
void sheet_args(struct sheet *sheet, int64_t set);

/* From the `ts` of one place to that of another. Left out if either is on no row. */
void sheet_arrow(struct sheet *sheet, const char *kind, struct place from, struct place to);

static inline struct place place_at(struct place place, int64_t ts)
{
    place.ts = ts;
    return place;
}

static inline int64_t place_end(const struct place *place)
{
    return time_after(place->ts, place->dur);
}

/* Works out why the item took so long. sheet_end() writes that with sheet_write_why(). */
void sheet_explain(struct sheet *sheet, struct subject subject);
void sheet_write_why(struct sheet *sheet);

void sheet_describe_job(struct sheet *sheet, uint32_t job);
void sheet_describe_sched(struct sheet *sheet, uint32_t id);
void sheet_describe_thread_state(struct sheet *sheet, uint32_t id);
