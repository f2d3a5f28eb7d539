#include "format/text/columns.h"

enum { COMM_WIDTH = 16, LATENCY_COMM_WIDTH = 8, FLAGS_MIN_BYTES = 4, FLAGS_MAX_BYTES = 8 };

/* The drop_ functions read from the end of `text`. */
static bool drop_byte(struct str *text, char byte)
{
    bool found = text->size && text->data[text->size - 1] == byte;
    text->size -= found;
    return found;
}

/* Returns the count of digits. A number too large reads as UINT64_MAX. */
static size_t drop_number(struct str *text, uint64_t *value)
{
    size_t size = text->size;
    while (text->size && is_digit(text->data[text->size - 1]))
        text->size--;
    if (text->size == size || !scan_decimal(text_end(*text), value))
        *value = UINT64_MAX;
    return size - text->size;
}

static bool drop_id(struct str *text, int32_t *id)
{
    uint64_t value;
    drop_number(text, &value);
    *id = (int32_t)(value & INT32_MAX);
    return value <= INT32_MAX;
}

static struct str drop_word(struct str *text)
{
    const char *end = text_end(*text);
    while (text->size && text->data[text->size - 1] != ' ')
        text->size--;
    struct str word = str_between(text_end(*text), end);
    *text = trim_end(*text);
    return word;
}

/* The reverse of the kernel's trace_print_lat_fmt(). PREEMPT_RT adds a column before the interrupt context. */
static int16_t parse_flags(struct str letters)
{
    enum { IRQS_OFF = 0x01, NO_IRQ_STATE = 0x02, LAZY = 0x02, RESCHED = 0x04, PREEMPT = 0x20, NMI = 0x40, BH = 0x80 };
    static const uint8_t masking[256] = {['d'] = IRQS_OFF, ['D'] = IRQS_OFF | BH, ['b'] = BH, ['X'] = NO_IRQ_STATE};
    static const uint8_t resched[256] = {
        ['n'] = RESCHED,        ['p'] = PREEMPT,        ['N'] = RESCHED | PREEMPT,        ['l'] = LAZY,
        ['L'] = RESCHED | LAZY, ['b'] = PREEMPT | LAZY, ['B'] = RESCHED | PREEMPT | LAZY,
    };
    static const uint8_t context[256] = {
        ['h'] = FLAG_HARDIRQ, ['s'] = FLAG_SOFTIRQ,       ['H'] = FLAG_HARDIRQ | FLAG_SOFTIRQ,
        ['z'] = NMI,          ['Z'] = NMI | FLAG_HARDIRQ,
    };
    if (letters.size < FLAGS_MIN_BYTES)
        return FLAGS_UNKNOWN;
    const unsigned char *at = (const unsigned char *)letters.data;
    return (int16_t)(masking[at[0]] | resched[at[1]] | context[at[2]] | context[at[3]]);
}

static bool is_flags(struct str word)
{
    for (size_t i = 0; i < word.size; i++) {
        if (!is_name_byte(word.data[i]) && word.data[i] != '.')
            return false;
    }
    return word.size > 0 && word.size <= FLAGS_MAX_BYTES;
}

static bool drop_cpu(struct str *text, struct columns *columns)
{
    struct str rest = *text;
    uint64_t cpu;
    if (!drop_byte(&rest, ']') || !drop_number(&rest, &cpu) || !drop_byte(&rest, '['))
        return false;
    columns->cpu = (uint16_t)min_u64(cpu, MAX_CPUS);
    *text = trim_end(rest);
    return true;
}

static bool drop_tgid(struct str *text, struct columns *columns)
{
    if (!drop_byte(text, ')'))
        return true;
    if (!drop_byte(text, '-') && !drop_id(text, &columns->tgid))
        return false;
    while (drop_byte(text, '-') || drop_byte(text, ' '))
        continue;
    bool opened = drop_byte(text, '(');
    *text = trim_end(*text);
    return opened;
}

/* Whether `text` is `before`, a number and `after`: how tools spell a name that they do not know. */
static bool is_numbered(struct str text, struct str before, struct str after)
{
    uint64_t number;
    return take_prefix(&text, before) && take_number(&text, &number) && str_equal(text, after);
}

static void set_comm(struct columns *columns, struct str text)
{
    if (!str_equal(text, STR("<...>")) && !is_numbered(text, STR("<"), STR(">")))
        columns->comm = text;
}

static bool parse_ftrace_thread(struct str text, struct columns *columns)
{
    if (!drop_tgid(&text, columns) || !drop_id(&text, &columns->tid) || !drop_byte(&text, '-'))
        return false;

    /* trace-cmd puts "instance: " before the name's column. */
    size_t width = columns->layout == LAYOUT_LATENCY ? LATENCY_COMM_WIDTH : COMM_WIDTH;
    if (text.size > width && ends_with(trim_end((struct str){text.data, text.size - width}), STR(":")))
        text = trim_start(str_skip(text, text.size - width));

    set_comm(columns, text);
    return true;
}

