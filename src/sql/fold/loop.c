#include "sql/fold/loop.h"

#include "sql/fold/registers.h"
#include "sql/plan.h"
#include "sql/store_tables.h"

enum { MAX_LOOK_UPS = 8 };

/* The P5 of a comparison. */
enum { AFFINITY_MASK = 0x47, AFFINITY_TEXT = 0x42, JUMPS_IF_NULL = 0x10, NULLS_ARE_EQUAL = 0x80 };

struct reader {
    struct registers registers;
    struct loop *loop;
    int cursor;
    int first_next, last_next; /* the addresses of the innermost VNext, and of the scan's own */
    int hit_register;          /* where min() or max() says whether this row is the best so far */
    size_t look_up_count;
    struct look_up {
        int cursor;
        uint8_t row;
        const struct column *columns;
    } look_ups[MAX_LOOK_UPS];
};

static const struct instruction *at(const struct reader *reader, int address)
{
    return program_at(reader->registers.program, address);
}

static uint8_t get(struct reader *reader, int number)
{
    return registers_get(&reader->registers, number);
}

static bool set(struct reader *reader, int number, uint8_t term)
{
    registers_set(&reader->registers, number, term);
    return true;
}

static uint8_t add(struct reader *reader, struct term term)
{
    return registers_add_term(&reader->registers, term);
}

static uint8_t add_column(struct reader *reader, int cursor, int column)
{
    if (cursor == reader->cursor)
        return add(reader, (struct term){TERM_SCANNED, .number = column});
    for (size_t i = 0; i < reader->look_up_count; i++) {
        const struct look_up *look_up = &reader->look_ups[i];
        if (look_up->cursor == cursor)
            return add(reader, (struct term){TERM_LOOKED_UP, look_up->row, .column = &look_up->columns[column]});
    }
    return OUTER;
}

static uint8_t add_null_test(struct reader *reader, uint8_t term, bool wants_null)
{
    if (reader->loop->terms[term].kind == TERM_TEXT)
        return wants_null ? NEVER : ALWAYS;
    int ways = wants_null ? BOTH_ARE_NULL : IS_EQUAL;
    return add(reader, (struct term){TERM_TEST, term, term, .number = ways | TAKES_NUMBERS | TAKES_TEXT});
}

static bool has_used_row(const struct reader *reader)
{
    return reader->loop->key_count || reader->loop->aggregate_count || reader->loop->result_count;
}

/* A jump to a VNext drops the row, which must be from all that the loop does. */
static bool read_jump(struct reader *reader, uint8_t condition, int target)
{
    struct registers *registers = &reader->registers;
    if (target > registers->at && target < reader->first_next) {
        registers_jump(registers, condition, target);
        return true;
    }
    uint8_t taken = registers_combine(registers, TERM_AND, registers->reached, condition);
    reader->loop->dropped = registers_combine(registers, TERM_OR, reader->loop->dropped, taken);
    return target >= reader->first_next && target <= reader->last_next && instruction_is(at(reader, target), "VNext") &&
           !has_used_row(reader);
}

static bool read_comparison(struct reader *reader, const struct instruction *op, int ways)
{
    bool tests_equality = ways == IS_EQUAL || ways == (IS_LESS | IS_GREATER);
    if (op->p5 & NULLS_ARE_EQUAL)
        ways |= ways == IS_EQUAL ? BOTH_ARE_NULL : ONE_IS_NULL;
    else if (op->p5 & JUMPS_IF_NULL)
        ways |= ONE_IS_NULL | BOTH_ARE_NULL;
    int affinity = op->p5 & AFFINITY_MASK;
    if (affinity != AFFINITY_TEXT)
        ways |= TAKES_NUMBERS;
    if (tests_equality && affinity <= AFFINITY_TEXT && strcmp(op->p4, "BINARY-8") == 0)
        ways |= TAKES_TEXT;
    struct term test = {TERM_TEST, get(reader, op->p3), get(reader, op->p1), .number = ways};
    return read_jump(reader, add(reader, test), op->p2);
}

static bool read_truth_test(struct reader *reader, const struct instruction *op)
{
    int ways = (instruction_is(op, "If") ? IS_LESS | IS_GREATER : IS_EQUAL) | (op->p3 ? ONE_IS_NULL : 0);
    struct term test = {TERM_TEST, get(reader, op->p1), NEVER, .number = ways | TAKES_NUMBERS};
    return read_jump(reader, add(reader, test), op->p2);
}

