#include "format/text/body.h"

static bool is_one_of(int byte, const char *choices)
{
    return byte && strchr(choices, byte);
}

static bool is_symbol(struct str word)
{
    for (size_t i = 0; i < word.size; i++) {
        if (!is_name_byte(word.data[i]) && !is_one_of(word.data[i], ".+/$-"))
            return false;
    }
    return word.size > 0;
}

/* The function's name may carry a compiler's suffix or an offset. Without symbols, it is an address. */
static bool is_marker_label(struct str label)
{
    if (take_prefix(&label, STR("tracing_mark_write")))
        return label.size == 0 || label.data[0] == '.' || label.data[0] == '+';
    return str_equal(label, STR("0")) || str_starts_with(label, STR("0x")) || find_text(label, STR("+0x"));
}

/*
 * perf prints "system:name" for a tracepoint, and "name:modifiers" for a sample. A counter's terms, as in
 * "cpu_core/cycles:P/", and a breakpoint, as in "mem:0x4000:w", are neither, and stay whole.
 */
static void split_perf_label(struct body *body)
{
    struct str rest = body->label, first = str_split(&rest, ':');
    if (memchr(first.data, '/', first.size) && memchr(rest.data, '/', rest.size))
        return;
    if (str_equal(first, STR("mem")) && str_starts_with(rest, STR("0x")))
        return;
    size_t modifiers = 0;
    while (modifiers < rest.size && is_one_of(rest.data[modifiers], "ukhpPGHSDIWebRX"))
        modifiers++;
    body->name = first;
    if (modifiers < rest.size) {
        body->system = first;
        body->name = str_split(&rest, ':');
    }
}

/* `rest` begins with the colon. */
static bool parse_labelled(struct str label, struct str rest, enum layout layout, struct body *body)
{
    body->name = body->label = label;
    if (layout == LAYOUT_PERF)
        split_perf_label(body);
    if (layout == LAYOUT_PERF ? body->name.size == 0 || has_control_bytes(label) : !is_symbol(label))
        return false;
    if (is_marker_label(body->name)) {
        body->form = BODY_MARKER;
        body->name = STR("print");
    } else if (str_equal(body->name, STR("print")) || str_equal(body->name, STR("bprint")) ||
               str_equal(body->name, STR("bputs"))) {
        body->form = BODY_PRINT;
    }
    body->text = body_text_after(rest.data, text_end(rest), body->form);
    return true;
}

static bool set_form(struct body *body, enum body_form form, struct str name, struct str text)
{
    body->form = form;
    body->name = name;
    body->text = text;
    return true;
}

static struct str build_name(struct body *body, struct str prefix, struct str call)
{
    memcpy(body->built_name, prefix.data, prefix.size);
    memcpy(body->built_name + prefix.size, call.data, call.size);
    return (struct str){body->built_name, prefix.size + call.size};
}

/* The options sym-offset and sym-addr add " [module]" and " <address>" to a function's name. */
static struct str skip_symbol_details(struct str text)
{
    struct str rest = text;
    if (take_prefix(&rest, STR(" [")) && is_symbol(str_split(&rest, ']')))
        text = rest;
    uint64_t address;
    const char *end = str_starts_with(text, STR(" <")) ? scan_hex(text.data + 2, &address) : NULL;
    return end && end < text_end(text) && *end == '>' ? str_between(end + 1, text_end(text)) : text;
}

/* `text` follows the first thread's id, as in "120:R ==> [002] ...". */
static struct str thread_entry_name(struct str text)
{
    enum { STATE_BYTES = 2 };
    uint64_t priority;
    text = trim_start(text);
    if (!take_number(&text, &priority) || !str_starts_with(text, STR(":")))
        return STR("");
    text = str_skip(text, STATE_BYTES);
    if (str_starts_with(text, STR(" ==> [")))
        return STR("context_switch");
    return str_starts_with(text, STR("   + [")) ? STR("wakeup") : STR("");
}

/* The kernel prints what these tracers log without a name. Empty for any other text. */
static struct str tracer_entry_name(struct str text)
{
    enum { OSNOISE_MIN_BYTES = 64 };
    struct str rest = text;
    uint64_t number;
    if (take_prefix(&rest, STR("# ")))
        return find_text(rest, STR(" buf:")) ? STR("raw_data") : STR("");
    bool is_numbered = take_prefix(&rest, STR("#"));
    /* "0: " is the label of a marker in a kernel without symbols. */
    if (!take_number(&rest, &number) || str_starts_with(text, STR("0: ")))
        return STR("");
    if (is_numbered && str_starts_with(trim_start(rest), STR("inner/outer(us): ")))
        return STR("hwlat");
    if (is_numbered)
        return find_text(rest, STR(" timer_latency ")) ? STR("timerlat") : STR("");
    if (take_prefix(&rest, STR(":")))
        return thread_entry_name(rest);
    return rest.size >= OSNOISE_MIN_BYTES && strspn(rest.data, "0123456789 .") >= rest.size ? STR("osnoise") : STR("");
}

