/*
 * Turns a chunk's lines into events.
 *
 * A chunk owns the event lines that start in it, each with the other lines below it: the rest of a marker, a call
 * stack, a note of lost events. So no chunk has to look back. The first also owns all that stands above its events.
 */
#include "format/printk_marker.h"
#include "format/text/line_memos.h"

/* How far past a chunk's end to look for the event that dates a notice. The kernel prints it on the next line. */
enum { NOTICE_SEARCH_BYTES = 256 << 10 };

/* The state of one call of text_decode(). */
struct run {
    struct text_decoder *decoder;
    const struct text_reader *reader;
    struct event_batch *batch;
    bool above_first_event;
    struct problem chatter; /* the lines since the header, while above the first event */
    int64_t last_ts;
    size_t waiting_count; /* CPUs with a waiting notice */

    /* The marker that the next line may continue. */
    bool marker_is_open;
    int marker_field; /* -1 if no model wants its text */
    size_t marker_at; /* in the batch's words */
    size_t blank_lines;
};

static void count_problem(struct run *run, enum problem_id id, const struct line *line)
{
    problems_add(&run->batch->problems, id, 1, (int64_t)line->offset);
}

static void add_lost(struct run *run, int64_t ts, uint16_t cpu, uint64_t count)
{
    struct kernel_event *event = event_begin(run->batch, NOTICE_LOST, notice_lost.field_count, ts, cpu);
    if (count)
        event_set(event, NOTICE_LOST_COUNT, (int64_t)min_u64(count, INT64_MAX));
    event_commit(run->batch, event);
}

static struct waiting_notice *wait_for_cpu(struct run *run, uint16_t cpu)
{
    struct waiting_notice *notice = &run->decoder->memos->notices[cpu];
    run->waiting_count += !notice->lost && !notice->overwritten;
    if (!notice->listed)
        vector_push(&run->decoder->waiting_cpus, cpu);
    notice->listed = true;
    return notice;
}

static void release_notices(struct run *run, uint16_t cpu, int64_t ts)
{
    struct waiting_notice *notice = &run->decoder->memos->notices[cpu];
    if (notice->overwritten)
        event_commit(run->batch, event_begin(run->batch, NOTICE_OVERWRITTEN, 0, ts, cpu));
    if (notice->lost)
        add_lost(run, ts, cpu, notice->lost_count);
    run->waiting_count -= notice->lost || notice->overwritten;
    *notice = (struct waiting_notice){.listed = notice->listed};
}

static ALWAYS_INLINE struct kernel_event *begin_event(struct run *run, const struct line *line,
                                                      const struct event_line *parsed, string_id name, uint16_t type)
{
    size_t field_count = run->reader->file->catalog->types[type]->field_count;
    struct kernel_event *event = event_begin(run->batch, type, field_count, parsed->ts, parsed->columns.cpu);
    event->args_ref = line->offset;
    event->name = name;
    event->comm = parsed->columns.comm;
    event->tid = parsed->columns.tid;
    event->tgid = parsed->columns.tgid;
    event->flags = parsed->columns.flags;
    return event;
}

static ALWAYS_INLINE void add_marker(struct run *run, const struct line *line, const struct event_line *parsed,
                                     struct known_label label, struct str message)
{
    struct str function;
    if (label.form == BODY_PRINT)
        message = print_split(message, &function);
    if (unlikely(!label.type) && line->state == LINE_WHOLE && printk_is_marker(message))
        label.type = run->reader->marker_type;
    run->marker_is_open = label.form != BODY_EVENT && marker_may_continue(message);
    run->marker_field = label.type ? run->reader->bindings[label.type].message_field : -1;
    run->marker_at = run->batch->words.count;
    run->blank_lines = 0;
    bool is_wanted = run->marker_field >= 0;
    struct kernel_event *event = begin_event(run, line, parsed, label.name, is_wanted ? label.type : EVENT_UNDECLARED);
    if (is_wanted)
        event_set_text(event, (unsigned)run->marker_field, message);
    event_commit(run->batch, event);
}

