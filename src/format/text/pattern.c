#include "format/text/pattern.h"

#include <assert.h>

#include "format/text/columns.h"
#include "format/text/pairs.h"

/* How many wrong guesses at the end of a string one match may make. A thread's name can cause only a few. */
enum { MAX_BACKTRACKS = 64 };

/* Literal text, then a value. A pattern's last step has the text only. */
struct step {
    uint64_t words[2], masks[2]; /* the literal's first 16 bytes */
    struct str literal;
    bool ends_in_space;
    struct slot slot;
};

struct pattern {
    struct step *steps;
    size_t value_count;
    uint32_t needed_fields; /* those that it gives and a model reads */
    bool is_implied;        /* "name=value" for each field in order, which spares most events the search for pairs */
};

static struct slot slot_of_field(const struct event_type *type, int index)
{
    const struct event_field *field = &type->fields[index];
    struct slot slot = {SYNTAX_STRING, field->kind, index, field->words, str_from(field->name)};
    if (field->kind == FIELD_INT && !field->words)
        slot.syntax = SYNTAX_INTEGER;
    else if (field->kind == FIELD_POINTER)
        slot.syntax = SYNTAX_POINTER;
    else if (field->kind == FIELD_TASK_STATE)
        slot.syntax = SYNTAX_STATE;
    return slot;
}

/* `text` is what stands between the braces. */
static struct slot compile_slot(const struct event_type *type, struct str text)
{
    struct str name = str_split(&text, ':');
    int field = event_type_find_field(type, name);
    struct slot slot = field >= 0 ? slot_of_field(type, field) : (struct slot){SYNTAX_STRING, FIELD_UNUSED, -1};
    slot.key = str_equal(name, STR("_")) ? STR("") : name;
    if (str_equal(text, STR("x")) && slot.kind != FIELD_POINTER)
        slot.syntax = SYNTAX_HEX;
    else if (str_equal(text, STR("plugin")))
        slot.syntax = SYNTAX_PLUGIN_STATE;
    return slot;
}

static struct step compile_literal(struct str literal)
{
    struct step step = {.literal = literal, .ends_in_space = ends_with(literal, STR(" "))};
    size_t size = min_u64(literal.size, sizeof(step.words));
    memcpy(step.words, literal.data, size);
    memset(step.masks, 0xff, size);
    return step;
}

/* The next "{name}" or "{name:modifier}" with its braces, or an empty text at the end. Other braces are literal. */
static struct str find_placeholder(const char *at)
{
    for (; *at; at++) {
        const char *end = at + 1;
        while (*at == '{' && (is_name_byte(*end) || *end == ':' || *end == '[' || *end == ']'))
            end++;
        if (end > at + 1 && *end == '}')
            return str_between(at, end + 1);
    }
    return (struct str){at, 0};
}

static struct pattern compile(const struct event_type *type, const char *source, struct arena *arena)
{
    struct step steps[MATCH_MAX_VALUES + 1];
    struct pattern pattern = {0};
    for (;; pattern.value_count++) {
        assert(pattern.value_count <= MATCH_MAX_VALUES);
        struct str placeholder = find_placeholder(source);
        struct step *step = &steps[pattern.value_count];
        *step = compile_literal(str_between(source, placeholder.data));
        if (placeholder.size == 0)
            break;
        step->slot = compile_slot(type, (struct str){placeholder.data + 1, placeholder.size - 2});
        if (step->slot.kind != FIELD_UNUSED)
            pattern.needed_fields |= 1U << step->slot.field;
        source = text_end(placeholder);
    }
    size_t size = (pattern.value_count + 1) * sizeof(steps[0]);
    pattern.steps = memcpy(arena_alloc(arena, size), steps, size);
    return pattern;
}

static struct pattern compile_implied(const struct binding *binding, struct arena *arena)
{
    size_t count = binding->type->field_count;
    struct pattern pattern = {arena_alloc(arena, (count + 1) * sizeof(struct step)), count, 0, true};
    for (size_t i = 0; i < count; i++) {
        struct str key = binding->slots[i].key;
        char *literal = arena_alloc(arena, key.size + 2);
        literal[0] = ' ';
        memcpy(literal + 1, key.data, key.size);
        literal[key.size + 1] = '=';
        pattern.steps[i] = compile_literal(str_skip((struct str){literal, key.size + 2}, i == 0));
        pattern.steps[i].slot = binding->slots[i];
    }
    pattern.steps[count] = compile_literal(STR(""));
    return pattern;
}

