#include "timeline/sheet.h"

#include <inttypes.h>
#include <stdarg.h>

#include "timeline/outline.h"

const char *sheet_format(struct sheet *sheet, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return arena_copy(&sheet->texts, str_from(text)).data;
}

void sheet_begin(struct sheet *sheet, const char *kind)
{
    json_record(&sheet->json, NULL);
    place_write(sheet->timeline, &sheet->json, "place", &sheet->place);
    json_text(&sheet->json, "kind", kind);
    json_array(&sheet->json, "sections");
    sheet->title = kind;
}

static void begin_field(struct sheet *sheet, const char *label)
{
    if (!sheet->section_is_open) {
        json_record(&sheet->json, NULL);
        json_text(&sheet->json, "title", sheet->title);
        json_array(&sheet->json, "fields");
        sheet->section_is_open = true;
    }
    json_record(&sheet->json, NULL);
    json_text(&sheet->json, "label", label);
}

void sheet_section(struct sheet *sheet, const char *title)
{
    if (sheet->link_count > SHEET_MAX_LINKS)
        sheet_text(sheet, "Not listed", sheet_format(sheet, "%zu more", sheet->link_count - SHEET_MAX_LINKS));
    if (sheet->section_is_open) {
        json_end(&sheet->json);
        json_end(&sheet->json);
    }
    sheet->title = title;
    sheet->section_is_open = false;
    sheet->link_count = 0;
}

static void write_anchor(struct sheet *sheet, const char *key, const struct place *place)
{
    json_record(&sheet->json, key);
    json_text(&sheet->json, "uri", place->uri);
    json_figure(&sheet->json, "ts", timeline_time(sheet->timeline, place->ts));
    json_figure(&sheet->json, "depth", place->depth);
    json_end(&sheet->json);
}