static void continue_marker(struct run *run, const struct line *line)
{
    count_problem(run, PROBLEM_TEXT_MARKER_CONTINUED, line);
    size_t newlines = run->blank_lines + 1;
    run->blank_lines = 0;
    if (run->marker_field < 0)
        return;
    /* The marker is the batch's last event, and event_begin() left room for it to grow. */
    struct kernel_event *event = (struct kernel_event *)(run->batch->words.items + run->marker_at);
    size_t end = (size_t)(text_end(event_text(event, (unsigned)run->marker_field)) - (char *)event);
    size_t added = newlines + line->text.size;
    if (end + added > (size_t)EVENT_MAX_WORDS * 8) {
        count_problem(run, PROBLEM_TEXT_LINE_TOO_LONG, line);
        return;
    }
    memset((char *)event + end, '\n', newlines);
    memcpy((char *)event + end + newlines, line->text.data, line->text.size);
    event->values[run->marker_field] += (int64_t)added;
    event->words = (uint16_t)((end + added + 7) / 8);
    run->batch->words.count = run->marker_at + event->words;
}

/* As in "LOST lost 25". perf's other records repeat what the events say. */
static void read_perf_record(struct run *run, const struct event_line *parsed, struct str text)
{
    uint64_t count = 0;
    if (!take_prefix(&text, STR("LOST ")))
        return;
    if (take_prefix(&text, STR("lost ")))
        take_number(&text, &count);
    add_lost(run, parsed->ts, parsed->columns.cpu, count);
}

static ALWAYS_INLINE bool is_in_range(const struct event_line *parsed)
{
    return parsed->ts <= TS_MAX && parsed->columns.cpu < MAX_CPUS;
}

static ALWAYS_INLINE void read_event(struct run *run, const struct line *line, const struct event_line *parsed)
{
    struct known_label label;
    struct str text;
    run->marker_is_open = false;
    if (unlikely(!is_in_range(parsed) || !parse_body(run->decoder, parsed, &label, &text))) {
        if (line->state == LINE_WHOLE)
            count_problem(run, PROBLEM_TEXT_LINE_NOT_UNDERSTOOD, line);
        return;
    }
    /* The kernel prints no "buffer started" line for the CPU whose record begins first. */
    if (unlikely(run->above_first_event) && run->reader->was_overwritten)
        wait_for_cpu(run, parsed->columns.cpu)->overwritten = true;
    run->above_first_event = false;
    run->last_ts = parsed->ts;
    if (unlikely(run->waiting_count))
        release_notices(run, parsed->columns.cpu, parsed->ts);

    /* Its last value may be half a number, so no model gets it. What looks like a function is half a name. */
    if (unlikely(line->state == LINE_CUT_OFF)) {
        if (label.form == BODY_FUNCTION || label.form == BODY_PERF_RECORD || text.size == 0)
            return;
        label.type = EVENT_UNDECLARED;
    }
    /* The kernel prints trace_printk() like an event that is named after the calling function. */
    bool is_printk = !label.type && label.form == BODY_EVENT && unlikely(printk_is_marker(text));
    if (label.form == BODY_MARKER || label.form == BODY_PRINT || is_printk) {
        add_marker(run, line, parsed, label, text);
        return;
    }
    if (unlikely(label.form == BODY_PERF_RECORD)) {
        read_perf_record(run, parsed, text);
        return;
    }
    struct kernel_event *event = begin_event(run, line, parsed, label.name, label.type);
    if (label.type && unlikely(!text_fill_fields(run->decoder, event, text)))
        count_problem(run, PROBLEM_TEXT_EVENT_NOT_UNDERSTOOD, line);
    event_commit(run->batch, event);
}

