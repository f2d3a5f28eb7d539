#include "sql/fold/loop.h"

#include "sql/plan.h"
#include "sql/store_tables.h"

enum { MAX_REGISTERS = 128, MAX_LOOK_UPS = 8, OUTER = 0 };

/* The P5 of a comparison. */
enum { AFFINITY_MASK = 0x47, AFFINITY_TEXT = 0x42, JUMPS_IF_NULL = 0x10, NULLS_ARE_EQUAL = 0x80 };

struct reader {
    struct loop *loop;
    const struct sql_session *session;
    const struct program *program;
    int at, cursor;
    int first_next, last_next; /* the addresses of the innermost VNext, and of the scan's own */
    int hit_register;          /* where min() or max() says whether this row is the best so far */
    bool is_full;
    size_t text_size, register_count, look_up_count;
    struct {
        int number;
        uint8_t term;
    } registers[MAX_REGISTERS];
    struct look_up {
        int cursor;
        uint8_t row;
        const struct column *columns;
    } look_ups[MAX_LOOK_UPS];
};

static const struct instruction *at(const struct reader *reader, int address)
{
    return program_at(reader->program, address);
}

static uint8_t add_term(struct reader *reader, struct term term)
{
    struct loop *loop = reader->loop;
    for (uint8_t i = 0; i < loop->term_count; i++) {
        const struct term *old = &loop->terms[i];
        if (old->kind == term.kind && old->left == term.left && old->right == term.right &&
            old->number == term.number && old->column == term.column)
            return i;
    }
    if (loop->term_count == MAX_LOOP_TERMS) {
        reader->is_full = true;
        return OUTER;
    }
    loop->terms[loop->term_count] = term;
    return loop->term_count++;
}

static bool set(struct reader *reader, int number, uint8_t term)
{
    if (reader->register_count == MAX_REGISTERS)
        return false;
    reader->registers[reader->register_count].number = number;
    reader->registers[reader->register_count++].term = term;
    return true;
}

/* EXPLAIN rounds a real to 16 digits, so only a short whole one is sure to be what it shows. */
static bool is_exact_real(const struct reader *reader, const char *text, int64_t *whole)
{
    return !reader->session->folding.has_long_reals && !sqlite3_db_name(reader->session->db, 2) && strlen(text) <= 15 &&
           str_to_int(str_from(text), whole) && *whole != 0;
}

static bool is_literal(const struct instruction *op)
{
    return instruction_is(op, "Integer") || instruction_is(op, "Int64") || instruction_is(op, "Real") ||
           instruction_is(op, "String8");
}

static uint8_t add_literal(struct reader *reader, const struct instruction *op)
{
    int64_t number = op->p1;
    if (instruction_is(op, "Real"))
        return is_exact_real(reader, op->p4, &number) ? add_term(reader, (struct term){TERM_REAL, .number = number})
                                                      : OUTER;
    if (instruction_is(op, "Int64") && (!str_to_int(str_from(op->p4), &number) || number == CELL_NULL))
        return OUTER;
    if (!instruction_is(op, "String8"))
        return add_term(reader, (struct term){TERM_INTEGER, .number = number});
    size_t start = reader->text_size, size = strlen(op->p4) + 1;
    if (size > MAX_LOOP_TEXT - start)
        return OUTER;
    memcpy(reader->loop->text + start, op->p4, size);
    reader->text_size += size;
    return add_term(reader, (struct term){TERM_TEXT, .number = (int64_t)start});
}

/* A program sets its constants first, in a part at its end. If it computes any, a literal may be only a step. */
static uint8_t find_constant(struct reader *reader, int number)
{
    const struct instruction *found = NULL;
    for (int address = at(reader, 0)->p2; address < reader->program->size - 1; address++) {
        const struct instruction *op = at(reader, address);
        if (is_literal(op))
            found = op->p2 == number ? op : found;
        else if (!instruction_is(op, "Transaction") && !instruction_is(op, "Variable") && !instruction_is(op, "Null"))
            return OUTER;
    }
    return found ? add_literal(reader, found) : OUTER;
}

static uint8_t get(struct reader *reader, int number)
{
    for (size_t i = reader->register_count; i-- > 0;) {
        if (reader->registers[i].number == number)
            return reader->registers[i].term;
    }
    return find_constant(reader, number);
}

static uint8_t add_column(struct reader *reader, int cursor, int column)
{
    if (cursor == reader->cursor)
        return add_term(reader, (struct term){TERM_SCANNED, .number = column});
    for (size_t i = 0; i < reader->look_up_count; i++) {
        const struct look_up *look_up = &reader->look_ups[i];
        if (look_up->cursor == cursor)
            return add_term(reader, (struct term){TERM_LOOKED_UP, look_up->row, .column = &look_up->columns[column]});
    }
    return OUTER;
}

