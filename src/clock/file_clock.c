#include "clock/file_clock.h"

/* Recorders write a few of each. */
enum { MAX_MARKS = 256, MAX_SIDES = 16 };

int64_t time_shift_undo(const struct time_shift *shift, int64_t ts)
{
    for (size_t i = shift->count; i-- > 0;) {
        int64_t original;
        if (!__builtin_sub_overflow(ts, shift->items[i].add_ns, &original) &&
            (i == 0 || original >= shift->items[i].from_ts))
            return original;
    }
    return ts;
}

struct clock_name clock_name_from(struct string_pool *strings, struct str word)
{
    static const struct {
        const char *word;
        uint32_t number;
    } known[] = {
        {"mono", CLOCK_NUMBER_MONOTONIC},
        {"LINUX_CLOCK_MONOTONIC", CLOCK_NUMBER_MONOTONIC},
        {"mono_raw", CLOCK_NUMBER_MONOTONIC_RAW},
        {"boot", CLOCK_NUMBER_BOOT},
        {"local", CLOCK_NUMBER_FTRACE},
        {"global", CLOCK_NUMBER_FTRACE},
        {"perf", CLOCK_NUMBER_FTRACE},
        {"LINUX_FTRACE_GLOBAL", CLOCK_NUMBER_FTRACE},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (str_equal(word, str_from(known[i].word)))
            return (struct clock_name){known[i].number, STRING_NONE};
    }
    return (struct clock_name){0, word.size ? string_pool_intern(strings, word) : STRING_NONE};
}

static bool take_word(struct str *text, struct str word)
{
    bool found = str_starts_with(*text, word);
    *text = str_skip(*text, found ? word.size : 0);
    return found;
}

/* A decimal number of units, exactly. */
static bool parse_amount(struct str text, int64_t unit_ns, int64_t *ns)
{
    int64_t whole;
    if (!str_to_int(str_split(&text, '.'), &whole) || whole < 0 || whole >= SHIFTED_MAX / unit_ns)
        return false;
    *ns = whole * unit_ns;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        unit_ns /= 10;
        *ns += (text.data[i] - '0') * unit_ns;
    }
    return true;
}

bool clock_mark_parse(struct string_pool *strings, struct str text, struct clock_mark *mark)
{
    if (!take_word(&text, STR("trace_event_clock_sync: ")))
        return false;
    while (text.size && (unsigned char)text.data[text.size - 1] <= ' ')
        text.size--;
    text = str_split(&text, ' ');
    if (take_word(&text, STR("parent_ts="))) {
        mark->kind = MARK_MONOTONIC;
        if (!parse_amount(text, NS_PER_SECOND, &mark->value))
            return false;
        /* Chrome writes 0 to say that the two clocks are one. */
        mark->value = mark->value ? mark->value : mark->ts;
        return true;
    }
    if (take_word(&text, STR("realtime_ts="))) {
        mark->kind = MARK_REALTIME;
        return parse_amount(text, 1000000, &mark->value);
    }
    if (!take_word(&text, STR("name=")) || text.size == 0)
        return false;
    mark->kind = MARK_SYNC_ID;
    mark->value = string_pool_intern(strings, text);
    return true;
}

void file_clock_add_snapshot(struct file_clock *clock, const struct clock_reading *readings, size_t count)
{
    size_t before = clock->readings.count;
    for (size_t i = 0; i < count; i++) {
        clock_key key = readings[i].clock;
        bool is_shared =
            key && key <= UINT32_MAX && (key < CLOCK_NUMBER_FIRST_SCOPED || key > CLOCK_NUMBER_LAST_SCOPED);
        int64_t ns;
        if (is_shared && !__builtin_mul_overflow(readings[i].ticks, max_i64(readings[i].tick_ns, 1), &ns))
            vector_push(&clock->readings, {key, ns});
    }
    if (clock->readings.count - before < 2)
        clock->readings.count = before;
    else
        vector_push(&clock->readings, {0});
}

void file_clock_add_mark(struct file_clock *clock, struct clock_mark mark)
{
    vector_each(old, &clock->marks) {
        if (old->kind != mark.kind || (mark.kind == MARK_SYNC_ID && old->value != mark.value))
            continue;
        if (mark.kind == MARK_SYNC_ID)
            old->is_ambiguous |= old->ts != mark.ts;
        else if (mark.ts < old->ts)
            *old = mark;
        return;
    }
    if (clock->marks.count < MAX_MARKS || mark.kind != MARK_SYNC_ID)
        vector_push(&clock->marks, mark);
}

static bool are_same(struct clock_name a, struct clock_name b)
{
    return a.number == b.number && a.text == b.text;
}

unsigned file_clock_add_side(struct file_clock *clock, struct clock_name name)
{
    if (!clock_is_named(name) || are_same(name, clock->name))
        return 0;
    for (unsigned i = 0; i < clock->sides.count; i++) {
        if (are_same(name, clock->sides.items[i].name))
            return i + 1;
    }
    if (clock->sides.count == MAX_SIDES)
        return 0;
    vector_push(&clock->sides, {name});
    return (unsigned)clock->sides.count;
}

void file_clock_free(struct file_clock *clock)
{
    vector_each(side, &clock->sides)
        vector_free(&side->shift);
    vector_free(&clock->sides);
    vector_free(&clock->readings);
    vector_free(&clock->marks);
    vector_free(&clock->shift);
}