/* perf prints -1 for a thread that has exited. */
static bool drop_perf_id(struct str *text, int32_t *id, int32_t unknown)
{
    if (!drop_id(text, id))
        return false;
    if (*id == 1 && drop_byte(text, '-'))
        *id = unknown;
    return true;
}

static bool parse_perf_thread(struct str text, struct columns *columns)
{
    /* With flags, a number alone is what a cut left of "comm-tid". */
    bool has_flags = columns->flags != FLAGS_UNKNOWN;
    columns->layout = LAYOUT_PERF;
    columns->flags = FLAGS_UNKNOWN;
    columns->tgid = TGID_UNKNOWN;
    if (!drop_perf_id(&text, &columns->tid, TID_RUNNING) ||
        (drop_byte(&text, '/') && !drop_perf_id(&text, &columns->tgid, TGID_UNKNOWN)))
        return false;
    if (!drop_byte(&text, ' ') && (text.size || has_flags))
        return false;
    text = trim_end(text);
    if (columns->tid != TID_RUNNING && !is_numbered(text, STR(":"), STR("")))
        columns->comm = text;
    return true;
}

/* perf's "-1" or "pid/-1", after the name ":-1" or none, would pass for ftrace's thread 1. */
static bool is_exited_perf_thread(struct str text)
{
    return str_starts_with(text, STR(":-1 ")) || str_equal(text, STR("-1")) || str_equal(text, STR("-1/-1")) ||
           is_numbered(text, STR(""), STR("/-1"));
}

static bool parse_thread(struct str text, struct columns *columns)
{
    bool has_exited = columns->flags == FLAGS_UNKNOWN && is_exited_perf_thread(text);
    return (!has_exited && parse_ftrace_thread(text, columns)) || parse_perf_thread(text, columns);
}

/* `trace-cmd report -R` gives the flags as a number, as in "[001]-0x9". */
static bool drop_raw_flags(struct str *text, struct columns *columns)
{
    const char *dash = memrchr(text->data, '-', text->size);
    uint64_t flags;
    if (!dash || !has_hex_prefix(dash + 1) || scan_hex(dash + 1, &flags) != text_end(*text))
        return false;
    columns->flags = (int16_t)(flags & 0xff);
    *text = str_between(text->data, dash);
    return true;
}

static bool drop_bare_cpu(struct str *text, struct columns *columns)
{
    uint64_t cpu;
    if (!drop_number(text, &cpu) || !drop_byte(text, ' '))
        return false;
    columns->layout = LAYOUT_LATENCY;
    columns->cpu = (uint16_t)min_u64(cpu, MAX_CPUS);
    *text = trim_end(*text);
    return true;
}

/* Drops the last word if it has none but these bytes. */
static bool drop_word_of(struct str *text, const char *bytes)
{
    struct str before = *text, word = drop_word(&before);
    bool found = word.size && strspn(word.data, bytes) >= word.size;
    if (found)
        *text = before;
    return found;
}

/* With -L, perf pads the CPU to three bytes. Padding alone tells it from a thread's id, which has five or more. */
static void drop_perf_latency_cpu(struct str *text, struct columns *columns)
{
    enum { CPU_WIDTH = 3, ID_WIDTH = 5 };
    struct str with_ids = *text;
    uint64_t cpu;
    size_t digits = drop_number(&with_ids, &cpu);
    if (digits == 0 || digits > CPU_WIDTH)
        return;
    with_ids = trim_end(with_ids);
    struct str name = with_ids;
    if (!drop_word_of(&name, "0123456789/-"))
        return;
    /* After a pid, the tid is padded on its right. */
    bool has_pid = memchr(text_end(name), '/', with_ids.size - name.size);
    if (has_pid ||
        (text->size - with_ids.size == 1 + CPU_WIDTH && (!name.size || with_ids.size - name.size > ID_WIDTH))) {
        columns->cpu = (uint16_t)cpu;
        *text = with_ids;
    }
}

/* Any of perf's lines that does not end its columns with a CPU in brackets. */
static bool parse_other_perf_columns(struct str text, struct columns *columns)
{
    /* The fields `tod`, as in "2020-08-05 10:15:00.123456", and `misc`. */
    struct str dated = text;
    if (drop_word_of(&dated, "0123456789:.") && memchr(text_end(dated), ':', text.size - dated.size) &&
        drop_word_of(&dated, "0123456789-"))
        text = dated;
    drop_word_of(&text, "KUHGgMESp");
    /* A record that names no CPU has -1. */
    if (ends_with(text, STR(" [-01]")))
        drop_word(&text);
    else if (!drop_cpu(&text, columns))
        drop_perf_latency_cpu(&text, columns);
    return parse_perf_thread(text, columns);
}