static bool has_begun_aggregating(const struct reader *reader)
{
    return reader->loop->key_count || reader->loop->aggregate_count;
}

/* Only a test that drops the row from all that the loop does. */
static bool add_test(struct reader *reader, struct test test, int target)
{
    struct loop *loop = reader->loop;
    if (target < reader->first_next || target > reader->last_next || !instruction_is(at(reader, target), "VNext") ||
        has_begun_aggregating(reader) || test.left == OUTER || test.right == OUTER ||
        loop->test_count == MAX_LOOP_STEPS)
        return false;
    loop->tests[loop->test_count++] = test;
    return true;
}

static bool add_null_test(struct reader *reader, uint8_t term, bool drops_null, int target)
{
    return add_test(reader, (struct test){term, term, drops_null ? BOTH_ARE_NULL : IS_EQUAL, true, true}, target);
}

static bool read_comparison(struct reader *reader, const struct instruction *op, uint8_t jumps)
{
    bool tests_equality = jumps == IS_EQUAL || jumps == (IS_LESS | IS_GREATER);
    if (op->p5 & NULLS_ARE_EQUAL)
        jumps |= jumps == IS_EQUAL ? BOTH_ARE_NULL : ONE_IS_NULL;
    else if (op->p5 & JUMPS_IF_NULL)
        jumps |= ONE_IS_NULL | BOTH_ARE_NULL;
    int affinity = op->p5 & AFFINITY_MASK;
    bool takes_text = tests_equality && affinity <= AFFINITY_TEXT && strcmp(op->p4, "BINARY-8") == 0;
    struct test test = {get(reader, op->p3), get(reader, op->p1), jumps, affinity != AFFINITY_TEXT, takes_text};
    return add_test(reader, test, op->p2);
}

/* After its VNext, the table on the right of a LEFT JOIN runs the loop once more unless a flag says that it matched. */
static bool is_left_join(const struct reader *reader, int search)
{
    return instruction_is(at(reader, at(reader, search)->p2), "IfPos");
}

static bool matches_at_once(const struct reader *reader, int search)
{
    const struct instruction *flag = at(reader, search + 1);
    return instruction_is(flag, "Integer") && flag->p2 == at(reader, at(reader, search)->p2)->p1;
}

static bool read_look_up(struct reader *reader, const struct instruction *op)
{
    const struct term *kind = &reader->loop->terms[get(reader, op->p3)];
    uint8_t id = get(reader, op->p3 + 2);
    sqlite3_vtab *table = NULL;
    do
        table = store_vtab_next(reader->session, table);
    while (table && !program_searches(reader->program, reader->at, table));
    if (!table || kind->kind != TERM_INTEGER || kind->number != PLAN_LOOK_UP || id == OUTER ||
        reader->look_up_count == MAX_LOOK_UPS)
        return false;
    const struct column *columns = store_vtab_columns(table);
    uint8_t row = add_term(reader, (struct term){TERM_ROW, id, .column = columns});
    reader->look_ups[reader->look_up_count++] = (struct look_up){op->p1, row, columns};
    return is_left_join(reader, reader->at) ? matches_at_once(reader, reader->at)
                                            : add_null_test(reader, row, true, op->p2);
}

/* A row whose keys equal those of the one before takes the Jump's middle branch. */
static bool read_keys(struct reader *reader, const struct instruction *op)
{
    const struct instruction *jump = at(reader, reader->at + 1);
    if (has_begun_aggregating(reader) || op->p3 > MAX_LOOP_STEPS || !instruction_is(jump, "Jump") ||
        jump->p2 <= reader->at || !instruction_is(at(reader, jump->p2 - 1), "Gosub"))
        return false;
    for (int i = 0; i < op->p3; i++)
        reader->loop->keys[reader->loop->key_count++] = get(reader, op->p2 + i);
    reader->at = jump->p2 - 1;
    return true;
}

static bool read_aggregate(struct reader *reader, const struct instruction *op)
{
    static const struct {
        const char *name;
        struct aggregate aggregate;
    } known[] = {
        {"count(0)", {AGGREGATE_COUNT}},     {"count(1)", {AGGREGATE_COUNT, true}}, {"sum(1)", {AGGREGATE_SUM, true}},
        {"total(1)", {AGGREGATE_SUM, true}}, {"avg(1)", {AGGREGATE_SUM, true}},     {"min(1)", {AGGREGATE_MIN, true}},
        {"max(1)", {AGGREGATE_MAX, true}},
    };
    struct loop *loop = reader->loop;
    for (size_t i = 0; i < COUNT_OF(known) && loop->aggregate_count < MAX_LOOP_STEPS; i++) {
        if (strcmp(op->p4, known[i].name) == 0) {
            struct aggregate *aggregate = &loop->aggregates[loop->aggregate_count++];
            *aggregate = known[i].aggregate;
            aggregate->argument = aggregate->has_argument ? get(reader, op->p2) : OUTER;
            return !aggregate->has_argument || aggregate->argument != OUTER;
        }
    }
    return false;
}

