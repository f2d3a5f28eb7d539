/*
 * Perfetto can record several machines into one file. The packets of each machine but the first are set aside as a
 * trace of their own, since its sequences, tracks, clocks and CPUs have nothing to do with the others'.
 */
#pragma once

#include "base/map.h"
#include "format/format.h"

enum { MAX_GUESTS = 1 << 14 };

/* Consecutive packets of one guest. */
struct guest_piece {
    struct input *input;
    uint64_t offset;
    uint32_t size, guest_id;
    size_t number; /* guests_add() sets it */
};

/* All zeros is none. */
struct guests {
    VECTOR(struct guest_piece) pieces;
    struct map ids;
    uint64_t bytes;
    struct input *spill; /* the guests' traces, one after another */
    byte_buffer buffer;
};

/* In the file's order. */
void guests_add(struct guests *guests, struct guest_piece piece);

/* Gives the file its guests, which are valid until guests_free(). `total_bytes` is the size of all its packets. */
void guests_finish(struct guests *guests, struct trace_file *file, uint64_t total_bytes);
void guests_free(struct guests *guests);