static bool parse_unlabelled(struct str word, struct str text, struct body *body)
{
    struct str rest = str_skip(text, word.size), call = word;
    if (str_starts_with(text, STR("<stack trace>")))
        return set_form(body, BODY_STACK, STR("kernel_stack"), str_skip(text, text.size));
    if (str_starts_with(text, STR("<user stack trace>")))
        return set_form(body, BODY_STACK, STR("user_stack"), str_skip(text, text.size));
    if (!is_symbol(word))
        return false;
    if (take_prefix(&call, STR("sys_"))) {
        if (take_prefix(&rest, STR(" -> ")))
            return set_form(body, BODY_SYS_EXIT, build_name(body, STR("sys_exit_"), call), rest);
        if (ends_with(rest, STR(")")) && take_prefix(&rest, STR("("))) {
            rest.size--;
            return set_form(body, BODY_SYS_ENTER, build_name(body, STR("sys_enter_"), call), rest);
        }
    }
    rest = skip_symbol_details(rest);
    if (str_starts_with(rest, STR(":")))
        return parse_labelled(word, rest, LAYOUT_FTRACE, body);
    if (rest.size == 0 || find_text(rest, STR(" <-")))
        return set_form(body, BODY_FUNCTION, STR("function"), text);
    return false;
}

/* `trace-cmd report --ts-diff` prints the time since the last event, as in "(+806)". */
static struct str without_time_difference(struct str text)
{
    struct str rest = text;
    uint64_t difference;
    if (!take_prefix(&rest, STR("(+")) || !take_number(&rest, &difference) || !take_prefix(&rest, STR(")")))
        return text;
    return trim_start(rest);
}

bool body_parse(struct str text, enum layout layout, struct body *body)
{
    text = without_time_difference(trim_start(text));
    body->form = BODY_EVENT;
    body->system = body->label = body->period = (struct str){text.data, 0};
    if (layout == LAYOUT_PERF) {
        struct str rest = text;
        uint64_t period;
        if (take_number(&rest, &period) && str_starts_with(rest, STR(" "))) {
            body->period = str_between(text.data, rest.data);
            text = trim_start(rest);
        }
        if (take_prefix(&text, STR("PERF_RECORD_")))
            return set_form(body, BODY_PERF_RECORD, STR(""), text);
    }
    const char *end = text_end(text);
    struct str word = str_between(text.data, find_byte(text.data, find_byte(text.data, end, ' '), '('));
    if (word.size > EVENT_NAME_MAX_BYTES)
        return false;
    struct str tracer = layout == LAYOUT_PERF ? STR("") : tracer_entry_name(text);
    if (tracer.size)
        return set_form(body, BODY_EVENT, tracer, text);
    if (ends_with(word, STR(":")) && *text_end(word) != '(')
        return parse_labelled((struct str){word.data, word.size - 1}, str_skip(text, word.size - 1), layout, body);
    return layout != LAYOUT_PERF && parse_unlabelled(word, text, body);
}

struct str print_split(struct str text, struct str *function)
{
    struct str rest = text;
    if (take_prefix(&rest, STR("ip="))) {
        *function = str_split(&rest, ' ');
        if (str_starts_with(rest, STR("(")))
            str_split(&rest, ' '); /* the `fields` option repeats a number in decimal */
        if (take_prefix(&rest, STR("buf=")) || take_prefix(&rest, STR("str=")))
            return rest;
    }
    rest = text;
    *function = str_split(&rest, ' ');
    if (ends_with(*function, STR(":"))) {
        function->size--;
        return rest;
    }
    function->size = 0;
    return text;
}

/* atrace's other markers end in a number or in nothing, so that a line below them cannot be theirs. */
bool marker_may_continue(struct str message)
{
    bool is_atrace = message.size == 1 || (message.size > 1 && message.data[1] == '|');
    return !is_atrace || !is_one_of(message.data[0], "ECSF");
}

bool has_control_bytes(struct str line)
{
    for (size_t i = 0; i < line.size; i++) {
        unsigned char byte = (unsigned char)line.data[i];
        if (byte < ' ' && !is_one_of(byte, "\t\r\b\033"))
            return true;
    }
    return false;
}

