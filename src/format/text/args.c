/* An event's arguments, read again from its line when a query asks for them. */
#include <stdio.h>

#include "format/text/pairs.h"
#include "format/text/reader.h"

enum { USUAL_LINE_BYTES = 512, MAX_STACK_FRAMES = 1024 };

/* Reads the line at `*offset`, and moves that to the next. Returns false at the end, or if the line is too long. */
static bool load_line(struct text_decoder *decoder, uint64_t *offset, struct line *line)
{
    struct str bytes = input_cache_read(&decoder->input, *offset, USUAL_LINE_BYTES);
    if (bytes.size == 0)
        return false;
    if (!memchr(bytes.data, '\n', bytes.size))
        bytes = input_cache_read(&decoder->input, *offset, LINE_MAX_BYTES + 1);
    struct str rest = bytes, whole = str_split(&rest, '\n');
    *line = (struct line){line_without_padding(line_without_ending(whole)), *offset, LINE_WHOLE};
    if (line->text.size == bytes.size)
        line->state = LINE_CUT_OFF;
    *offset += whole.size + 1;
    return whole.size <= LINE_MAX_BYTES;
}

/* The line at `*offset`, if it is whole and no event. */
static bool load_aside(struct text_decoder *decoder, uint64_t *offset, struct line *line, struct aside *aside)
{
    struct line_head head;
    if (!load_line(decoder, offset, line) || line->state != LINE_WHOLE || line_head_parse(line->text, &head))
        return false;
    *aside = aside_parse(line->text);
    return true;
}

static bool show_hex(struct arg_visitor visitor, struct str key, uint64_t number)
{
    /* Kernel addresses fill the top of the range, and small negative numbers the very top. */
    bool is_address = number >> 56 == 0xff && (int64_t)number < -4096;
    return arg_visit_integer(visitor, key, is_address ? ARG_POINTER : ARG_INT, (int64_t)number);
}

/* Shows a value of which nothing is known but its spelling. */
static bool show_guessed(struct arg_visitor visitor, struct str key, struct str text)
{
    /* Kernels pad hexadecimal to eight digits or more, and some such values happen to have no letter. */
    bool is_padded = text.size >= 8 && text.data[0] == '0' && is_digit(text.data[1]);
    uint64_t number;
    const char *end = text.size && !is_padded ? scan_integer(text.data, &number) : NULL;
    if (end && end <= text_end(text)) {
        struct str unit = str_between(end, text_end(text));
        bool has_unit = str_starts_with(unit, STR(" [")) && ends_with(unit, STR("]")) && unit.size <= 8;
        if (unit.size == 0 && has_hex_prefix(text.data))
            return show_hex(visitor, key, number);
        if (unit.size == 0 || has_unit)
            return arg_visit_integer(visitor, key, text.data[0] != '-' && number >> 63 ? ARG_UINT : ARG_INT,
                                     (int64_t)number);
        double real;
        if (unit.data[0] == '.' && text.size < 16 && str_to_real(text, &real))
            return arg_visit_real(visitor, key, real);
    }
    return arg_visit_text(visitor, key, text);
}

static bool show_pair(struct arg_visitor visitor, struct pair pair)
{
    char buffer[ARRAY_MAX_BYTES];
    if (ends_with(pair.key, STR("comm")))
        return arg_visit_text(visitor, pair.key, value_string(pair.value, buffer));
    return show_guessed(visitor, pair.key, pair.value);
}

static bool show_value(const struct text_reader *reader, struct arg_visitor visitor, struct str key,
                       const struct value *value)
{
    char buffer[ARRAY_MAX_BYTES];
    const struct slot *slot = value->slot;
    switch (slot->kind) {
    case FIELD_INT:
        return arg_visit_integer(visitor, key, ARG_INT,
                                 slot->syntax == SYNTAX_STRING ? value_of_words(value) : (int64_t)value->number);
    case FIELD_POINTER:
        return value_is_hidden_pointer(value) || arg_visit_integer(visitor, key, ARG_POINTER, (int64_t)value->number);
    case FIELD_NAME:
    case FIELD_TEXT:
        return arg_visit_text(visitor, key, value_string(value->text, buffer));
    case FIELD_SYMBOL:
        if (value_symbol(value->text).size)
            return arg_visit_text(visitor, key, value_symbol(value->text));
        break;
    case FIELD_TASK_STATE:
        return arg_visit_text(visitor, key, task_state_spell(value_task_state(value, reader->dialect), buffer));
    case FIELD_UNUSED:
        break;
    }
    if (slot->syntax == SYNTAX_HEX)
        return show_hex(visitor, key, value->number);
    return show_pair(visitor, (struct pair){key, value->text});
}