/* Columns outside any aggregate are loaded only for a group's first row, or for its best. SQLite sees both. */
static bool skip_bare_columns(struct reader *reader, const struct instruction *op)
{
    const struct instruction *after = at(reader, op->p2);
    bool marks_first = instruction_is(after, "Integer") && after->p1 == 1 && after->p2 == op->p1;
    if (!has_begun_aggregating(reader) || op->p2 <= reader->at || op->p2 + marks_first > reader->first_next ||
        (!marks_first && op->p1 != reader->hit_register))
        return false;
    reader->at = op->p2 - 1;
    return true;
}

static bool read_operator(struct reader *reader, const struct instruction *op)
{
    static const char *const arithmetic[] = {"Add", "Subtract", "Multiply", "Divide", "Remainder"};
    for (size_t i = 0; i < COUNT_OF(arithmetic); i++) {
        if (instruction_is(op, arithmetic[i])) {
            struct term term = {(uint8_t)(TERM_ADD + i), get(reader, op->p2), get(reader, op->p1)};
            return term.left != OUTER && term.right != OUTER && set(reader, op->p3, add_term(reader, term));
        }
    }
    /* In the order of the outcomes that they jump on. */
    static const char *const comparisons[] = {"Lt", "Eq", "Le", "Gt", "Ne", "Ge"};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        if (instruction_is(op, comparisons[i]))
            return read_comparison(reader, op, (uint8_t)(i + 1));
    }
    return false;
}

static bool read_instruction(struct reader *reader, const struct instruction *op)
{
    if (is_literal(op))
        return set(reader, op->p2, add_literal(reader, op));
    if (instruction_is(op, "VColumn") || instruction_is(op, "Column"))
        return set(reader, op->p3, add_column(reader, op->p1, op->p2));
    if (instruction_is(op, "Rowid"))
        return set(reader, op->p2, add_column(reader, op->p1, -1));
    if (instruction_is(op, "SCopy") || instruction_is(op, "Copy"))
        return op->p3 == 0 && set(reader, op->p2, get(reader, op->p1));
    if (instruction_is(op, "IsNull") || instruction_is(op, "NotNull"))
        return add_null_test(reader, get(reader, op->p1), instruction_is(op, "IsNull"), op->p2);
    if (instruction_is(op, "VFilter"))
        return read_look_up(reader, op);
    if (instruction_is(op, "Compare"))
        return read_keys(reader, op);
    if (instruction_is(op, "AggStep"))
        return read_aggregate(reader, op);
    if (instruction_is(op, "If"))
        return skip_bare_columns(reader, op);
    if (instruction_is(op, "CollSeq")) {
        reader->hit_register = op->p1;
        return true;
    }
    return read_operator(reader, op);
}

/* The loop must end with nothing but the VNext of each look-up, and what a LEFT JOIN adds to that. */
static bool find_end(struct reader *reader, int search)
{
    reader->last_next = at(reader, search)->p2 - 1;
    const struct instruction *next = at(reader, reader->last_next);
    if (!instruction_is(next, "VNext") || next->p1 != reader->cursor || next->p2 != search + 1)
        return false;
    for (reader->first_next = reader->last_next;;) {
        int before = reader->first_next - 1;
        if (instruction_is(at(reader, before), "Goto") && instruction_is(at(reader, before - 1), "NullRow") &&
            instruction_is(at(reader, before - 2), "IfPos"))
            before -= 3;
        if (before <= search || !instruction_is(at(reader, before), "VNext"))
            return true;
        reader->first_next = before;
    }
}

bool loop_read(struct loop *loop, const struct sql_session *session, const struct program *program, int address)
{
    *loop = (struct loop){.term_count = 1, .terms[OUTER] = {TERM_OUTER}};
    struct reader reader = {loop, session, program, .cursor = program_at(program, address)->p1};
    if (!find_end(&reader, address))
        return false;
    for (reader.at = address + 1; reader.at < reader.first_next; reader.at++) {
        if (!read_instruction(&reader, at(&reader, reader.at)))
            return false;
    }
    /* A row that a LEFT JOIN matches counts for something, even if a later test drops it. */
    return has_begun_aggregating(&reader) && reader.at == reader.first_next && !reader.is_full &&
           !(is_left_join(&reader, address) && loop->test_count);
}