void binding_init(struct binding *binding, const struct event_type *type, struct arena *arena)
{
    size_t count = 0;
    while (type->patterns && type->patterns[count])
        count++;
    *binding = (struct binding){type, arena_alloc(arena, (count + 1) * sizeof(struct pattern)), count + 1};
    binding->message_field = event_type_find_field(type, STR("buf"));
    for (size_t i = 0; i < type->field_count; i++)
        binding->slots[i] = slot_of_field(type, (int)i);
    for (size_t i = 0; i < count; i++) {
        struct pattern *pattern = &binding->patterns[i];
        *pattern = compile(type, type->patterns[i], arena);
        /* `trace-cmd report -R` prints a field in the base that the kernel does. */
        for (const struct step *step = pattern->steps; step < pattern->steps + pattern->value_count; step++) {
            if (step->slot.syntax == SYNTAX_HEX && step->slot.field >= 0)
                binding->slots[step->slot.field].syntax = SYNTAX_HEX;
        }
    }
    binding->patterns[count] = compile_implied(binding, arena);
}

static const char *match_spaced_literal(struct str literal, const char *at, const char *end)
{
    for (size_t i = 0; i < literal.size; i++) {
        if (literal.data[i] == ' ' && (at == end || (i && literal.data[i - 1] == ' ')))
            continue;
        if (at == end || *at != literal.data[i])
            return NULL;
        at = *at == ' ' ? skip_spaces(at) : at + 1;
    }
    return at;
}

/* Returns the literal's end, or NULL. */
static ALWAYS_INLINE const char *match_literal(const struct step *step, const char *at, const char *end)
{
    uint64_t differences =
        ((load_u64(at) ^ step->words[0]) & step->masks[0]) | ((load_u64(at + 8) ^ step->words[1]) & step->masks[1]);
    if (unlikely(differences || step->literal.size > sizeof(step->words)))
        return match_spaced_literal(step->literal, at, end);
    at += step->literal.size;
    return unlikely(step->ends_in_space) ? skip_spaces(at) : at;
}

/* Finds the first place from `from` on where a string can end, since `next` follows. Returns the end of that. */
static ALWAYS_INLINE const char *end_string(struct value *value, const struct step *next, const char *from,
                                            const char *end)
{
    for (; from <= end; from++) {
        if (likely(next->literal.size))
            from = find_byte(from, end, next->literal.data[0]);
        const char *after = match_literal(next, from, end);
        if (likely(after)) {
            value->text.size = (size_t)(from - value->text.data);
            return after;
        }
        if (*from == ' ')
            from = skip_spaces(from) - 1;
    }
    return NULL;
}

/* Matches the values from `index` on, whose literal ends at `at`. Returns how many there then are, and moves `at`. */
static ALWAYS_INLINE size_t match_onward(const struct pattern *pattern, size_t index, const char **place,
                                         const char *end, struct value *values)
{
    const char *at = *place;
    for (; index < pattern->value_count; index++) {
        const struct step *step = &pattern->steps[index];
        struct value *value = &values[index];
        value->slot = &step->slot;
        value->text.data = at;
        if (step->slot.syntax == SYNTAX_STRING) {
            bool takes_rest = step[1].literal.size == 0 && index + 1 == pattern->value_count;
            at = end_string(value, step + 1, takes_rest ? end : at, end);
        } else if (likely(at = value_scan(step->slot.syntax, at, &value->number))) {
            value->text.size = (size_t)(at - value->text.data);
            at = match_literal(step + 1, at, end);
        }
        if (unlikely(!at))
            break;
    }
    *place = at;
    return index;
}