static bool show_pairs(struct arg_visitor visitor, struct pairs pairs)
{
    for (struct pair pair; pairs_next(&pairs, &pair);) {
        if (!show_pair(visitor, pair))
            return false;
    }
    return true;
}

static bool show_declared_pairs(const struct text_reader *reader, struct arg_visitor visitor, struct pairs pairs,
                                const struct match *match)
{
    const struct value *value = match->values, *end = value + match->count;
    for (struct pair pair; pairs_next(&pairs, &pair);) {
        bool is_field = value < end && value->text.data == pair.value.data;
        if (!(is_field ? show_value(reader, visitor, pair.key, value++) : show_pair(visitor, pair)))
            return false;
    }
    return true;
}

static bool show_match(const struct text_reader *reader, struct arg_visitor visitor, const struct match *match)
{
    struct str rest = match->rest;
    for (size_t i = 0; i < match->count; i++) {
        struct value value = match->values[i];
        /* A last string runs to the line's end, over any pairs that a later kernel added. */
        if (i + 1 == match->count && rest.size == 0 && value.slot->kind == FIELD_UNUSED &&
            value.slot->syntax == SYNTAX_STRING) {
            struct pairs pairs = pairs_of(value.text, NULL);
            if (pairs.sign == '=') {
                value.text = pairs.lead;
                rest = pairs.rest;
            }
        }
        if (value.slot->key.size && !show_value(reader, visitor, value.slot->key, &value))
            return false;
    }
    return show_pairs(visitor, pairs_of(rest, NULL));
}

/* With the option func-args, the function's arguments follow its name. */
static bool show_function(struct arg_visitor visitor, struct str key, struct str text)
{
    text = str_split(&text, '(');
    struct str symbol = value_symbol(text);
    uint64_t address;
    if (symbol.size == 0 && text.size && scan_hex(text.data, &address))
        return arg_visit_integer(visitor, key, ARG_POINTER, (int64_t)address);
    return symbol.size == 0 || arg_visit_text(visitor, key, symbol);
}

/* "callee <-caller" from the kernel, "callee <-- caller" from trace-cmd and perf. */
static bool show_call(struct arg_visitor visitor, struct str text)
{
    const char *arrow = find_text(text, STR(" <-"));
    struct str caller = arrow ? str_between(arrow + 3, text_end(text)) : STR("");
    take_prefix(&caller, STR("- "));
    return show_function(visitor, STR("ip"), text) && show_function(visitor, STR("parent_ip"), caller);
}

/* NULL if nothing describes the event's text. */
static const struct binding *match_event(const struct text_reader *reader, const struct body *body, struct match *match)
{
    uint16_t type = text_find_type(reader, body->system, body->name, 0);
    if (type && text_match_namesakes(reader, &type, body->text, match))
        return &reader->bindings[type];
    for (const struct binding *known = reader->spellings; known < reader->spellings + text_spelling_count; known++) {
        if (str_equal(body->name, str_from(known->type->name)) && binding_match(known, body->text, match))
            return known;
    }
    return NULL;
}

static bool show_event(const struct text_reader *reader, struct arg_visitor visitor, const struct body *body)
{
    struct match match;
    const struct binding *binding = match_event(reader, body, &match);
    if (binding && match.as_pairs)
        return show_declared_pairs(reader, visitor, pairs_of(body->text, binding->type), &match);
    if (binding)
        return show_match(reader, visitor, &match);
    if (str_equal(body->name, STR("function")) && !str_starts_with(body->text, STR("ip=")))
        return show_call(visitor, body->text);
    if (str_starts_with(body->name, STR("sys_exit_")) && has_hex_prefix(body->text.data))
        return show_guessed(visitor, STR("ret"), body->text);
    struct pairs pairs = pairs_of(body->text, NULL);
    if (pairs.lead.size && !str_starts_with(pairs.lead, STR("<stack trace")) &&
        !arg_visit_text(visitor, STR("text"), trim_end(body->text)))
        return false;
    return show_pairs(visitor, pairs);
}