/* The value of a comparison that does not hold. */
static bool read_zero_or_null(struct reader *reader, const struct instruction *op)
{
    uint8_t has_null = registers_combine(&reader->registers, TERM_OR, add_null_test(reader, get(reader, op->p1), true),
                                         add_null_test(reader, get(reader, op->p3), true));
    uint8_t null = add(reader, (struct term){TERM_INTEGER, .number = CELL_NULL});
    return set(reader, op->p2, add(reader, (struct term){TERM_CHOICE, null, NEVER, has_null}));
}

static bool read_function(struct reader *reader, const struct instruction *op)
{
    bool is_glob = strcmp(op->p4, "glob(2)") == 0;
    if ((!is_glob && strcmp(op->p4, "like(2)") != 0) ||
        hazards_include(&reader->registers.session->hazards, HAZARD_OWN_PATTERNS))
        return false;
    const struct term *pattern = &reader->loop->terms[get(reader, op->p2)];
    struct term match = {is_glob ? TERM_GLOB : TERM_LIKE, get(reader, op->p2 + 1), .number = pattern->number};
    return pattern->kind == TERM_TEXT && set(reader, op->p3, add(reader, match));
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
    int address = reader->registers.at;
    const struct term *kind = &reader->loop->terms[get(reader, op->p3)];
    sqlite3_vtab *table = NULL;
    do
        table = store_vtab_next(reader->registers.session, table);
    while (table && !program_searches(reader->registers.program, address, table));
    if (!table || kind->kind != TERM_INTEGER || kind->number != PLAN_LOOK_UP || reader->look_up_count == MAX_LOOK_UPS)
        return false;
    const struct column *columns = store_vtab_columns(table);
    uint8_t row = add(reader, (struct term){TERM_ROW, get(reader, op->p3 + 2), .column = columns});
    reader->look_ups[reader->look_up_count++] = (struct look_up){op->p1, row, columns};
    return is_left_join(reader, address) ? matches_at_once(reader, address)
                                         : read_jump(reader, add_null_test(reader, row, true), op->p2);
}

/* A row whose keys equal those of the one before takes the Jump's middle branch. */
static bool read_keys(struct reader *reader, const struct instruction *op)
{
    const struct instruction *jump = at(reader, reader->registers.at + 1);
    if (has_used_row(reader) || op->p3 > MAX_LOOP_STEPS || !instruction_is(jump, "Jump") ||
        jump->p2 <= reader->registers.at || !instruction_is(at(reader, jump->p2 - 1), "Gosub"))
        return false;
    for (int i = 0; i < op->p3; i++)
        reader->loop->keys[reader->loop->key_count++] = get(reader, op->p2 + i);
    reader->registers.at = jump->p2 - 1;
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
            return !loop->result_count;
        }
    }
    return false;
}

static bool read_results(struct reader *reader, const struct instruction *op)
{
    if (has_used_row(reader) || op->p2 > MAX_LOOP_TERMS)
        return false;
    for (int i = 0; i < op->p2; i++)
        reader->loop->results[reader->loop->result_count++] = get(reader, op->p1 + i);
    const struct instruction *after = at(reader, reader->registers.at + 1);
    if (instruction_is(after, "DecrJumpZero")) {
        reader->loop->limit_register = after->p1;
        reader->registers.at++;
    }
    return true;
}

/* Columns outside any aggregate are loaded only for a group's first row, or for its best. SQLite sees both. */
static bool skip_bare_columns(struct reader *reader, const struct instruction *op)
{
    const struct instruction *after = at(reader, op->p2);
    bool marks_first = instruction_is(after, "Integer") && after->p1 == 1 && after->p2 == op->p1;
    if (!has_used_row(reader) || op->p2 <= reader->registers.at || op->p2 + marks_first > reader->first_next ||
        (!marks_first && op->p1 != reader->hit_register) || get(reader, op->p1) != OUTER)
        return false;
    reader->registers.at = op->p2 - 1;
    return true;
}

