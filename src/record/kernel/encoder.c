#include "record/kernel/encoder.h"

#include <stdio.h>

#include "format/dat/plan.h"
#include "format/proto/schema.h"
#include "format/proto/tags.h"
#include "record/proc_file.h"

struct numbered_field {
    const struct dat_field *field;
    uint32_t number;
    enum { AS_INTEGER, AS_TEXT, AS_SYMBOL } form;
};

/* What the table of known events says of the message's fields: "name:type" for each number from 1. */
static struct str known_fields(uint16_t number)
{
    for (size_t i = 0; i < known_event_count; i++) {
        if (known_events[i].number == number)
            return str_from(known_events[i].fields);
    }
    return STR("");
}

static bool has_number(const struct event_encoding *encoding, uint32_t number)
{
    vector_each(field, &encoding->fields) {
        if (field->number == number)
            return true;
    }
    return false;
}

/* Fields that no model reads, for those who look at the event. */
static void add_known_fields(struct event_encoding *encoding)
{
    struct str words = known_fields(encoding->number);
    for (uint32_t number = 1; words.size; number++) {
        struct str type = str_split(&words, ' ');
        const struct dat_field *field = dat_layout_find(&encoding->event->layout, str_split(&type, ':'));
        if (!field || field->is_symbol || has_number(encoding, number))
            continue;
        bool is_text = field->is_text || field->is_text_pointer;
        if (str_equal(type, STR("s")) ? is_text : !is_text && !field->is_array)
            vector_push(&encoding->fields, {field, number, is_text ? AS_TEXT : AS_INTEGER});
    }
}

/* False if Perfetto has no message for the event, or one without a field that a model reads. */
static bool number_fields(struct event_encoding *encoding)
{
    const struct event_type *type = encoding->event->type;
    if (!type || !type->proto_number)
        return false;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct event_field *declared = &type->fields[i];
        const struct dat_field *field = dat_find_declared(&encoding->event->layout, declared);
        if (!field ||
            (declared->kind == FIELD_UNUSED && (!declared->proto_number || field->is_array != field->is_text)))
            continue;
        if (!declared->proto_number)
            return false;
        bool is_text = declared->kind == FIELD_NAME || declared->kind == FIELD_TEXT ||
                       (declared->kind == FIELD_UNUSED && (field->is_text || field->is_text_pointer));
        vector_push(&encoding->fields, {field, declared->proto_number,
                                        declared->kind == FIELD_SYMBOL ? AS_SYMBOL
                                        : is_text                      ? AS_TEXT
                                                                       : AS_INTEGER});
    }
    encoding->number = type->proto_number;
    add_known_fields(encoding);
    return true;
}

static void find_role(struct event_encoding *encoding)
{
    static const struct {
        const char *event, *fields[SCHED_FIELD_COUNT];
        int role;
    } roles[] = {
        {"sched_switch", {"next_pid", "next_prio", "prev_state", "next_comm"}, ROLE_SWITCH},
        {"sched_waking", {"pid", "prio", "target_cpu", "comm"}, ROLE_WAKING},
        {"task_newtask", {"pid"}, ROLE_NEW_TASK},
        {"sched_process_exec", {"pid"}, ROLE_NEW_TASK},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        bool fits = strcmp(roles[i].event, encoding->event->name) == 0;
        for (size_t at = 0; fits && at < SCHED_FIELD_COUNT && roles[i].fields[at]; at++) {
            const struct dat_field *field = dat_layout_find(&encoding->event->layout, str_from(roles[i].fields[at]));
            fits = field && field->is_array == (at == SCHED_FIELD_COMM);
            encoding->role_fields[at] = field;
        }
        if (fits)
            encoding->role = roles[i].role;
    }
}

static void plan(struct event_encoding *encoding, const struct chosen_event *event)
{
    encoding->event = event;
    encoding->min_size = RECORD_COMMON_BYTES;
    vector_each(field, &event->layout.fields)
        encoding->min_size = (uint32_t)max_u64(encoding->min_size, field->offset + field->size);
    if (number_fields(encoding)) {
        find_role(encoding);
        return;
    }
    encoding->number = FTRACE_GENERIC;
    encoding->fields.count = 0;
    vector_each(field, &event->layout.fields) {
        bool is_text = field->is_text || field->is_text_pointer;
        vector_push(&encoding->fields, {field, 0, field->is_symbol ? AS_SYMBOL : is_text ? AS_TEXT : AS_INTEGER});
    }
}

void encoder_init(struct event_encoder *encoder, const struct event_choice *choice)
{
    vector_each(event, &choice->chosen) {
        struct event_encoding *encoding = vector_at(&encoder->by_id, event->id);
        if (!encoding->event)
            plan(encoding, event);
    }
}

static void load_symbols(struct dat_symbols *symbols, enum dat_option kind, const char *folder, const char *name)
{
    dat_symbols_init(symbols, NULL, kind);
    dat_symbols_parse(symbols, name ? proc_file_read(&symbols->text, "%s/%s", folder, name) : STR(""));
}

