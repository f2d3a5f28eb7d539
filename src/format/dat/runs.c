#include "format/dat/runs.h"

/* The merge holds a decoded run of every CPU at once, so more CPUs get shorter runs. */
enum { LONGEST_RUN = 64 << 10, SHORTEST_RUN = 16 << 10, ALL_STREAMS_BYTES = 4 << 20 };

/* The first block of a compressed run is inflated twice, once to learn its time, so such a run has several. */
enum { COMPRESSED_RUN_FACTOR = 5 };

static void fit_place_bits(struct dat_runs *runs, uint64_t run_bytes)
{
    while (UINT64_C(4) << runs->place_bits < run_bytes)
        runs->place_bits++;
}

static void cut_pages(struct dat_runs *runs, const struct dat_container *dat, uint32_t index, uint64_t run_bytes)
{
    const struct dat_stream *stream = &dat->streams.items[index];
    run_bytes = max_u64(run_bytes, stream->page_size);
    fit_place_bits(runs, run_bytes);
    for (uint64_t at = 0; at < stream->size; at += run_bytes) {
        vector_push(&runs->all, {.offset = stream->offset + at,
                                 .size = min_u64(run_bytes, stream->size - at),
                                 .stream = index,
                                 .starts_stream = at == 0});
    }
}

static void cut_blocks(struct dat_runs *runs, struct dat_container *dat, uint32_t index, uint64_t run_bytes)
{
    const struct dat_stream *stream = &dat->streams.items[index];
    /* trace-cmd leaves the count of blocks out of the stream's size. */
    uint64_t at = stream->offset + 4, end = min_u64(at + stream->size, dat->file_size), filled = 0;
    for (uint64_t count = dat_number_at(dat, stream->offset, 4); count; count--) {
        struct dat_cursor sizes = dat_peek(dat, at, 8);
        struct dat_block block = {.offset = at + 8, .packed_size = (uint32_t)cursor_number(&sizes, 4)};
        block.size = (uint32_t)cursor_number(&sizes, 4);
        if (block.offset >= end || block.size == 0 || block.size > DAT_MAX_BLOCK_BYTES) {
            dat_report_unreadable(dat, at, 9);
            return;
        }
        block.packed_size = (uint32_t)min_u64(block.packed_size, end - block.offset);
        if (filled == 0 || filled + block.size > run_bytes) {
            vector_push(&runs->all, {.offset = at,
                                     .stream = index,
                                     .first_block = (uint32_t)runs->blocks.count,
                                     .starts_stream = filled == 0});
            filled = 0;
        }
        expansion_add(dat->file->expansion, block.size);
        vector_push(&runs->blocks, block);
        filled += block.size;
        at = block.offset + block.packed_size;
        struct dat_run *run = vector_last(&runs->all);
        run->block_count++;
        run->size = at - run->offset;
        runs->largest_block = (uint32_t)max_u64(runs->largest_block, block.size);
        fit_place_bits(runs, filled);
    }
    if (at + 4 < end)
        dat_report_unreadable(dat, at, 0); /* more blocks than their count */
}

struct probing {
    struct dat_runs *runs;
    const struct dat_container *dat;
};

static void probe_first_ts(void *context, size_t index, unsigned worker)
{
    const struct dat_container *dat = ((struct probing *)context)->dat;
    struct dat_runs *runs = ((struct probing *)context)->runs;
    struct dat_run *run = &runs->all.items[index];
    uint64_t ticks;
    if (run->block_count) {
        struct dat_run_probe *probe = &runs->probes.items[worker];
        struct dat_block block = runs->blocks.items[run->first_block];
        struct str pages = dat_inflate(&probe->inflater, dat->compression, dat->file->input, block, &probe->pages);
        ticks = dat_number(pages.data, 8, dat->big_endian);
    } else {
        ticks = dat_number_at(dat, run->offset, 8);
    }
    int64_t ts = dat_time(dat, dat->streams.items[run->stream].cpu, ticks);
    run->first_ts = ts < 0 || ts > TS_MAX ? 0 : ts;
}

static void free_probes(struct dat_runs *runs)
{
    vector_each(probe, &runs->probes) {
        dat_inflater_free(&probe->inflater);
        vector_free(&probe->pages);
    }
    vector_free(&runs->probes);
}

static int compare_runs(const void *left, const void *right)
{
    const struct dat_run *a = left, *b = right;
    return a->first_ts != b->first_ts ? COMPARE(a->first_ts, b->first_ts) : COMPARE(a->offset, b->offset);
}

void dat_runs_find(struct dat_runs *runs, struct dat_container *dat)
{
    uint64_t run_bytes = trace_file_chunk_bytes(dat->file, LONGEST_RUN);
    while (run_bytes > SHORTEST_RUN && run_bytes * dat->streams.count > ALL_STREAMS_BYTES)
        run_bytes /= 2;
    for (uint32_t index = 0; index < dat->streams.count; index++) {
        if (dat->streams.items[index].compressed)
            cut_blocks(runs, dat, index, run_bytes * COMPRESSED_RUN_FACTOR);
        else
            cut_pages(runs, dat, index, run_bytes);
    }
    dat_runs_sort(runs, dat);
}

void dat_runs_sort(struct dat_runs *runs, const struct dat_container *dat)
{
    (void)vector_at(&runs->probes, workers_count(dat->file->workers) - 1);
    workers_for_each(dat->file->workers, runs->all.count, probe_first_ts, &(struct probing){runs, dat});
    free_probes(runs);
    vector_sort(&runs->all, compare_runs);
}

void dat_runs_free(struct dat_runs *runs)
{
    free_probes(runs);
    vector_free(&runs->all);
    vector_free(&runs->blocks);
}
