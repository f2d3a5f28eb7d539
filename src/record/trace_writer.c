#include "record/trace_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "record/system_packets.h"

/* A ring keeps up to one step more than it was asked to. */
enum { MARKS_PER_RING = 256 };

static bool open_output(struct trace_writer *writer, struct error *error)
{
    return output_open(&writer->output, &(struct output_request){.path = writer->path, .is_binary = true}, error);
}

static int copy_descriptor(const struct output *output)
{
    int fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        output_fail(output, errno);
    return fd;
}

static bool open_first(void *context, struct error *error)
{
    struct trace_writer *writer = context;
    if (!open_output(writer, error))
        return false;
    if (writer->ring_ns && !writer->output.target)
        return error_set(error, "cannot keep a ring in %s, which is a pipe or a device", writer->path);
    writer->fd = copy_descriptor(&writer->output);
    return true;
}

bool trace_writer_open(struct trace_writer *writer, const char *path, int64_t ring_ns, const struct user *user,
                       struct error *error)
{
    *writer = (struct trace_writer){.path = strdup(path), .user = user, .fd = -1, .ring_ns = ring_ns};
    return writer->path ? user_act(user, open_first, writer, error) : error_set(error, "out of memory");
}

static bool publish(void *context, struct error *error)
{
    (void)error;
    struct trace_writer *writer = context;
    output_commit(&writer->output);
    output_close(&writer->output);
    writer->is_published = true;
    return true;
}

bool trace_writer_publish(struct trace_writer *writer, struct error *error)
{
    return user_act(writer->user, publish, writer, error);
}

static void copy_tail(struct trace_writer *writer, uint64_t offset)
{
    while (offset < writer->size) {
        size_t size = min_u64(writer->size - offset, OUTPUT_BUFFER_BYTES);
        ssize_t got = TEMP_FAILURE_RETRY(pread(writer->fd, output_reserve(&writer->output, size), size, (off_t)offset));
        if (got <= 0)
            output_fail(&writer->output, got ? errno : EIO);
        writer->output.next += got;
        offset += (uint64_t)got;
    }
}

struct ring_cut {
    struct trace_writer *writer;
    int64_t ts;
    int fd;
};

/* Drops what came before the last mark that is not after `ts`. */
static bool cut_ring(void *context, struct error *error)
{
    struct ring_cut *cut = context;
    struct trace_writer *writer = cut->writer;
    size_t first = 0;
    while (first + 1 < writer->marks.count && writer->marks.items[first + 1].ts <= cut->ts)
        first++;
    struct ring_mark from = writer->marks.items[first];
    writer->head.count = 0;
    put_ring_start(&writer->head, cut->ts);

    if (!open_output(writer, error))
        return false;
    output_write(&writer->output, writer->lasting.items, from.lasting_size);
    output_text(&writer->output, proto_written(&writer->head));
    copy_tail(writer, from.offset);
    cut->fd = copy_descriptor(&writer->output);
    publish(writer, error);

    int older = writer->fd;
    writer->fd = cut->fd;
    cut->fd = older;
    uint64_t head_size = from.lasting_size + writer->head.count;
    writer->size = writer->size - from.offset + head_size;
    writer->marks.count -= first;
    memmove(writer->marks.items, writer->marks.items + first, writer->marks.count * sizeof(from));
    vector_each(mark, &writer->marks)
        mark->offset = mark->offset - from.offset + head_size;
    return true;
}

static bool keep_from(struct trace_writer *writer, int64_t ts, struct error *error)
{
    struct ring_cut cut = {writer, ts, -1};
    bool done = user_act(writer->user, cut_ring, &cut, error);
    if (cut.fd >= 0)
        close(cut.fd);
    return done;
}

/* How much of `packets` is whole packets, within the first `size` bytes. */
static size_t whole_packets(struct str packets, size_t size)
{
    size_t whole = 0;
    while (whole < size) {
        char head[WIRE_PADDING] = {0};
        memcpy(head, packets.data + whole, min_u64(packets.size - whole, sizeof(head)));
        struct wire_field packet;
        const char *body = wire_field_head(head, &packet);
        if (!body || (size_t)(body - head) + packet.value > size - whole)
            break;
        whole += (size_t)(body - head) + packet.value;
    }
    return whole;
}

static bool write_packets(struct trace_writer *writer, struct str packets, struct error *error)
{
    for (size_t done = 0; done < packets.size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(writer->fd, packets.data + done, packets.size - done));
        if (wrote < 0) {
            int cause = errno;
            bool is_whole = ftruncate(writer->fd, (off_t)(writer->size + whole_packets(packets, done))) == 0;
            return error_set(error, "cannot write %s: %s%s", writer->path, strerror(cause),
                             is_whole && writer->is_published ? "; it holds what was recorded until then" : "");
        }
        done += (size_t)wrote;
    }
    writer->size += packets.size;
    return true;
}

struct appended {
    struct trace_writer *writer;
    struct str lasting;
    int64_t now;
};

static bool mark_ring(void *context, struct error *error)
{
    (void)error;
    const struct appended *appended = context;
    struct trace_writer *writer = appended->writer;
    proto_put_raw(&writer->lasting, appended->lasting);
    if (!writer->marks.count || appended->now - vector_last(&writer->marks)->ts >= writer->ring_ns / MARKS_PER_RING)
        vector_push(&writer->marks, (struct ring_mark){appended->now, writer->size, writer->lasting.count});
    return true;
}

bool trace_writer_append(struct trace_writer *writer, struct str packets, struct str lasting, int64_t now,
                         struct error *error)
{
    if (!write_packets(writer, packets, error))
        return false;
    if (!writer->ring_ns)
        return true;
    if (!error_guard(mark_ring, &(struct appended){writer, lasting, now}, error))
        return false;
    return (now - writer->marks.items[0].ts) / 2 < writer->ring_ns || keep_from(writer, now - writer->ring_ns, error);
}

bool trace_writer_finish(struct trace_writer *writer, int64_t end_ts, struct error *error)
{
    bool is_too_long = writer->marks.count && end_ts - writer->marks.items[0].ts > writer->ring_ns;
    return !is_too_long || keep_from(writer, end_ts - writer->ring_ns, error);
}

static bool discard(void *context, struct error *error)
{
    (void)error;
    output_close(context);
    return true;
}

void trace_writer_close(struct trace_writer *writer)
{
    user_act(writer->user, discard, &writer->output, &(struct error){0});
    if (writer->fd >= 0)
        close(writer->fd);
    free(writer->path);
    vector_free(&writer->lasting);
    vector_free(&writer->head);
    vector_free(&writer->marks);
}