static void show_syscall_arguments(struct arg_visitor visitor, struct str text)
{
    struct pairs pairs = pairs_of(text, NULL);
    for (struct pair pair; pairs_next(&pairs, &pair);) {
        uint64_t number;
        bool is_hex = scan_hex(pair.value.data, &number) == text_end(pair.value);
        if (!(is_hex ? show_hex(visitor, pair.key, number) : show_pair(visitor, pair)))
            return;
    }
}

static void append(byte_buffer *buffer, struct str text)
{
    vector_reserve(buffer, text.size + 1);
    memcpy(buffer->items + buffer->count, text.data, text.size);
    buffer->count += text.size;
}

static void show_marker(struct text_decoder *decoder, struct arg_visitor visitor, const struct body *body,
                        uint64_t below)
{
    struct str function = body->label,
               first = body->form == BODY_PRINT ? print_split(body->text, &function) : body->text;
    if (!show_function(visitor, STR("ip"), function))
        return;
    byte_buffer *message = &decoder->message;
    message->count = 0;
    append(message, first);
    size_t size = message->count;
    struct line line;
    struct aside aside;
    for (bool more = marker_may_continue(first); more && message->count < (size_t)EVENT_MAX_WORDS * 8;) {
        more = load_aside(decoder, &below, &line, &aside) && (aside.kind == ASIDE_BLANK || aside.kind == ASIDE_PROSE);
        append(message, STR("\n"));
        if (more && aside.kind == ASIDE_PROSE) {
            append(message, line.text);
            size = message->count;
        }
    }
    arg_visit_text(visitor, STR("buf"), (struct str){message->items, size});
}

static void show_stack(struct text_decoder *decoder, struct arg_visitor visitor, uint64_t below, int depth)
{
    struct line line;
    struct aside aside;
    for (; depth < MAX_STACK_FRAMES; depth++) {
        bool is_read = load_aside(decoder, &below, &line, &aside);
        if (is_read && aside.may_be_source_line)
            is_read = load_aside(decoder, &below, &line, &aside);
        if (!is_read || aside.kind != ASIDE_STACK_FRAME)
            return;
        char key[32];
        int size = snprintf(key, sizeof(key), "caller[%d]", depth);
        if (!arg_visit_text(visitor, (struct str){key, (size_t)size}, aside.frame))
            return;
    }
}

static void show_event_and_stack(struct text_decoder *decoder, struct arg_visitor visitor, const struct body *body,
                                 enum layout layout, uint64_t below)
{
    /* `trace-cmd report -N` prints a stack's first frame on the event's own line. */
    bool is_stack = ends_with(body->name, STR("_stack"));
    struct aside first = is_stack ? aside_parse(body->text) : (struct aside){0};
    bool has_first = first.kind == ASIDE_STACK_FRAME;
    bool goes_on =
        has_first ? arg_visit_text(visitor, STR("caller[0]"), first.frame) : show_event(decoder->reader, visitor, body);
    if (goes_on && (is_stack || layout == LAYOUT_PERF))
        show_stack(decoder, visitor, below, has_first);
}

void text_read_args(void *context, uint64_t ref, struct arg_visitor visitor)
{
    struct text_decoder *decoder = context;
    struct line line;
    struct line_head head;
    struct body body;
    uint64_t below = ref;
    if (ref >> 48 || !load_line(decoder, &below, &line) || !line_head_parse(line.text, &head) ||
        !body_parse(head.body, head.columns.layout, &body))
        return;
    if (line.state == LINE_CUT_OFF) {
        arg_visit_text(visitor, STR("text"), body.text);
        return;
    }
    if (body.period.size && !show_guessed(visitor, STR("period"), body.period))
        return;
    switch (body.form) {
    case BODY_EVENT:
    case BODY_STACK:
        show_event_and_stack(decoder, visitor, &body, head.columns.layout, below);
        break;
    case BODY_MARKER:
    case BODY_PRINT:
        show_marker(decoder, visitor, &body, below);
        break;
    case BODY_SYS_ENTER:
        show_syscall_arguments(visitor, body.text);
        break;
    case BODY_SYS_EXIT:
        show_guessed(visitor, STR("ret"), body.text);
        break;
    case BODY_FUNCTION:
        show_call(visitor, body.text);
        break;
    case BODY_PERF_RECORD:
        break;
    }
}
