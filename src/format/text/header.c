/* What the head of a file says: whether it is a text trace, who wrote it, and on which kernel. */
#include "format/text/reader.h"

static bool is_event(struct str line, struct line_head *head, struct body *body)
{
    return !line_is_comment(line) && line_head_parse(line, head) && body_parse(head->body, head->columns.layout, body);
}

/* As in " 1)   0.512 us    |  kfree();", perhaps after a time and a bar. */
static bool is_function_graph(struct str line)
{
    struct str rest = trim_start(line), after_time = rest;
    uint64_t number;
    if (take_number(&after_time, &number) && take_prefix(&after_time, STR(".")) && take_number(&after_time, &number) &&
        take_prefix(&after_time, STR(" |")))
        rest = trim_start(after_time);
    return take_number(&rest, &number) && take_prefix(&rest, STR(") ")) && find_text(rest, STR("|  ")) &&
           (ends_with(rest, STR("() {")) || ends_with(rest, STR("();")));
}

/* JSON and HTML can hold a text trace, and are for other readers to unwrap. */
static bool opens_json_or_html(struct str line)
{
    while (take_prefix(&line, STR(" ")) || take_prefix(&line, STR("\t")))
        continue;
    static const char *const tags[] = {"<!", "<?", "<html", "<head", "<body", "<script"};
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (line.size >= strlen(tags[i]) && strncasecmp(line.data, tags[i], strlen(tags[i])) == 0)
            return true;
    }
    if (!take_prefix(&line, STR("{")) && !take_prefix(&line, STR("[")))
        return false;
    line = trim_start(line);
    return line.size == 0 || line.data[0] == '"' || line.data[0] == '{';
}

bool text_detect(struct str head)
{
    take_prefix(&head, STR(UTF8_BOM));
    bool has_heading = false;
    /* A trace whose lines end in CR alone is claimed, so that the refusal can name the cause. */
    char ending = memchr(head.data, '\n', head.size) ? '\n' : '\r';
    while (head.size) {
        struct str line = line_without_ending(str_split(&head, ending));
        struct line_head columns;
        struct body body;
        uint64_t count;
        /* Wrappings show themselves at once, but a thread may be named like one. */
        if (is_event(line, &columns, &body) && columns.columns.comm.size <= COMM_MAX_BYTES &&
            !has_control_bytes(str_between(line.data, columns.body.data)))
            return true;
        if (has_control_bytes(line) || opens_json_or_html(line))
            return false;
        if (str_starts_with(line, STR("# tracer: ")) || is_event(line, &columns, &body) || is_function_graph(line))
            return true;
        has_heading |= str_starts_with(line, STR("# perf version : ")) ||
                       (take_prefix(&line, STR("cpus=")) && take_number(&line, &count) && line.size == 0);
    }
    return has_heading;
}

/* Leaves what follows `mark` in `rest`. */
static bool find_after(struct str line, struct str mark, struct str *rest)
{
    const char *found = find_text(line, mark);
    if (found)
        *rest = str_between(found + mark.size, text_end(line));
    return found;
}

static void read_heading(struct text_reader *reader, struct str line)
{
    static const struct {
        const char *mark, *fact;
    } facts[] = {
        {"# os release : ", "system_release"},
        {" latency trace v1.1.5 on ", "system_release"},
        {"# arch : ", "system_machine"},
        {"# hostname : ", "host_name"},
    };
    struct str rest = line;
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (find_after(line, str_from(facts[i].mark), &rest))
            trace_file_add_fact(reader->file, facts[i].fact, trim_end(rest));
    }

    if (find_after(line, STR("# clock_type="), &rest))
        reader->file->clock.name = clock_name_from(reader->file->strings, trim_end(rest));

    uint64_t kept, written, cpus;
    if ((find_after(line, STR("entries-in-buffer/entries-written: "), &rest) ||
         find_after(line, STR(" us, #"), &rest)) &&
        take_number(&rest, &kept) && take_prefix(&rest, STR("/")) && take_number(&rest, &written))
        reader->was_overwritten = kept < written;

    /* The kernel's "#P:" counts only the CPUs that were online when the trace was read. */
    rest = line;
    if ((take_prefix(&rest, STR("cpus=")) || take_prefix(&rest, STR("# nrcpus avail : "))) &&
        take_number(&rest, &cpus) && cpus <= MAX_CPUS)
        reader->file->cpu_count = (uint32_t)cpus;
}

/* Looks for what only Linux 4.14 and later would log. This matters only to trace-cmd's and perf's spellings. */
static void read_dialect(struct state_dialect *dialect, const struct body *body)
{
    /* The field outlived the old numbering, so only its absence tells. */
    if (str_equal(body->name, STR("sched_wakeup")) && !find_text(body->text, STR(" success=")))
        dialect->from_4_14 = true;
    if (!str_equal(body->name, STR("sched_switch")))
        return;
    struct str rest;
    uint64_t state;
    if (find_after(body->text, STR(" prev_state="), &rest) && take_number(&rest, &state))
        dialect->from_4_14 |= state == 16 || state == 32 || state == 128 || state == 256;
    dialect->from_4_14 |= find_text(body->text, STR("] W ==> ")) != NULL;
    dialect->plugin_is_fixed |= find_text(body->text, STR("] I ==> ")) || find_text(body->text, STR("] P ==> "));
}

static void read_first_event(struct trace_file *file, const struct line_head *head, uint64_t offset)
{
    static const char *const layouts[] = {
        [LAYOUT_FTRACE] = "ftrace",
        [LAYOUT_LATENCY] = "ftrace latency",
        [LAYOUT_PERF] = "perf script",
    };
    /* Of the two, only trace-cmd's heading has given a count of CPUs. */
    bool is_report = file->cpu_count && head->columns.layout != LAYOUT_PERF;
    trace_file_add_fact(file, "text_layout", str_from(is_report ? "trace-cmd report" : layouts[head->columns.layout]));
    if (head->is_counter)
        problems_add(&file->problems, PROBLEM_TEXT_CLOCK_WITHOUT_UNIT, 1, (int64_t)offset);
}

bool text_read_header(struct text_reader *reader, struct error *error)
{
    bool has_events = false, has_graph = false;
    struct line line;
    line_reader_seek(&reader->lines, 0, FORMAT_HEAD_BYTES);
    struct str window = reader->lines.window;
    if (reader->lines.newlines.count == 0 && memchr(window.data, '\r', line_without_ending(window).size))
        return error_set(error, "its lines end in CR alone; convert it with: tr '\\r' '\\n'");
    while (line_reader_next(&reader->lines, &line) && line.offset < FORMAT_HEAD_BYTES) {
        struct line_head head;
        struct body body;
        if (is_event(line.text, &head, &body)) {
            if (!has_events)
                read_first_event(reader->file, &head, line.offset);
            has_events = true;
            read_dialect(&reader->dialect, &body);
        } else if (!has_events) {
            has_graph |= str_starts_with(line.text, STR("# tracer: function_graph")) || is_function_graph(line.text);
            read_heading(reader, line.text);
        }
    }
    if (has_graph && !has_events)
        return error_set(error, "this is the function_graph tracer's call graph, which Fenceline cannot read; "
                                "write nop to current_tracer and record again");
    return true;
}