static void read_aside(struct run *run, const struct line *line)
{
    struct aside aside = aside_parse(line->text);
    if (aside.kind == ASIDE_BLANK) {
        run->blank_lines++;
        return;
    }
    if (aside.kind == ASIDE_PROSE && run->marker_is_open) {
        continue_marker(run, line);
        return;
    }
    run->marker_is_open = false;
    if (aside.may_be_source_line)
        return;
    if (aside.kind == ASIDE_LOST) {
        struct waiting_notice *notice = wait_for_cpu(run, aside.cpu);
        notice->lost = true;
        notice->lost_count = min_u64(notice->lost_count, INT64_MAX) + min_u64(aside.count, INT64_MAX);
    } else if (aside.kind == ASIDE_BUFFER_STARTED && run->reader->was_overwritten) {
        wait_for_cpu(run, aside.cpu)->overwritten = true;
    } else if (aside.kind == ASIDE_COMMENT) {
        run->chatter.count = 0;
    } else if (aside.kind == ASIDE_PROSE && run->above_first_event) {
        if (run->chatter.count++ == 0)
            run->chatter.first_place = (int64_t)line->offset;
    } else if (aside.kind == ASIDE_PROSE || aside.kind == ASIDE_DAMAGED) {
        count_problem(run, PROBLEM_TEXT_LINE_NOT_UNDERSTOOD, line);
    }
}

/* `line` is the first that the chunk does not own, or NULL at the end of the file. */
static void release_last_notices(struct run *run, struct line *line)
{
    struct text_decoder *decoder = run->decoder;
    uint64_t limit = line ? line->offset + NOTICE_SEARCH_BYTES : 0;
    for (bool more = line; more && run->waiting_count && line->offset < limit;
         more = line_reader_next(&decoder->lines, line)) {
        struct event_line parsed;
        if (parse_unusual_line(decoder, line->text, &parsed) && is_in_range(&parsed))
            release_notices(run, parsed.columns.cpu, parsed.ts);
    }
    vector_each(cpu, &decoder->waiting_cpus) {
        release_notices(run, *cpu, run->last_ts);
        decoder->memos->notices[*cpu].listed = false;
    }
    decoder->waiting_cpus.count = 0;
}

void text_decode(void *context, const struct chunk *chunk, struct event_batch *batch)
{
    struct text_decoder *decoder = context;
    struct run run = {decoder, decoder->reader, batch, .above_first_event = chunk->offset == 0};
    if (!line_reader_seek(&decoder->lines, chunk->offset, chunk->size))
        return;
    if (!decoder->memos) {
        decoder->memos = NEW(struct text_memos);
        decoder->memos->strings.pool = decoder->reader->file->strings;
    }
    memset(decoder->memos->fields_debts, 0, sizeof(decoder->memos->fields_debts));
    uint64_t end = chunk->offset + chunk->size;
    bool is_owner = chunk->offset == 0, more;
    struct line line;
    while ((more = line_reader_next(&decoder->lines, &line))) {
        struct event_line parsed;
        bool is_event = parse_line(decoder, line.text, &parsed);
        if (unlikely(line.offset >= end) && (is_event || !is_owner))
            break;
        is_owner |= is_event;
        if (likely(is_event))
            read_event(&run, &line, &parsed);
        else if (is_owner && line.state == LINE_WHOLE)
            read_aside(&run, &line);
        if (unlikely(line.state != LINE_WHOLE) && is_owner) {
            count_problem(&run, line.state == LINE_CUT_OFF ? PROBLEM_FILE_CUT_OFF : PROBLEM_TEXT_LINE_TOO_LONG, &line);
            run.marker_is_open = false;
        }
    }
    /* With no event below them, those lines were no chatter, but events in a layout unknown to us. */
    if (!more && run.above_first_event)
        problems_add(&batch->problems, PROBLEM_TEXT_LINE_NOT_UNDERSTOOD, run.chatter.count, run.chatter.first_place);
    release_last_notices(&run, more ? &line : NULL);
}