/* Lengthens the last string before `*index` that can be. Returns where matching goes on, or NULL. */
static const char *backtrack(const struct pattern *pattern, size_t *index, const char *end, struct value *values)
{
    for (; *index > 0; --*index) {
        struct value *value = &values[*index - 1];
        if (value->slot->syntax != SYNTAX_STRING)
            continue;
        const char *at = end_string(value, &pattern->steps[*index], text_end(value->text) + 1, end);
        if (at)
            return at;
    }
    return NULL;
}

/* Whether the pattern's last literal comes again in what is left over, as when a name imitates the pattern's end. */
static bool ends_too_early(const struct pattern *pattern, struct str rest)
{
    const struct step *last = &pattern->steps[pattern->value_count];
    if (last->literal.size == 0 && last > pattern->steps)
        last--;
    return trim_start(last->literal).size && find_text(rest, last->literal);
}

static ALWAYS_INLINE bool match_pattern(const struct pattern *pattern, struct str text, bool allow_early_end,
                                        struct match *match, bool *ended_early)
{
    const char *end = text_end(text), *at = match_literal(pattern->steps, text.data, end);
    size_t index = 0;
    for (unsigned tries = 0; at && tries <= MAX_BACKTRACKS; tries++) {
        index = match_onward(pattern, index, &at, end, match->values);
        if (likely(at)) {
            match->count = index;
            match->rest = str_between(at < end ? at : end, end);
            if (likely(at >= end) || allow_early_end || !ends_too_early(pattern, match->rest))
                return true;
            *ended_early = true;
        }
        at = backtrack(pattern, &index, end, match->values);
    }
    return false;
}

static bool match_with_early_end(const struct pattern *pattern, struct str text, struct match *match)
{
    bool ended_early;
    return match_pattern(pattern, text, true, match, &ended_early);
}

/* The implied pattern knows only the declared fields, so its strings may have swallowed other pairs. */
static bool swallowed_a_pair(const struct match *match)
{
    for (const struct value *value = match->values; value < match->values + match->count; value++) {
        const char *end = text_end(value->text);
        /* A thread's name may hold anything, and is too short to hold much else. */
        if (value->text.size <= COMM_MAX_BYTES && ends_with(value->slot->key, STR("comm")))
            continue;
        if (value->slot->syntax == SYNTAX_STRING && (find_byte(value->text.data, end, '=') < end || end[-1] == ','))
            return true;
    }
    return false;
}

/* Some kernels lack some fields, but a line with fewer than any pattern has is damaged. */
static bool has_enough_fields(const struct binding *binding, uint32_t found)
{
    for (size_t i = 0; i + 1 < binding->pattern_count; i++) {
        if ((binding->patterns[i].needed_fields & ~found) == 0)
            return true;
    }
    return binding->pattern_count == 1 && found;
}

static bool match_pairs(const struct binding *binding, struct str text, struct match *match)
{
    uint32_t found = 0;
    match->count = 0;
    match->as_pairs = true;
    struct pairs pairs = pairs_of(text, binding->type);
    for (struct pair pair; pairs_next(&pairs, &pair);) {
        int field = event_type_find_field(binding->type, pair.key);
        if (field < 0 || found >> field & 1)
            continue;
        struct value *value = &match->values[match->count++];
        *value = (struct value){&binding->slots[field], pair.value};
        if (value->slot->syntax != SYNTAX_STRING) {
            const char *end =
                value_scan(pair.is_decimal ? SYNTAX_INTEGER : value->slot->syntax, pair.value.data, &value->number);
            if (!end || end > text_end(pair.value))
                return false;
            value->text = str_between(pair.value.data, end);
        }
        found |= 1U << field;
    }
    return has_enough_fields(binding, found);
}

bool binding_match(const struct binding *binding, struct str text, struct match *match)
{
    match->as_pairs = false;
    for (const struct pattern *pattern = binding->patterns; pattern < binding->patterns + binding->pattern_count;
         pattern++) {
        bool ended_early = false;
        if (match_pattern(pattern, text, false, match, &ended_early) ||
            (ended_early && match_with_early_end(pattern, text, match))) {
            if (!pattern->is_implied || !swallowed_a_pair(match))
                return true;
        }
    }
    return match_pairs(binding, text, match);
}