/* Whether the line holds a CPU column or a time. */
static bool resembles_event(struct str line)
{
    for (size_t i = 0; i + 4 < line.size; i++) {
        const char *at = line.data + i;
        size_t digits = (size_t)__builtin_ctzll(non_digits(load_u64(at + 1)) | UINT64_C(1) << 63) / 8;
        if ((*at == '[' && digits == 3 && at[4] == ']') || (*at == '.' && digits >= 6 && at[1 + digits] == ':'))
            return true;
    }
    return false;
}

static bool take_cpu(struct str *line, struct aside *aside)
{
    uint64_t cpu;
    if (!take_number(line, &cpu) || cpu >= MAX_CPUS)
        return false;
    aside->cpu = (uint16_t)cpu;
    return true;
}

/* "CPU:1 [LOST 5 EVENTS]" from the kernel, "CPU:1 [5 EVENTS DROPPED]" from trace-cmd. Both may lack the count. */
static bool parse_lost(struct str line, struct aside *aside)
{
    struct str rest = line;
    if (ends_with(str_split(&rest, ' '), STR(":")))
        line = trim_start(rest);
    if (!take_prefix(&line, STR("CPU:")) || !take_cpu(&line, aside) || !take_prefix(&line, STR(" [")))
        return false;
    take_prefix(&line, STR("LOST "));
    take_number(&line, &aside->count);
    line = trim_start(line);
    return str_equal(line, STR("EVENTS]")) || str_equal(line, STR("EVENTS DROPPED]"));
}

static bool parse_buffer_started(struct str line, struct aside *aside)
{
    return take_prefix(&line, STR("##### CPU ")) && take_cpu(&line, aside) &&
           str_starts_with(line, STR(" buffer started"));
}

/* "=> function (address)" from ftrace, perhaps indented; a tab, then "address function (file)" from perf. */
static bool parse_stack_frame(struct str line, struct aside *aside)
{
    if (!take_prefix(&line, STR("=> ")) && !take_prefix(&line, STR(" => ")) && !take_prefix(&line, STR("\t=> "))) {
        uint64_t address;
        const char *end = take_prefix(&line, STR("\t")) ? scan_hex(skip_spaces(line.data), &address) : NULL;
        if (!end || (end < text_end(line) && *end != ' '))
            return false;
        if (end < text_end(line))
            line = str_between(end, text_end(line));
    }
    line = trim_start(line);
    const char *place = ends_with(line, STR(")")) ? memrchr(line.data, '(', line.size) : NULL;
    aside->frame = place && place > line.data ? trim_end(str_between(line.data, place)) : line;
    return true;
}

/* perf's `srcline` field: two spaces, then "file:line" or "object[address]". */
static bool is_source_line(struct str line)
{
    if (!take_prefix(&line, STR("  ")))
        return false;
    struct str place = str_split(&line, ' ');
    const char *colon = memrchr(place.data, ':', place.size);
    uint64_t number;
    return (line.size == 0 || str_equal(line, STR("(inlined)"))) &&
           (ends_with(place, STR("]")) || (colon && scan_decimal(colon + 1, &number) == text_end(place)));
}

static bool is_tool_remark(struct str line)
{
    uint64_t number;
    if (ends_with(line, STR(" [SUBBUFFER START]")) || str_starts_with(line, STR("PERF_RECORD_FINISHED_")))
        return true;
    if (take_prefix(&line, STR("cpus=")) || take_prefix(&line, STR("version = ")))
        return take_number(&line, &number) && line.size == 0;
    if (take_prefix(&line, STR("CPU ")))
        return take_number(&line, &number) && str_equal(line, STR(" is empty"));
    return str_equal(line, STR("TRACE:"));
}

static enum aside_kind classify(struct str line, struct aside *aside)
{
    struct str bare = trim_end(trim_start(line));
    if (bare.size == 0 || str_equal(bare, STR("\t")))
        return ASIDE_BLANK;
    if (parse_stack_frame(line, aside))
        return ASIDE_STACK_FRAME;
    if (parse_lost(bare, aside))
        return ASIDE_LOST;
    if (parse_buffer_started(bare, aside))
        return ASIDE_BUFFER_STARTED;
    if (line.data[0] == '#' || is_tool_remark(bare))
        return ASIDE_COMMENT;
    return resembles_event(line) || has_control_bytes(line) ? ASIDE_DAMAGED : ASIDE_PROSE;
}

struct aside aside_parse(struct str line)
{
    struct aside aside = {0};
    aside.kind = classify(line, &aside);
    aside.may_be_source_line = aside.kind == ASIDE_PROSE && is_source_line(line);
    return aside;
}
