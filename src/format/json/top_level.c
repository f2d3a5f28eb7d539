/* The members of the outermost object other than the events. A file may be read twice, but they are noted once. */
#include "format/json/document.h"

enum { PIECE_BYTES = 256 << 10 };

static bool is_new(struct json_document *document)
{
    if (document->position < document->reader->noted_until)
        return false;
    document->reader->noted_until = document->position + 1;
    return true;
}

static void add_fact(struct json_document *document, struct str key, struct str value)
{
    static const char prefix[] = "json_metadata.";
    struct trace_file *file = document->reader->file;
    byte_buffer *text = &document->text;
    text->count = 0;
    vector_reserve(text, sizeof(prefix));
    text->count = (size_t)(stpcpy(text->items, prefix) - text->items);
    json_unescape(key, text);
    struct file_fact fact = {string_pool_intern(file->strings, (struct str){text->items, text->count})};

    struct arg arg = json_to_arg(value, text);
    if (arg.type == ARG_NULL)
        return;
    if (arg.type == ARG_INT || arg.type == ARG_BOOL)
        fact.integer = arg.integer;
    else if (arg.type == ARG_REAL && arg.real > -0x1p63 && arg.real < 0x1p63 && arg.real == (double)(int64_t)arg.real)
        fact.integer = (int64_t)arg.real;
    else
        fact.text = string_pool_intern(file->strings, arg.type == ARG_STRING ? arg.text : value);
    vector_push(&file->facts, fact);
}

static void note_host(struct trace_file *file, struct str value)
{
    if (value.size <= 2 || value.data[0] != '"' || trace_file_find_fact(file, "host_name"))
        return;
    byte_buffer buffer = {0};
    trace_file_add_fact(file, "host_name", json_to_text(value, &buffer));
    vector_free(&buffer);
}

/* PyTorch gives a rank of -1 to a process that is in no group. */
static void note_count(struct trace_file *file, struct str object, const char *name)
{
    int64_t number;
    if (json_to_integer(json_member(object, name), &number) && number >= 0 && !trace_file_find_fact(file, name))
        vector_push(&file->facts, {string_pool_intern(file->strings, str_from(name)), STRING_NONE, number});
}

static void note_machine(struct trace_file *file, struct str key, struct str value)
{
    if (json_key_is(key, STR("host_name"))) {
        note_host(file, value);
    } else if (json_key_is(key, STR("distributedInfo"))) {
        note_count(file, value, "rank");
        note_count(file, value, "world_size");
    } else if (json_key_is(key, STR("metadata"))) {
        note_host(file, json_member(value, "host_name"));
        note_host(file, json_member(value, "hostname"));
    }
}

void json_peek_at_machine(struct trace_file *file, struct str head)
{
    static const char events_key[] = "\"traceEvents\"";
    const char *events = memmem(head.data, head.size, events_key, sizeof(events_key) - 1);
    if (events)
        head = str_between(head.data, events);
    for (struct json_walk walk = json_walk(head); walk.is_object && json_next(&walk);)
        note_machine(file, walk.key, walk.value);
}

void json_note_member(struct json_document *document, struct str key, struct str value)
{
    struct json_reader *reader = document->reader;
    if (!is_new(document))
        return;
    document->text.count = 0;
    json_unescape(key, &document->text);
    string_id name =
        string_pool_intern(reader->file->strings, (struct str){document->text.items, document->text.count});
    vector_push(&reader->top_values, {name, json_window_offset(&document->window, value.data), value.size});
    note_machine(reader->file, key, value);
    if (!json_key_is(key, STR("metadata")))
        return;
    for (struct json_walk walk = json_walk(value); walk.is_object && json_next(&walk);)
        add_fact(document, walk.key, walk.value);
}

struct str json_top_value(const struct json_reader *reader, const char *key, byte_buffer *buffer)
{
    string_id wanted = string_pool_find(reader->file->strings, str_from(key));
    vector_each(value, &reader->top_values) {
        if (value->key == wanted)
            return input_load(reader->file->input, value->offset, value->size, buffer);
    }
    return STR("");
}

void json_take_system_trace(struct json_document *document)
{
    struct trace_file *file = document->reader->file;
    struct json_window *window = &document->window;
    bool keep = is_new(document), closed = false;
    do {
        json_window_load(window, file->input, document->position, PIECE_BYTES);
        document->text.count = 0;
        size_t used = json_unescape_part(window->text, !window->reaches_end, &document->text);
        closed = window->text.data[used] == '"';
        document->position += used + closed;
        if (!keep || document->text.count == 0)
            continue;
        if (!document->spill)
            document->spill = input_new_spill();
        input_append(document->spill, document->text.items, document->text.count);
    } while (!closed && !window->reaches_end);
    if (document->spill) {
        input_seal(document->spill, NULL);
        vector_push(&file->embedded, document->spill);
        document->spill = NULL;
    }
}
