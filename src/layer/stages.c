/*
 * Labels need not nest with passes, and may span command buffers and the idle time between those. So a stage that is
 * still open when one around it ends is cut there, and goes on as a further piece. The outermost stages, which become
 * jobs, are then always command buffers.
 */
#include "layer/stages.h"

#include "layer/overlap.h"
#include "layer/transfer.h"

struct walk {
    struct queue_reader *reader;
    struct device *device;
    VkCommandBuffer command_buffer;
    struct tick_span span;
    uint64_t ticks; /* since the batch's first timestamp */
    int64_t now;    /* likewise, in ns */
    bool has_stamp;
    size_t outermost; /* the command buffer's stage, or SIZE_MAX */
};

static void advance(struct walk *walk, uint64_t stamp)
{
    const struct gpu_clock *clock = &walk->reader->clock;
    if (!walk->has_stamp)
        walk->span.first = walk->span.last = stamp;
    walk->has_stamp = true;
    uint64_t ticks = gpu_clock_ticks_between(clock, walk->span.last, stamp);
    if (ticks)
        walk->span.last = stamp;
    walk->ticks += ticks;
    walk->now = max_i64(walk->now, gpu_clock_ns(clock, walk->ticks));
}

/* Edges are at least 1 ns apart, as times alone say what is within what. */
static size_t begin_piece(struct walk *walk, const struct mark *mark, const char *name)
{
    struct queue_reader *reader = walk->reader;
    if (!array_reserve(&reader->stages, 1))
        return SIZE_MAX;
    array_next(&reader->stages) = (struct stage){walk->now++, 0, mark, name, walk->command_buffer};
    return reader->stages.count - 1;
}

static void end_piece(struct walk *walk, size_t *stage)
{
    if (*stage != SIZE_MAX)
        walk->reader->stages.items[*stage].end_ts = walk->now++;
    *stage = SIZE_MAX;
}

static void cut_from(struct walk *walk, size_t depth)
{
    for (size_t i = walk->reader->open_count; i-- > depth;)
        end_piece(walk, &walk->reader->open[i].stage);
}

static void go_on_from(struct walk *walk, size_t depth)
{
    for (size_t i = depth; i < walk->reader->open_count; i++) {
        struct open_stage *open = &walk->reader->open[i];
        open->stage = begin_piece(walk, open->mark, open->name);
    }
}

static void begin_stage(struct walk *walk, const struct mark *mark, const char *name)
{
    struct queue_reader *reader = walk->reader;
    enum { KEPT_FOR_OTHERS = 2 }; /* a pass and a dispatch */
    if (reader->open_count >= MAX_OPEN_STAGES - (name ? KEPT_FOR_OTHERS : 0)) {
        reader->too_deep += name != NULL;
        walk->device->counts.stages_skipped++;
        return;
    }
    size_t stage = mark->stamp == NO_STAMP ? SIZE_MAX : begin_piece(walk, mark, name);
    reader->open[reader->open_count++] = (struct open_stage){mark, name, stage};
}

static void remove_open(struct queue_reader *reader, size_t depth)
{
    memmove(&reader->open[depth], &reader->open[depth + 1], (--reader->open_count - depth) * sizeof(*reader->open));
}

/* A label that ends within a later pass stops where that began: the pass is the one to keep whole. */
static void end_stage(struct walk *walk, const struct mark *mark)
{
    struct queue_reader *reader = walk->reader;
    if (mark->kind == STAGE_LABEL && reader->too_deep) {
        reader->too_deep--;
        return;
    }
    size_t depth = reader->open_count;
    while (depth > 0 && reader->open[depth - 1].mark->kind != mark->kind)
        depth--;
    if (depth-- == 0)
        return;
    size_t stage = reader->open[depth].stage;
    bool has_inner = depth + 1 < reader->open_count && reader->open[depth + 1].stage != SIZE_MAX;
    if (stage != SIZE_MAX && mark->kind == STAGE_LABEL && has_inner) {
        reader->stages.items[stage].end_ts = reader->stages.items[reader->open[depth + 1].stage].ts;
        remove_open(reader, depth);
    } else if (stage == SIZE_MAX || mark->stamp == NO_STAMP) {
        walk->device->counts.stages_skipped++;
        remove_open(reader, depth);
    } else {
        cut_from(walk, depth);
        remove_open(reader, depth);
        go_on_from(walk, depth);
    }
}

