/* The state of a trace.dat's reader, and of each thread's decoder. */
#pragma once

#include "format/dat/plan.h"
#include "format/dat/runs.h"
#include "format/dat/symbols.h"

/* A chunk's `offset` is the index of its run. One more chunk, after the runs, holds the saved threads. */
struct dat_reader {
    struct dat_container dat;
    struct dat_format_files formats;
    struct dat_runs runs;
    struct dat_symbols functions, constants;
    size_t next_run;
};

enum { DAT_CACHED_BLOCKS = 256, DAT_CACHED_COMMS = 2048 };

struct dat_decoder {
    struct dat_reader *reader;
    VECTOR(struct dat_plan *) plans; /* by the format's number, made at first use */
    struct dat_inflater inflater;
    byte_buffer pages;
    struct map tgids;
    struct string_cache strings;
    struct cached_comm {
        uint64_t low, high;
        string_id id;
    } comms[DAT_CACHED_COMMS];

    /* For arguments. A scan in order of time stays within one block of each stream. */
    struct input_cache plain_cache;
    struct cached_block {
        const struct dat_block *block;
        byte_buffer pages;
    } block_cache[DAT_CACHED_BLOCKS];
    byte_buffer message;
};

/* NULL if the file has no such format. */
const struct dat_plan *dat_decoder_make_plan(struct dat_decoder *decoder, unsigned id);

static inline const struct dat_plan *dat_decoder_plan(struct dat_decoder *decoder, unsigned id)
{
    if (likely(id < decoder->plans.count && decoder->plans.items[id]))
        return decoder->plans.items[id];
    return dat_decoder_make_plan(decoder, id);
}

/* An event's args_ref is its run's index, and then its record's place in the run, in words of 4 bytes. */
void dat_decode_run(struct dat_decoder *decoder, size_t index, struct event_batch *batch);
void dat_decode_saved_threads(struct dat_decoder *decoder, struct event_batch *batch);
void dat_read_args(void *decoder, uint64_t ref, struct arg_visitor visitor);

/* The message of a bprint or bputs if it is an atrace marker, and else empty. Valid until the next call. */
struct str dat_printk_marker(struct dat_decoder *decoder, const struct dat_plan *plan, struct str record);

/* What trace_printk() would have printed from the arguments that it packed. Valid until the next call. */
struct str dat_format_bprint(struct dat_decoder *decoder, struct str format, struct str packed);