bool columns_parse(struct str text, struct columns *columns)
{
    *columns = (struct columns){.comm = {text.data, 0}, .flags = FLAGS_UNKNOWN};
    if (drop_cpu(&text, columns))
        return parse_thread(text, columns);
    if (drop_raw_flags(&text, columns))
        return (drop_cpu(&text, columns) || drop_bare_cpu(&text, columns)) && parse_ftrace_thread(text, columns);

    struct str before = text, word = drop_word(&before);
    if (is_flags(word) && drop_cpu(&before, columns)) {
        columns->flags = parse_flags(word);
        if (parse_thread(before, columns))
            return true;
        columns->cpu = 0;
    }
    uint64_t cpu;
    if (take_number(&word, &cpu) && word.size >= FLAGS_MIN_BYTES && is_flags(word)) {
        columns->layout = LAYOUT_LATENCY;
        columns->cpu = (uint16_t)min_u64(cpu, MAX_CPUS);
        columns->flags = parse_flags(word);
        return parse_ftrace_thread(before, columns);
    }
    return parse_other_perf_columns(text, columns);
}

static int64_t scale_time(uint64_t count, uint64_t unit_ns, uint64_t more_ns)
{
    return count <= TS_MAX / unit_ns ? (int64_t)(count * unit_ns + more_ns) : TS_MAX + 1;
}

/* Returns the count of decimals, or -1 if `text` ends in no time. */
static int drop_time(struct str *text, struct line_head *head)
{
    /* In latency format, a mark after the unit says how long it is until the next event. */
    bool in_us = text->size > 3 && ends_with((struct str){text->data, text->size - 1}, STR("us"));
    text->size -= in_us ? 3 : 0;
    uint64_t last, seconds;
    size_t digits = drop_number(text, &last);
    if (digits == 0)
        return -1;
    if (in_us || !drop_byte(text, '.')) {
        head->ts = scale_time(last, in_us ? 1000 : 1, 0);
        head->is_counter = !in_us;
        return 0;
    }
    if (digits > 9 || !drop_number(text, &seconds))
        return -1;
    for (size_t i = digits; i < 9; i++)
        last *= 10;
    head->ts = scale_time(seconds, NS_PER_SECOND, last);
    head->is_counter = false;
    return (int)digits;
}

/* trace-cmd pads a count of ticks to 12 digits and puts no space before it, so a longer one touches the last column. */
static bool drop_touching_count(struct str *text, struct line_head *head)
{
    enum { COUNT_WIDTH = 12, REPORT_FLAGS_BYTES = 5 };
    struct str word = drop_word(&(struct str){text->data, text->size});
    uint64_t cpu, count;
    if (str_starts_with(word, STR("["))) {
        str_split(&word, ']');
    } else {
        take_number(&word, &cpu);
        word = str_skip(word, REPORT_FLAGS_BYTES);
    }
    if (word.size < COUNT_WIDTH || scan_decimal(word.data, &count) != text_end(word))
        return false;
    head->ts = scale_time(count, 1, 0);
    head->is_counter = true;
    text->size -= word.size;
    return true;
}

/* "comm tid cpu flags preemption index [time] 1.234ms (+0.001ms)", with the time in hexadecimal microseconds. */
static bool parse_verbose(struct str text, struct line_head *head)
{
    struct columns *columns = &head->columns;
    *columns = (struct columns){.comm = {text.data, 0}};
    if (!str_starts_with(drop_word(&text), STR("(+")) || !ends_with(drop_word(&text), STR("ms")))
        return false;
    struct str time = drop_word(&text);
    drop_word(&text);
    drop_word(&text);
    struct str flags = drop_word(&text);
    uint64_t us, bits;
    if (!take_prefix(&time, STR("[")) || !scan_hex(time.data, &us) || !take_number(&flags, &bits) ||
        !drop_bare_cpu(&text, columns) || !drop_id(&text, &columns->tid) || !drop_byte(&text, ' '))
        return false;
    columns->flags = (int16_t)(bits & 0xff);
    set_comm(columns, trim_end(text));
    head->ts = scale_time(us, 1000, 0);
    head->is_counter = false;
    return true;
}

/* `text` is all that stands before a colon and a space. */
static bool parse_head(struct str text, struct line_head *head)
{
    if (ends_with(text, STR("ms)")))
        return parse_verbose(text, head);
    struct str before = text;
    int decimals = drop_time(&before, head);
    bool is_apart = decimals >= 0 && drop_byte(&before, ' ');
    if (!is_apart && drop_touching_count(&text, head))
        return columns_parse(text, &head->columns) && head->columns.layout != LAYOUT_PERF;
    /* Some kernels leave no space between the flags and the time. */
    is_apart |= decimals >= 0 && ends_with(before, STR(".."));
    /* perf's columns are so few that prose could pass for them, were it not for the time. */
    return is_apart && columns_parse(trim_end(before), &head->columns) &&
           (head->columns.layout != LAYOUT_PERF || decimals >= 6);
}

bool line_head_parse(struct str line, struct line_head *head)
{
    line = trim_start(line);
    const char *end = text_end(line), *limit = line.data + min_u64(line.size, COLUMNS_MAX_BYTES);

    /* A colon within reach of the thread's name may be part of that. */
    const char *colon = line.data + min_u64(line.size, COMM_MAX_BYTES);
    for (; (colon = find_byte(colon, limit, ':')) < limit; colon++) {
        if (colon + 1 == end || colon[1] != ' ' || !parse_head(str_between(line.data, colon), head))
            continue;
        head->body = str_between(colon + 2, end);
        return true;
    }
    return false;
}