static void end_command_buffer(struct walk *walk)
{
    struct queue_reader *reader = walk->reader;
    for (size_t i = reader->open_count; i-- > 0;) {
        if (reader->open[i].mark->kind != STAGE_LABEL) {
            walk->device->counts.stages_skipped++;
            remove_open(reader, i);
        }
    }
    cut_from(walk, 0);
    end_piece(walk, &walk->outermost);
}

/* Command buffers that a suspended pass joins make one stage, as nothing may be measured between them. */
static void read_execution(struct walk *walk, const struct execution *execution, const uint64_t *results)
{
    const struct recording *recording = execution->recording;
    if (!execution->continues)
        end_command_buffer(walk);
    walk->command_buffer = execution->handle;
    for (size_t i = execution->continues ? 1 : 0; i < recording->marks.count; i++) {
        const struct mark *mark = &recording->marks.items[i];
        if (mark->stamp != NO_STAMP)
            advance(walk, results[mark->stamp]);
        if (i == 0) {
            walk->outermost = begin_piece(walk, mark, NULL);
            go_on_from(walk, 0);
        } else if (!mark->is_end) {
            begin_stage(walk, mark, mark->kind == STAGE_LABEL ? recording->text.items + mark->name : NULL);
        } else if (mark->kind != STAGE_COMMAND_BUFFER) {
            end_stage(walk, mark);
        }
    }
}

void stages_read(struct queue *queue, const struct batch *batch, int64_t done_ts)
{
    struct queue_reader *reader = queue->reader;
    struct walk walk = {reader, queue->device, .outermost = SIZE_MAX};
    reader->stages.count = 0;
    if (batch->follows_gap) /* which may have ended them */
        reader->open_count = reader->too_deep = 0;
    for (size_t i = 0; i < batch->executions.count; i++) {
        const struct execution *execution = &batch->executions.items[i];
        uint64_t stamps[TRANSFER_STAMPS];
        if (queue->measuring == MEASURE_STAGES)
            read_execution(&walk, execution, queue->ring.stamps + execution->place);
        else if (transfer_read(queue->device, execution, stamps))
            read_execution(&walk, execution, stamps);
        else
            queue->device->counts.unfinished++;
    }
    end_command_buffer(&walk);
    if (!walk.has_stamp)
        return;

    walk.span.dur = walk.now;
    walk.span.not_before = max_i64(batch->submit_ts, reader->busy_until);
    walk.span.not_after = done_ts;
    /* If it is longer than it can have taken, the GPU's clock jumped. */
    if (walk.now > (done_ts - batch->submit_ts) * 9 / 8 + NS_PER_SECOND / 10 || overlap_spoils(queue, batch)) {
        queue->device->counts.unreliable += batch->executions.count;
        reader->stages.count = 0;
        return;
    }
    int64_t start = gpu_clock_place(&reader->clock, &walk.span);
    reader->busy_until = start + walk.now;
    for (size_t i = 0; i < reader->stages.count; i++) {
        struct stage *stage = &reader->stages.items[i];
        stage->ts += start;
        stage->end_ts += stage->end_ts ? start : 0;
    }
}

void stages_keep_open_labels(struct queue_reader *reader)
{
    static const struct mark label = {STAGE_LABEL};
    for (size_t i = 0; i < reader->open_count; i++) {
        struct open_stage *open = &reader->open[i];
        memmove(reader->open_names[i], open->name, strlen(open->name) + 1);
        *open = (struct open_stage){&label, reader->open_names[i], SIZE_MAX};
    }
}