/* What must happen to every row that is not dropped. */
static bool read_step(struct reader *reader, const struct instruction *op)
{
    if (reader->registers.reached != ALWAYS)
        return false;
    if (instruction_is(op, "VFilter"))
        return read_look_up(reader, op);
    if (instruction_is(op, "Compare"))
        return read_keys(reader, op);
    if (instruction_is(op, "AggStep"))
        return read_aggregate(reader, op);
    if (instruction_is(op, "ResultRow"))
        return read_results(reader, op);
    if (instruction_is(op, "CollSeq")) {
        reader->hit_register = op->p1;
        return true;
    }
    return instruction_is(op, "If") && skip_bare_columns(reader, op);
}

static bool read_instruction(struct reader *reader, const struct instruction *op)
{
    static const char *const arithmetic[] = {"Add", "Subtract", "Multiply", "Divide", "Remainder"};
    for (size_t i = 0; i < COUNT_OF(arithmetic); i++) {
        if (instruction_is(op, arithmetic[i]))
            return set(reader, op->p3,
                       add(reader, (struct term){(uint8_t)(TERM_ADD + i), get(reader, op->p2), get(reader, op->p1)}));
    }
    /* In the order of the ways that they jump on. */
    static const char *const comparisons[] = {"Lt", "Eq", "Le", "Gt", "Ne", "Ge"};
    for (int i = 0; i < (int)COUNT_OF(comparisons); i++) {
        if (instruction_is(op, comparisons[i]))
            return read_comparison(reader, op, i + 1);
    }
    if (instruction_is(op, "VColumn") || instruction_is(op, "Column"))
        return set(reader, op->p3, add_column(reader, op->p1, op->p2));
    if (instruction_is(op, "Rowid"))
        return set(reader, op->p2, add_column(reader, op->p1, -1));
    if (instruction_is(op, "SCopy") || instruction_is(op, "Copy"))
        return op->p3 == 0 && set(reader, op->p2, get(reader, op->p1));
    if (instruction_is(op, "Function"))
        return read_function(reader, op);
    if (instruction_is(op, "ZeroOrNull"))
        return read_zero_or_null(reader, op);
    if (instruction_is(op, "IsNull") || instruction_is(op, "NotNull"))
        return read_jump(reader, add_null_test(reader, get(reader, op->p1), instruction_is(op, "IsNull")), op->p2);
    if (instruction_is(op, "Goto"))
        return read_jump(reader, ALWAYS, op->p2);
    if ((instruction_is(op, "If") || instruction_is(op, "IfNot")) && get(reader, op->p1) != OUTER)
        return read_truth_test(reader, op);
    return registers_take_literal(&reader->registers, op) || read_step(reader, op);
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

static bool needs_outer_values(const struct loop *loop)
{
    for (size_t i = 0; i < loop->term_count; i++) {
        const struct term *term = &loop->terms[i];
        if ((term->kind >= TERM_ROW && term->left == OUTER) || (term->kind >= TERM_CHOICE && term->right == OUTER))
            return true;
    }
    for (size_t i = 0; i < loop->aggregate_count; i++) {
        if (loop->aggregates[i].has_argument && loop->aggregates[i].argument == OUTER)
            return true;
    }
    return false;
}

/*
 * On the right of a LEFT JOIN, a row that matches counts for something even if a later test drops it. And within the
 * loop of an IN, the join may give its row of NULLs without ever starting the scan.
 */
static bool suits_outer_join(const struct reader *reader, int search)
{
    for (int address = reader->last_next; address < reader->registers.program->size; address++) {
        if (instruction_is(at(reader, address), "NullRow") && at(reader, address)->p1 == reader->cursor)
            return is_left_join(reader, search) && reader->loop->dropped == NEVER;
    }
    return true;
}

bool loop_read(struct loop *loop, const struct sql_session *session, const struct program *program, int address)
{
    struct reader reader = {{loop, session, program, address}, loop, program_at(program, address)->p1};
    struct registers *registers = &reader.registers;
    registers_begin(registers);
    if (!find_end(&reader, address))
        return false;
    for (registers->at++; registers->at < reader.first_next; registers_move_to(registers, registers->at + 1)) {
        if (!read_instruction(&reader, at(&reader, registers->at)))
            return false;
    }
    return has_used_row(&reader) && registers->at == reader.first_next && !registers->is_full &&
           !needs_outer_values(loop) && suits_outer_join(&reader, address);
}
