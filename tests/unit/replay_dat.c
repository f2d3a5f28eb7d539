/*
 * replay_dat IN.dat OUT.pftrace: gives the recorder the pages and formats of an uncompressed trace.dat, as if a kernel
 * had them. So its encoding is tested on drivers and kernels that no guest has.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "record/kernel/bundler.h"
#include "record/sink_owner.h"

struct replay {
    struct trace_file file;
    struct expansion expansion;
    struct dat_container dat;
    struct dat_format_files formats;
    struct event_choice choice;
    struct event_encoder encoder;
    struct bundler bundler;
    struct arena names;
};

static void choose_all(struct replay *replay)
{
    wanted_events_find(&replay->choice.wanted);
    dat_format_files_load(&replay->formats, &replay->dat);
    vector_each(file, &replay->formats.all) {
        struct chosen_event event = {arena_copy(&replay->names, file->system).data, NULL, memory_copy_text(file->text)};
        chosen_event_parse(&event, &replay->choice.wanted.declared, replay->dat.long_size);
        event.name = arena_copy(&replay->names, event.layout.name).data;
        vector_push(&replay->choice.chosen, event);
    }
    encoder_init(&replay->encoder, &replay->choice);
    dat_symbols_init(&replay->encoder.functions, &replay->dat, OPTION_KALLSYMS);
    dat_symbols_init(&replay->encoder.constants, &replay->dat, OPTION_PRINTK);
}

static void replay_stream(struct replay *replay, const struct dat_stream *from)
{
    struct tracing tracing = {.page_size = from->page_size, .long_size = replay->dat.long_size};
    struct cpu_stream stream = {from->cpu};
    char *page = memory_zeroed(1, from->page_size + INPUT_PADDING);
    for (uint64_t at = 0; at < from->size; at += from->page_size) {
        size_t size = input_read(replay->file.input, from->offset + at, page, from->page_size);
        bundler_add_page(&replay->bundler, &stream, (struct str){page, size}, &tracing);
    }
    bundler_flush(&replay->bundler, &stream);
    free(page);
}

static bool run(void *context, struct error *error)
{
    char **paths = context;
    static struct replay replay; /* so what it holds at exit is no leak */
    static const struct user user;
    struct stat file;
    int fd = open(paths[0], O_RDONLY);
    if (fd < 0 || fstat(fd, &file) != 0)
        return error_set(error, "cannot open %s", paths[0]);
    replay.file = (struct trace_file){input_from_file(fd, (uint64_t)file.st_size), .strings = string_pool_new()};
    replay.file.expansion = &replay.expansion;
    if (!dat_container_open(&replay.dat, &replay.file, error))
        return false;
    struct sink *sink = sink_open(paths[1], 0, &user, error);
    if (!sink || !sink_publish(sink, error))
        return false;
    choose_all(&replay);
    replay.bundler = (struct bundler){sink, sink_new_sequence(sink), &replay.encoder};
    vector_each(stream, &replay.dat.streams)
        replay_stream(&replay, stream);
    return sink_close(sink, record_now(), error);
}

int main(int count, char **arguments)
{
    struct error error;
    if (count != 3)
        errx(2, "usage: replay_dat IN.dat OUT.pftrace");
    if (!error_guard(run, arguments + 1, &error))
        errx(1, "%s", error.message);
    return 0;
}
