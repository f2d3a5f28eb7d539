#include "sql/fold/registers.h"

void registers_begin(struct registers *registers)
{
    *registers->loop = (struct loop){
        .term_count = ALWAYS + 1,
        .terms = {[OUTER] = {TERM_OUTER}, [NEVER] = {TERM_INTEGER}, [ALWAYS] = {TERM_INTEGER, .number = 1}},
        .dropped = NEVER,
    };
    registers->reached = ALWAYS;
}

uint8_t registers_add_term(struct registers *registers, struct term term)
{
    struct loop *loop = registers->loop;
    for (uint8_t i = 0; i < loop->term_count; i++) {
        const struct term *old = &loop->terms[i];
        if (old->kind == term.kind && old->left == term.left && old->right == term.right &&
            old->condition == term.condition && old->number == term.number && old->column == term.column)
            return i;
    }
    if (loop->term_count == MAX_LOOP_TERMS) {
        registers->is_full = true;
        return OUTER;
    }
    loop->terms[loop->term_count] = term;
    return loop->term_count++;
}

uint8_t registers_combine(struct registers *registers, enum term_kind kind, uint8_t left, uint8_t right)
{
    if (kind == TERM_AND_NOT && right == ALWAYS)
        return NEVER;
    if (kind != TERM_AND_NOT && left == (kind == TERM_AND ? ALWAYS : NEVER))
        return right;
    if (right == (kind == TERM_AND ? ALWAYS : NEVER))
        return left;
    return registers_add_term(registers, (struct term){kind, left, right});
}

/* EXPLAIN rounds a real to 16 digits, so only a short whole one is sure to be what it shows. */
static bool is_exact_real(const struct sql_session *session, const char *text, int64_t *whole)
{
    bool has_attached_views = sqlite3_db_name(session->db, 2) != NULL;
    return !hazards_include(&session->hazards, HAZARD_LONG_REALS) && !has_attached_views &&
           strlen(text) <= SURE_DIGITS && str_to_int(str_from(text), whole) && *whole != 0;
}

static bool is_literal(const struct instruction *op)
{
    return instruction_is(op, "Integer") || instruction_is(op, "Int64") || instruction_is(op, "Real") ||
           instruction_is(op, "String8") || (instruction_is(op, "Null") && op->p1 == 0 && op->p3 <= op->p2);
}

static struct term keep_text(struct registers *registers, const char *text)
{
    size_t start = registers->text_size, size = strlen(text) + 1;
    if (size > MAX_LOOP_TEXT - start)
        return (struct term){TERM_OUTER};
    memcpy(registers->loop->text + start, text, size);
    registers->text_size += size;
    return (struct term){TERM_TEXT, .number = (int64_t)start};
}

static uint8_t add_literal(struct registers *registers, const struct instruction *op)
{
    struct term term = {TERM_INTEGER, .number = op->p1};
    if (instruction_is(op, "Null")) {
        term.number = CELL_NULL;
    } else if (instruction_is(op, "String8")) {
        term = keep_text(registers, op->p4);
    } else if (instruction_is(op, "Real")) {
        term.kind = TERM_REAL;
        if (!is_exact_real(registers->session, op->p4, &term.number))
            return OUTER;
    } else if (instruction_is(op, "Int64")) {
        if (!str_to_int(str_from(op->p4), &term.number) || term.number == CELL_NULL)
            return OUTER;
    }
    return registers_add_term(registers, term);
}

bool registers_take_literal(struct registers *registers, const struct instruction *op)
{
    if (is_literal(op))
        registers_set(registers, op->p2, add_literal(registers, op));
    return is_literal(op);
}

/* A program sets its constants first, in a part at its end. If it computes any, a literal may be only a step. */
static uint8_t find_constant(struct registers *registers, int number)
{
    const struct program *program = registers->program;
    const struct instruction *found = NULL;
    for (int address = program_at(program, 0)->p2; address < program->size - 1; address++) {
        const struct instruction *op = program_at(program, address);
        if (is_literal(op))
            found = op->p2 == number ? op : found;
        else if (!instruction_is(op, "Transaction") && !instruction_is(op, "Variable"))
            return OUTER;
    }
    return found ? add_literal(registers, found) : OUTER;
}

void registers_set(struct registers *registers, int number, uint8_t term)
{
    registers->is_full |= registers->write_count == MAX_WRITES;
    if (!registers->is_full)
        registers->writes[registers->write_count++] =
            (struct register_write){number, registers->at, term, registers->reached};
}

static bool may_have_skipped(const struct registers *registers, int address)
{
    for (size_t i = 0; i < registers->jump_count; i++) {
        const struct jump *jump = &registers->jumps[i];
        if (jump->from < address && jump->to > address && jump->to <= registers->at)
            return true;
    }
    return false;
}

uint8_t registers_get(struct registers *registers, int number)
{
    /* From the last write that every row has met, or else the first: each branch of a CASE sets its result. */
    size_t first = registers->write_count;
    for (size_t i = registers->write_count; i-- > 0;) {
        if (registers->writes[i].number != number)
            continue;
        first = i;
        if (!may_have_skipped(registers, registers->writes[i].at))
            break;
    }
    if (first == registers->write_count)
        return find_constant(registers, number);
    uint8_t term = registers->writes[first].term;
    for (size_t i = first + 1; i < registers->write_count; i++) {
        const struct register_write *write = &registers->writes[i];
        if (write->number == number)
            term = registers_add_term(registers, (struct term){TERM_CHOICE, write->term, term, write->reached});
    }
    return term;
}

void registers_jump(struct registers *registers, uint8_t condition, int to)
{
    registers->is_full |= registers->jump_count == MAX_JUMPS;
    if (registers->is_full)
        return;
    uint8_t taken = registers_combine(registers, TERM_AND, registers->reached, condition);
    registers->jumps[registers->jump_count++] = (struct jump){registers->at, to, taken};
    registers->reached = registers_combine(registers, TERM_AND_NOT, registers->reached, condition);
}

void registers_move_to(struct registers *registers, int address)
{
    registers->at = address;
    bool is_jumped_over = false;
    for (size_t i = 0; i < registers->jump_count; i++)
        is_jumped_over |= registers->jumps[i].to > address;
    if (!is_jumped_over)
        registers->reached = ALWAYS;
    for (size_t i = 0; is_jumped_over && i < registers->jump_count; i++) {
        if (registers->jumps[i].to == address)
            registers->reached = registers_combine(registers, TERM_OR, registers->reached, registers->jumps[i].taken);
    }
}
