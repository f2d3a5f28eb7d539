/* Decodes the chunks of all sources on the workers, a few ahead, and hands them out in the order of their first times.
 */
#pragma once

#include "load/source.h"

struct planned_chunk {
    struct source *source;
    struct chunk chunk;    /* with its first_ts shifted */
    int64_t file_first_ts; /* and not shifted */
    uint32_t shift_version;
};

/* So many words may be read from the start of any decoded event. */
enum { DECODED_PADDING_WORDS = 16 };

/* A chunk's events, in the order of time. */
struct decoded {
    struct job job;
    struct decode_queue *queue;
    struct planned_chunk plan;
    size_t plan_index;
    struct event_batch batch;
    struct kernel_event *first, *end;
    int64_t start_ts, end_ts; /* of its kernel events, without notices */
    int64_t file_first_ts;
    VECTOR(struct clock_mark) marks;
};

/* The sources for which a worker has a decoder. Each holds hundreds of kilobytes, and there may be thousands. */
struct recent_sources {
    struct source *ring[128];
    size_t count;
};

/* Start with the first two. */
struct decode_queue {
    const source_list *sources; /* may grow, before a replan */
    struct workers *workers;

    VECTOR(struct planned_chunk) offers; /* each source's next chunk, if it has one */
    VECTOR(struct planned_chunk) plan;   /* all chunks so far */
    size_t sources_asked, submitted, taken;
    struct decoded *ahead[WORKERS_MAX_DEPTH];
    VECTOR(struct decoded *) all, idle;
    struct recent_sources *recent; /* by worker */
    uint16_t marker_type;          /* of writes to trace_marker, if they are searched for clock-sync markers */
    unsigned marker_field;
};

/* NULL at the end. Give each back once its events are used. */
struct decoded *decode_queue_take(struct decode_queue *queue);
void decode_queue_give_back(struct decode_queue *queue, struct decoded *decoded);

/* Decodes the rest to learn when each chunk really begins after its shift, and starts again in that order. Takes
 * everything back. */
void decode_queue_replan(struct decode_queue *queue);

void decode_queue_free(struct decode_queue *queue);

/* Which of two chunks' events come first, if their times are equal. */
static inline int planned_chunk_compare_rank(const struct planned_chunk *a, const struct planned_chunk *b)
{
    return a->source != b->source ? COMPARE(a->source->tie_rank, b->source->tie_rank)
                                  : COMPARE(a->chunk.rank, b->chunk.rank);
}