void encoder_load_symbols(struct event_encoder *encoder, const struct tracing *tracing)
{
    bool needs_functions = false, needs_constants = false;
    vector_each(encoding, &encoder->by_id) {
        vector_each(field, &encoding->fields) {
            needs_functions |= field->form == AS_SYMBOL;
            needs_constants |= field->form == AS_TEXT && !field->field->is_array;
        }
    }
    load_symbols(&encoder->constants, OPTION_PRINTK, tracing->folder, needs_constants ? "printk_formats" : NULL);
    load_symbols(&encoder->functions, OPTION_KALLSYMS, "/proc", needs_functions ? "kallsyms" : NULL);
}

void encoder_free(struct event_encoder *encoder)
{
    vector_each(encoding, &encoder->by_id)
        vector_free(&encoding->fields);
    vector_free(&encoder->by_id);
    dat_symbols_free(&encoder->functions);
    dat_symbols_free(&encoder->constants);
    map_free(&encoder->symbol_ids);
    vector_free(&encoder->new_symbols);
}

static uint32_t intern_symbol(struct event_encoder *encoder, struct str name)
{
    uint32_t id = map_get(&encoder->symbol_ids, (uintptr_t)name.data, 0);
    if (id != MAP_MISSING)
        return id;
    id = (uint32_t)encoder->symbol_ids.count + 1;
    map_put(&encoder->symbol_ids, (uintptr_t)name.data, 0, id);
    size_t symbol = proto_begin(&encoder->new_symbols, INTERNED_KERNEL_SYMBOL);
    proto_put_uint(&encoder->new_symbols, INTERNED_STRING_ID, id);
    proto_put_bytes(&encoder->new_symbols, INTERNED_STRING_TEXT, name);
    proto_end(&encoder->new_symbols, symbol);
    return id;
}

/* The text that an address stands for. Its data is NULL if the kernel does not say. */
static struct str text_at(struct event_encoder *encoder, const struct numbered_field *step, const char *from)
{
    return dat_symbols_find(step->form == AS_SYMBOL ? &encoder->functions : &encoder->constants,
                            dat_number(from, step->field->item_size, HOST_IS_BIG_ENDIAN));
}

static void put_typed_field(struct event_encoder *encoder, const struct numbered_field *step, struct str record,
                            struct proto_writer *writer)
{
    struct str bytes = dat_field_bytes(step->field, record, HOST_IS_BIG_ENDIAN);
    if (step->form == AS_INTEGER) {
        proto_put_int(writer, WIRE_INT(step->number), record_integer(step->field, bytes.data));
        return;
    }
    struct str text = step->field->is_array ? dat_terminated(bytes) : text_at(encoder, step, bytes.data);
    if (text.data && step->form == AS_SYMBOL)
        proto_put_uint(writer, WIRE_INT(step->number), intern_symbol(encoder, text));
    else if (text.data)
        proto_put_bytes(writer, WIRE_LEN(step->number), text);
}

/* `bytes` begins with one item of the field, or is all of its text. */
static void put_generic_item(struct event_encoder *encoder, const struct numbered_field *step, struct str key,
                             struct str bytes, struct proto_writer *writer)
{
    const struct dat_field *field = step->field;
    struct str text = field->is_text             ? dat_terminated(bytes)
                      : step->form == AS_INTEGER ? (struct str){0}
                                                 : text_at(encoder, step, bytes.data);
    size_t item = proto_begin(writer, GENERIC_FIELD);
    proto_put_bytes(writer, GENERIC_KEY, key);
    if (text.data)
        proto_put_bytes(writer, GENERIC_TEXT, text);
    else
        proto_put_int(writer, field->is_signed && !field->is_pointer ? GENERIC_INT : GENERIC_UINT,
                      record_integer(field, bytes.data));
    proto_end(writer, item);
}

/* An array's items are named as those of a trace.dat are. */
static void put_generic_field(struct event_encoder *encoder, const struct numbered_field *step, struct str record,
                              struct proto_writer *writer)
{
    const struct dat_field *field = step->field;
    struct str bytes = dat_field_bytes(field, record, HOST_IS_BIG_ENDIAN);
    if (field->is_text || !field->is_array) {
        put_generic_item(encoder, step, field->name, bytes, writer);
        return;
    }
    for (size_t i = 0; i < bytes.size / field->item_size; i++) {
        char key[128];
        snprintf(key, sizeof(key), "%.*s[%zu]", STR_ARG(field->name), i);
        put_generic_item(encoder, step, str_from(key), str_skip(bytes, i * field->item_size), writer);
    }
}

void encoder_put_event(struct event_encoder *encoder, const struct event_encoding *encoding, uint64_t ts,
                       struct str record, struct proto_writer *writer)
{
    size_t event = proto_begin(writer, BUNDLE_EVENT);
    proto_put_uint(writer, FTRACE_TIMESTAMP, ts);
    proto_put_uint(writer, FTRACE_PID, (uint32_t)record_tid(record));
    proto_put_uint(writer, FTRACE_EVENT_FLAGS, (unsigned char)record.data[RECORD_FLAGS]);
    size_t payload = proto_begin(writer, WIRE_LEN(encoding->number));
    if (encoding->number == FTRACE_GENERIC) {
        proto_put_bytes(writer, GENERIC_NAME, encoding->event->layout.name);
        vector_each(field, &encoding->fields)
            put_generic_field(encoder, field, record, writer);
    } else {
        vector_each(field, &encoding->fields)
            put_typed_field(encoder, field, record, writer);
    }
    proto_end(writer, payload);
    proto_end(writer, event);
}
