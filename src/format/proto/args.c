/* The arguments of kernel events, read again from their bundles when a query asks for them. */
#include <stdio.h>

#include "format/proto/decoder.h"

/* One event's arguments while they are shown. */
struct showing {
    const struct proto_index *index;
    const struct bundle *bundle;
    struct arg_visitor visitor;
};

static bool holds(const struct bundle *bundle, uint64_t position)
{
    return position - bundle->position < bundle->extent.size;
}

static const struct bundle *find_bundle(const struct proto_index *index, uint64_t position)
{
    if (index->bundles.count == 0)
        return NULL;
    const struct bundle *first = index->bundles.items;
    for (size_t count = index->bundles.count; count > 1; count -= count / 2)
        first += first[count / 2].position <= position ? count / 2 : 0;
    return holds(first, position) ? first : NULL;
}

static struct open_bundle *open_bundle_at(struct proto_decoder *decoder, uint64_t position)
{
    if (decoder->last_open && decoder->last_open->bundle && holds(decoder->last_open->bundle, position))
        return decoder->last_open;
    const struct bundle *bundle = find_bundle(decoder->index, position);
    if (!bundle)
        return NULL;
    struct open_bundle *open = &decoder->open[bundle->stream % COUNT_OF(decoder->open)];
    if (open->bundle != bundle) {
        open->bundle = NULL; /* in case loading raises */
        open->has_compact = false;
        index_load(decoder->index, &bundle->extent, &open->bytes);
        open->bundle = bundle;
    }
    return decoder->last_open = open;
}

static bool show_string(const struct showing *showing, struct str key, string_id text)
{
    return text == STRING_NONE ||
           arg_visit_text(showing->visitor, key, string_pool_get(showing->index->file->strings, text));
}

static double real_of(const struct wire_field *field)
{
    float narrow;
    double wide;
    memcpy(&narrow, &field->value, sizeof(narrow));
    memcpy(&wide, &field->value, sizeof(wide));
    return wire_type(field) == WIRE_FIXED32 ? narrow : wide;
}

static bool show_value(const struct showing *showing, struct str key, enum value_type type,
                       const struct wire_field *field)
{
    if (wire_type(field) == WIRE_BYTES)
        return arg_visit_text(showing->visitor, key, wire_bytes(field));
    if (type == VALUE_REAL && wire_type(field) != WIRE_VARINT)
        return arg_visit_real(showing->visitor, key, real_of(field));
    string_id symbol = type == VALUE_SYMBOL ? index_symbol(showing->index, showing->bundle, field->value) : STRING_NONE;
    if (symbol != STRING_NONE)
        return show_string(showing, key, symbol);
    return arg_visit_integer(showing->visitor, key, type == VALUE_INT ? ARG_INT : ARG_UINT, (int64_t)field->value);
}

/* `schema` may be NULL. */
static void show_payload(const struct showing *showing, const struct event_schema *schema, struct str payload)
{
    struct wire wire = wire_of(payload);
    for (struct wire_field field; wire_next(&wire, &field);) {
        uint32_t number = wire_number(&field);
        struct schema_field known = {.type = VALUE_INT};
        if (schema && number < schema->field_limit)
            known = schema->fields[number];
        char numbered[32];
        if (known.key.size == 0)
            known.key = (struct str){numbered, (size_t)snprintf(numbered, sizeof(numbered), "field_%u", number)};
        if (!show_value(showing, known.key, (enum value_type)known.type, &field))
            return;
    }
}

static void show_generic(const struct showing *showing, struct string_cache *strings, struct str payload)
{
    string_id name = string_cache_intern(strings, wire_get_bytes(payload, GENERIC_NAME));
    const struct schemas *schemas = &showing->index->schemas;
    const struct event_type *declared = schemas->catalog->types[schemas_type_of_generic(schemas, name, payload)];
    struct wire wire = wire_of(payload);
    for (struct wire_field field, value; wire_next(&wire, &field);) {
        if (field.tag != GENERIC_FIELD)
            continue;
        struct str key = generic_field_parse(wire_bytes(&field), &value);
        int slot = event_type_find_field(declared, key);
        bool is_symbol = slot >= 0 && declared->fields[slot].kind == FIELD_SYMBOL;
        if (value.tag && !show_value(showing, key, is_symbol ? VALUE_SYMBOL : VALUE_INT, &value))
            return;
    }
}

static struct last_switch last_switch_of(const struct bundle *bundle, const struct compact_sched *compact)
{
    if (compact->switches.rows.count == 0)
        return (struct last_switch){.bundle = bundle};
    return (struct last_switch){bundle, *vector_last(&compact->switches.rows), true};
}

