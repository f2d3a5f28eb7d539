/* trace-cmd's trace.dat, versions 6 and 7: the kernel's ring buffer pages, with what is needed to read them. */
#include "format/dat/reader.h"

static bool detect(struct str head)
{
    return str_starts_with(head, DAT_MAGIC);
}

static bool open_reader(void *context, struct trace_file *file, struct error *error)
{
    struct dat_reader *reader = context;
    if (!dat_container_open(&reader->dat, file, error))
        return false;
    dat_format_files_load(&reader->formats, &reader->dat);
    dat_symbols_init(&reader->functions, &reader->dat, OPTION_KALLSYMS);
    dat_symbols_init(&reader->constants, &reader->dat, OPTION_PRINTK);
    dat_runs_find(&reader->runs, &reader->dat);
    return true;
}

static void close_reader(void *context)
{
    struct dat_reader *reader = context;
    dat_symbols_free(&reader->functions);
    dat_symbols_free(&reader->constants);
    dat_runs_free(&reader->runs);
    dat_format_files_free(&reader->formats);
    dat_container_free(&reader->dat);
}

static bool next_chunk(void *context, struct chunk *chunk)
{
    struct dat_reader *reader = context;
    if (reader->next_run > reader->runs.all.count)
        return false;
    size_t index = reader->next_run++;
    *chunk = (struct chunk){.first_ts = TS_AFTER_ALL, .rank = (uint64_t)MAX_CPUS << 48, .offset = index};
    if (index < reader->runs.all.count) {
        const struct dat_run *run = &reader->runs.all.items[index];
        chunk->first_ts = run->first_ts;
        chunk->rank = (uint64_t)reader->dat.streams.items[run->stream].cpu << 48 | run->offset;
        chunk->size = run->size;
        chunk->stream = run->stream;
        chunk->side_clock = reader->dat.streams.items[run->stream].side_clock;
    }
    return true;
}

static void *decoder_new(void *context)
{
    struct dat_decoder *decoder = NEW(struct dat_decoder);
    decoder->reader = context;
    decoder->strings.pool = decoder->reader->dat.file->strings;
    decoder->plain_cache.input = decoder->reader->dat.file->input;
    return decoder;
}

static void decoder_free(void *context)
{
    struct dat_decoder *decoder = context;
    vector_each(plan, &decoder->plans)
        dat_plan_free(*plan);
    vector_free(&decoder->plans);
    dat_inflater_free(&decoder->inflater);
    vector_free(&decoder->pages);
    map_free(&decoder->tgids);
    input_cache_free(&decoder->plain_cache);
    for (size_t i = 0; i < DAT_CACHED_BLOCKS; i++)
        vector_free(&decoder->block_cache[i].pages);
    vector_free(&decoder->message);
    free(decoder);
}

const struct dat_plan *dat_decoder_make_plan(struct dat_decoder *decoder, unsigned id)
{
    const struct dat_reader *reader = decoder->reader;
    uint32_t index = map_get(&reader->formats.by_id, id, 0);
    if (index == MAP_MISSING)
        return NULL;
    /* It is listed last, so that a query that runs out of memory leaves no half-made plan for the next. */
    struct dat_plan **listed = vector_at(&decoder->plans, id), *plan = NEW(struct dat_plan);
    dat_plan_make(plan, &reader->dat, reader->formats.all.items[index]);
    return *listed = plan;
}

static void decode(void *context, const struct chunk *chunk, struct event_batch *batch)
{
    struct dat_decoder *decoder = context;
    if (chunk->offset < decoder->reader->runs.all.count)
        dat_decode_run(decoder, chunk->offset, batch);
    else
        dat_decode_saved_threads(decoder, batch);
}

static void use_host_clock(void *context)
{
    struct dat_reader *reader = context;
    if (reader->dat.is_on_host_clock || reader->next_run)
        return;
    reader->dat.is_on_host_clock = true;
    reader->dat.file->problems.of[PROBLEM_DAT_GUEST_CLOCK].count = 0;
    dat_runs_sort(&reader->runs, &reader->dat);
}

const struct format dat_format = {
    .name = "trace_dat",
    .detect = detect,
    .reader_size = sizeof(struct dat_reader),
    .open = open_reader,
    .close = close_reader,
    .next_chunk = next_chunk,
    .decoder_new = decoder_new,
    .decoder_free = decoder_free,
    .decode = decode,
    .read_args = dat_read_args,
    .use_host_clock = use_host_clock,
};
