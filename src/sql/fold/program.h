/* The program that SQLite makes of a statement, as EXPLAIN lists it. */
#pragma once

#include <sqlite3.h>

#include "base/vector.h"

struct instruction {
    const char *opcode, *p4; /* never NULL */
    int p1, p2, p3, p5;
};

/* All zeros is empty. */
struct program {
    VECTOR(struct instruction) code; /* by address; the programs of triggers follow */
    int size;                        /* without those */
    struct arena text;
    sqlite3_stmt *listing;
};

/* Compiles the statement's SQL again, in place of what the program held. May raise. */
bool program_list(struct program *program, sqlite3_stmt *statement);
void program_free(struct program *program);

/* Outside the program, an instruction that is nothing. */
const struct instruction *program_at(const struct program *program, int address);

static inline bool instruction_is(const struct instruction *instruction, const char *opcode)
{
    return strcmp(instruction->opcode, opcode) == 0;
}

/* Whether the instruction at `address` is a VFilter that searches this table. */
bool program_searches(const struct program *program, int address, const sqlite3_vtab *table);