static void decode_compact(struct proto_decoder *decoder, const struct bundle *bundle, const char *bytes,
                           struct compact_sched *compact)
{
    compact_sched_decode(compact, (struct str){bytes + bundle->compact_at, bundle->compact_size}, &decoder->strings);
}

static void open_compact(struct proto_decoder *decoder, struct open_bundle *open)
{
    decode_compact(decoder, open->bundle, open->bytes.items, &open->compact);
    open->has_compact = true;
    if (open->compact.switches.rows.count && open->latest.bundle != open->bundle) {
        open->earlier = open->latest;
        open->latest = last_switch_of(open->bundle, &open->compact);
    }
}

/* The switch before this one on its CPU, or NULL. A scan in order of time has always just seen it. */
static const struct compact_row *previous_switch(struct proto_decoder *decoder, struct open_bundle *open,
                                                 const struct compact_row *row)
{
    if (row != open->compact.switches.rows.items)
        return row - 1;
    if (open->bundle->last_switching == NO_BUNDLE)
        return NULL;
    const struct bundle *wanted = &decoder->index->bundles.items[open->bundle->last_switching];
    if (open->earlier.bundle != wanted) {
        decode_compact(decoder, wanted, index_load(decoder->index, &wanted->extent, &decoder->bytes).data,
                       &decoder->compact);
        open->earlier = last_switch_of(wanted, &decoder->compact);
    }
    return open->earlier.exists ? &open->earlier.row : NULL;
}

/* In both events a thread is three fields in a row: its name, id and priority. */
static bool show_thread(const struct showing *showing, const struct schema_field *fields, const struct compact_row *row)
{
    return show_string(showing, fields[0].key, (string_id)row->of[COLUMN_COMM]) &&
           arg_visit_integer(showing->visitor, fields[1].key, ARG_INT, (int32_t)row->of[COLUMN_PID]) &&
           arg_visit_integer(showing->visitor, fields[2].key, ARG_INT, (int32_t)row->of[COLUMN_PRIO]);
}

static void show_switch(const struct showing *showing, const struct compact_row *before, const struct compact_row *row)
{
    const struct schema_field *fields = showing->index->schemas.direct[FTRACE_SCHED_SWITCH]->fields;
    if ((!before || show_thread(showing, &fields[SWITCH_PREV_COMM], before)) &&
        arg_visit_integer(showing->visitor, fields[SWITCH_PREV_STATE].key, ARG_INT, row->of[COLUMN_STATE_OR_CPU]))
        show_thread(showing, &fields[SWITCH_NEXT_COMM], row);
}

static void show_waking(const struct showing *showing, const struct compact_row *row)
{
    const struct schema_field *fields = showing->index->schemas.direct[FTRACE_SCHED_WAKING]->fields;
    if (show_thread(showing, &fields[WAKING_COMM], row))
        arg_visit_integer(showing->visitor, fields[WAKING_TARGET_CPU].key, ARG_INT, row->of[COLUMN_STATE_OR_CPU]);
}

static const struct compact_row *find_row(const struct compact_rows *rows, const char *at)
{
    if (!rows->rows.count || (size_t)(at - rows->stamps) >= rows->rows.count)
        return NULL;
    return &rows->rows.items[at - rows->stamps];
}

static void show_compact(const struct showing *showing, struct proto_decoder *decoder, struct open_bundle *open,
                         const char *at)
{
    if (!open->has_compact)
        open_compact(decoder, open);
    const struct compact_row *switched = find_row(&open->compact.switches, at);
    const struct compact_row *woken = find_row(&open->compact.wakings, at);
    if (switched)
        show_switch(showing, previous_switch(decoder, open, switched), switched);
    else if (woken)
        show_waking(showing, woken);
}

void read_event_args(struct proto_decoder *decoder, uint64_t ref, struct arg_visitor visitor)
{
    struct open_bundle *open = open_bundle_at(decoder, ref);
    if (!open)
        return;
    struct showing showing = {decoder->index, open->bundle, visitor};
    uint64_t offset = ref - open->bundle->position;
    struct wire wire = {open->bytes.items + offset, open->bytes.items + open->bytes.count};
    if (offset - open->bundle->compact_at < open->bundle->compact_size) {
        show_compact(&showing, decoder, open, wire.at);
        return;
    }
    struct wire_field field;
    struct ftrace_event event;
    if (!wire_next(&wire, &field) || field.tag != BUNDLE_EVENT || !ftrace_event_parse(wire_bytes(&field), &event))
        return;
    if (event.number == FTRACE_GENERIC)
        show_generic(&showing, &decoder->strings, event.payload);
    else
        show_payload(&showing, schemas_find(&decoder->index->schemas, event.number), event.payload);
}