void sheet_end(struct sheet *sheet)
{
    struct json_writer *json = &sheet->json;
    sheet_section(sheet, NULL);
    json_end(json);
    sheet_write_why(sheet);
    json_array(json, "life");
    vector_each(phase, &sheet->life) {
        json_record(json, NULL);
        json_text(json, "kind", phase->kind);
        json_figure(json, "start", timeline_time(sheet->timeline, phase->start));
        json_figure(json, "end", timeline_time(sheet->timeline, phase->end));
        json_bool(json, "inferred", phase->inferred);
        json_end(json);
    }
    json_end(json);
    json_array(json, "arrows");
    vector_each(arrow, &sheet->arrows) {
        json_record(json, NULL);
        json_text(json, "kind", arrow->kind);
        write_anchor(sheet, "from", &arrow->from);
        write_anchor(sheet, "to", &arrow->to);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

void sheet_free(void *context)
{
    struct sheet *sheet = context;
    arg_reader_free(&sheet->args);
    answer_free(&sheet->answer);
    arena_free(&sheet->texts);
    vector_free(&sheet->life);
    vector_free(&sheet->arrows);
}

void sheet_time(struct sheet *sheet, const char *label, int64_t ts)
{
    begin_field(sheet, label);
    json_figure(&sheet->json, "time", timeline_time(sheet->timeline, ts));
    json_end(&sheet->json);
}

void sheet_duration(struct sheet *sheet, const char *label, int64_t dur)
{
    begin_field(sheet, label);
    json_figure(&sheet->json, "duration", dur < 0 ? UNKNOWN : dur);
    json_end(&sheet->json);
}

void sheet_real(struct sheet *sheet, const char *label, double value, const char *unit)
{
    begin_field(sheet, label);
    json_real(&sheet->json, "number", value);
    if (unit)
        json_text(&sheet->json, "unit", unit);
    json_end(&sheet->json);
}

void sheet_text(struct sheet *sheet, const char *label, const char *text)
{
    if (!text)
        return;
    begin_field(sheet, label);
    json_text(&sheet->json, "text", text);
    json_end(&sheet->json);
}

/* As text, for these are names more than amounts, and may not fit a double. */
void sheet_integer(struct sheet *sheet, const char *label, int64_t cell)
{
    if (cell != CELL_NULL)
        sheet_text(sheet, label, sheet_format(sheet, "%" PRId64, cell));
}

static const char *name_with_number(struct sheet *sheet, const char *name, int64_t number)
{
    if (number < INT32_MIN || number > INT32_MAX || name_tells_number(name, number))
        return name ? name : "unnamed";
    return name ? sheet_format(sheet, "%.900s (%" PRId64 ")", name, number) : sheet_format(sheet, "%" PRId64, number);
}

const char *sheet_thread_name(struct sheet *sheet, uint32_t utid)
{
    return name_with_number(sheet, store_cell_text(sheet->store, TABLE_THREAD, THREAD_NAME, utid),
                            store_cell(sheet->store, TABLE_THREAD, THREAD_TID, utid));
}

void sheet_thread(struct sheet *sheet, const char *label, int64_t utid)
{
    if (utid != CELL_NULL)
        sheet_text(sheet, label, sheet_thread_name(sheet, (uint32_t)utid));
}

void sheet_process(struct sheet *sheet, int64_t upid)
{
    if (upid != CELL_NULL)
        sheet_text(sheet, "Process",
                   name_with_number(sheet, store_cell_text(sheet->store, TABLE_PROCESS, PROCESS_NAME, upid),
                                    store_cell(sheet->store, TABLE_PROCESS, PROCESS_PID, (uint32_t)upid)));
}

void sheet_owner(struct sheet *sheet, int64_t utid)
{
    sheet_thread(sheet, "Thread", utid);
    if (utid != CELL_NULL && !store_is_idle(sheet->store, utid))
        sheet_process(sheet, store_cell(sheet->store, TABLE_THREAD, THREAD_UPID, (uint32_t)utid));
}

bool sheet_has_room(struct sheet *sheet)
{
    return ++sheet->link_count <= SHEET_MAX_LINKS;
}

void sheet_link(struct sheet *sheet, const char *label, const struct place *place)
{
    begin_field(sheet, label);
    json_text(&sheet->json, "text", place->name ? place->name : "unnamed");
    if (place->uri)
        place_write(sheet->timeline, &sheet->json, "link", place);
    json_end(&sheet->json);
}

struct place sheet_link_to(struct sheet *sheet, const char *label, enum item_table table, int64_t id)
{
    if (id == CELL_NULL || !sheet_has_room(sheet))
        return (struct place){0};
    struct place place = place_of(sheet->timeline, table, id);
    sheet_link(sheet, label, &place);
    return place;
}

static const char *arg_text(struct sheet *sheet, const struct arg *arg)
{
    switch (arg->type) {
    case ARG_INT:
        return sheet_format(sheet, "%" PRId64, arg->integer);
    case ARG_UINT:
        return sheet_format(sheet, "%" PRIu64, (uint64_t)arg->integer);
    case ARG_POINTER:
        return sheet_format(sheet, "0x%" PRIx64, (uint64_t)arg->integer);
    case ARG_BOOL:
        return arg->integer ? "true" : "false";
    case ARG_REAL:
        return sheet_format(sheet, "%.15g", arg->real);
    case ARG_STRING:
        return arena_copy(&sheet->texts, arg->text).data;
    default:
        return "null";
    }
}

static bool write_arg(void *context, const struct arg *arg)
{
    struct sheet *sheet = context;
    sheet_text(sheet, arena_copy(&sheet->texts, arg->key).data, arg_text(sheet, arg));
    return true;
}

void sheet_args(struct sheet *sheet, int64_t set)
{
    sheet_section(sheet, "Arguments");
    if (set != CELL_NULL)
        args_visit(&sheet->args, set, (struct arg_visitor){write_arg, sheet});
}

void sheet_arrow(struct sheet *sheet, const char *kind, struct place from, struct place to)
{
    if (from.uri && to.uri)
        vector_push(&sheet->arrows, {kind, from, to});
}
