/* What the registers hold at each point of a loop's body, as terms. The body is read once, and only jumps forward. */
#pragma once

#include "sql/fold/loop.h"

enum { MAX_WRITES = 160, MAX_JUMPS = 32 };

/* Start with registers_begin(). */
struct registers {
    struct loop *loop;
    const struct sql_session *session;
    const struct program *program;
    int at;          /* the instruction being read */
    uint8_t reached; /* the condition on which a row gets there, unless it is dropped */
    bool is_full;    /* Some limit was passed, and the terms mean nothing. */
    size_t text_size, write_count, jump_count;
    struct register_write {
        int number, at;
        uint8_t term, reached;
    } writes[MAX_WRITES];
    struct jump {
        int from, to;
        uint8_t taken;
    } jumps[MAX_JUMPS];
};

void registers_begin(struct registers *registers);

/* Returns the term's index in the loop. */
uint8_t registers_add_term(struct registers *registers, struct term term);

/* TERM_AND, TERM_OR or TERM_AND_NOT. */
uint8_t registers_combine(struct registers *registers, enum term_kind kind, uint8_t left, uint8_t right);

/* Takes the instruction if it sets a register to a literal. */
bool registers_take_literal(struct registers *registers, const struct instruction *op);

void registers_set(struct registers *registers, int number, uint8_t term);
uint8_t registers_get(struct registers *registers, int number);

/* Rows go on at a later instruction of the body, if they meet the condition. */
void registers_jump(struct registers *registers, uint8_t condition, int to);
void registers_move_to(struct registers *registers, int address);
