#include "load/decode_queue.h"

#include "base/sort.h"
#include "format/printk_marker.h"

enum { NO_MARKERS = EVENT_MAX_TYPES };

static void sort_events(struct decoded *decoded, size_t count)
{
    int64_t *times = NEW_ARRAY(int64_t, count);
    struct kernel_event **events = NEW_ARRAY(struct kernel_event *, count), *event = decoded->first;
    for (size_t i = 0; i < count; i++, event = event_after(event)) {
        times[i] = event->ts;
        events[i] = event;
    }
    uint32_t *order = sort_indexes(times, count);
    size_t size = decoded->batch.words.count * 8;
    char *sorted = memory_resize(NULL, size, 1), *end = sorted;
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, events[order[i]], (size_t)events[order[i]]->words * 8);
    memcpy(decoded->first, sorted, size);
    free(sorted);
    free(order);
    free(events);
    free(times);
}

static void note_marker(struct decoded *decoded, const struct kernel_event *event)
{
    struct str text = event_text(event, decoded->queue->marker_field);
    struct clock_mark mark = {.ts = event->ts};
    if (unlikely(text.size && text.data[0] == 't') && decoded->plan.chunk.side_clock == 0 &&
        clock_mark_parse(decoded->plan.source->file.strings, text, &mark))
        vector_push(&decoded->marks, mark);
}

static void put_in_order(struct decoded *decoded, uint16_t marker_type)
{
    size_t count = 0;
    bool sorted = true;
    int64_t previous = INT64_MIN, start_ts = INT64_MAX, end_ts = INT64_MIN;
    for (struct kernel_event *event = decoded->first; event != decoded->end; event = event_after(event), count++) {
        sorted &= previous <= event->ts;
        previous = event->ts;
        if (event->type == marker_type)
            note_marker(decoded, event);
        if (likely(event->name != STRING_NONE)) {
            start_ts = min_i64(start_ts, event->ts);
            end_ts = max_i64(end_ts, event->ts);
        }
    }
    decoded->start_ts = start_ts;
    decoded->end_ts = end_ts;
    if (!sorted)
        sort_events(decoded, count);
}

/* An event that leaves the range is dropped, and a notice stays at its end. */
static void shift_events(struct decoded *decoded, const struct time_shift *shift)
{
    struct event_batch *batch = &decoded->batch;
    source_shift_problems(shift, &batch->problems);
    struct kernel_event *kept = decoded->first;
    for (struct kernel_event *event = kept, *next; event != decoded->end; event = next) {
        next = event_after(event);
        decoded->file_first_ts = min_i64(decoded->file_first_ts, event->ts);
        if (event->type == decoded->queue->marker_type)
            note_marker(decoded, event);
        if (event->ts != TS_AFTER_ALL && !time_shift_apply(shift, &event->ts) && event->name != STRING_NONE) {
            problems_add(&batch->problems, PROBLEM_SHIFTED_OUT_OF_RANGE, 1, 0);
            continue;
        }
        if (unlikely(event->type == NOTICE_PROCESS) && event_has(event, NOTICE_PROCESS_START_TS))
            time_shift_apply(shift, &event->values[NOTICE_PROCESS_START_TS]);
        if (unlikely(kept != event))
            memmove(kept, event, (size_t)event->words * 8);
        kept = event_after(kept);
    }
    decoded->end = kept;
    batch->words.count = (size_t)((uint64_t *)kept - batch->words.items);
}

/* Takes over the worker's latest decoder, if that is of the same format and can change its file. */
static bool move_decoder(struct recent_sources *recent, struct source *source, unsigned worker)
{
    struct source **latest = &recent->ring[(recent->count - 1) % COUNT_OF(recent->ring)];
    if (!*latest || (*latest)->format != source->format || !source->format->decoder_move ||
        !source->format->decoder_move((*latest)->decoders.items[worker], source->reader))
        return false;
    source->decoders.items[worker] = (*latest)->decoders.items[worker];
    (*latest)->decoders.items[worker] = NULL;
    *latest = source;
    return true;
}

static void *decoder_for(struct recent_sources *recent, struct source *source, unsigned worker)
{
    void **decoder = &source->decoders.items[worker];
    if (*decoder || move_decoder(recent, source, worker))
        return *decoder;
    struct source **oldest = &recent->ring[recent->count % COUNT_OF(recent->ring)];
    if (*oldest) {
        (*oldest)->format->decoder_free((*oldest)->decoders.items[worker]);
        (*oldest)->decoders.items[worker] = NULL;
        *oldest = NULL;
    }
    *decoder = source->format->decoder_new(source->reader);
    *oldest = source;
    recent->count++;
    return *decoder;
}

static void decode(struct job *job, unsigned worker)
{
    struct decoded *decoded = (struct decoded *)job;
    struct source *source = decoded->plan.source;
    void *decoder = decoder_for(&decoded->queue->recent[worker], source, worker);

    struct event_batch *batch = &decoded->batch;
    event_batch_clear(batch);
    struct chunk chunk = decoded->plan.chunk;
    chunk.first_ts = decoded->plan.file_first_ts;
    source->format->decode(decoder, &chunk, batch);
    vector_reserve(&batch->words, DECODED_PADDING_WORDS);
    decoded->first = (struct kernel_event *)batch->words.items;
    decoded->end = (struct kernel_event *)(batch->words.items + batch->words.count);
    decoded->marks.count = 0;
    decoded->file_first_ts = INT64_MAX;
    const struct time_shift *shift = file_clock_shift(&source->file.clock, chunk.side_clock);
    if (shift->count)
        shift_events(decoded, shift);
    if (batch->is_irregular || batch->words.count == 0 || shift->count || decoded->queue->marker_type != NO_MARKERS) {
        put_in_order(decoded, shift->count ? NO_MARKERS : decoded->queue->marker_type);
    } else {
        decoded->start_ts = decoded->first->ts;
        decoded->end_ts = batch->last_ts;
    }
    if (!shift->count && decoded->first != decoded->end)
        decoded->file_first_ts = decoded->first->ts;
}

static void shift_chunk(struct planned_chunk *planned)
{
    const struct source *source = planned->source;
    planned->shift_version = source->shift_version;
    planned->chunk.first_ts = planned->file_first_ts;
    if (planned->file_first_ts != TS_AFTER_ALL)
        time_shift_apply(file_clock_shift(&source->file.clock, planned->chunk.side_clock), &planned->chunk.first_ts);
}

static int compare_chunks(const void *left, const void *right)
{
    const struct planned_chunk *a = left, *b = right;
    int by_time = COMPARE(a->chunk.first_ts, b->chunk.first_ts);
    return by_time ? by_time : planned_chunk_compare_rank(a, b);
}

static void ask_for_offer(struct decode_queue *queue, struct source *source)
{
    struct planned_chunk offer = {source};
    if (!source->format->next_chunk || !source->format->next_chunk(source->reader, &offer.chunk))
        return;
    offer.file_first_ts = offer.chunk.first_ts;
    shift_chunk(&offer);
    vector_push(&queue->offers, offer);
}

static int compare_sources(const void *left, const void *right)
{
    const struct source *a = *(struct source *const *)left, *b = *(struct source *const *)right;
    if (a->first_offer_ts != b->first_offer_ts)
        return COMPARE(a->first_offer_ts, b->first_offer_ts);
    int by_name = strverscmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->id, b->id);
}

/* Ties go to the file that began first, and not by the order of the arguments, which must change no result. */
static void ask_new_sources(struct decode_queue *queue)
{
    size_t count = queue->sources->count;
    while (queue->sources_asked < count) {
        struct source *source = queue->sources->items[queue->sources_asked++];
        size_t offered = queue->offers.count;
        ask_for_offer(queue, source);
        source->first_offer_ts =
            queue->offers.count > offered ? vector_last(&queue->offers)->chunk.first_ts : INT64_MAX;
    }
    struct source **ranked = NEW_ARRAY(struct source *, count);
    memcpy(ranked, queue->sources->items, count * sizeof(struct source *));
    qsort(ranked, count, sizeof(struct source *), compare_sources);
    for (size_t i = 0; i < count; i++)
        ranked[i]->tie_rank = (uint32_t)i;
    free(ranked);
}

static bool plan_one_more(struct decode_queue *queue)
{
    if (queue->sources_asked < queue->sources->count)
        ask_new_sources(queue);
    if (queue->offers.count == 0)
        return false;

    struct planned_chunk *earliest = queue->offers.items;
    vector_each(offer, &queue->offers)
        earliest = compare_chunks(offer, earliest) < 0 ? offer : earliest;
    vector_push(&queue->plan, *earliest);
    *earliest = queue->offers.items[--queue->offers.count];
    ask_for_offer(queue, vector_last(&queue->plan)->source);
    return true;
}

/* One file has nothing to be aligned with, so its markers are not looked at. */
static void start(struct decode_queue *queue)
{
    queue->recent = NEW_ARRAY(struct recent_sources, workers_count(queue->workers));
    const struct event_catalog *catalog = queue->sources->items[0]->file.catalog;
    uint16_t type = printk_marker_type(catalog);
    int field = type == EVENT_UNDECLARED ? -1 : event_type_find_field(catalog->types[type], STR("buf"));
    queue->marker_type = queue->sources->count > 1 && field >= 0 ? type : NO_MARKERS;
    queue->marker_field = (unsigned)field;
}

static void submit_next(struct decode_queue *queue)
{
    if (!queue->recent)
        start(queue);
    if (queue->idle.count == 0) {
        vector_reserve(&queue->all, 1);
        vector_reserve(&queue->idle, queue->all.count + 1);
        vector_push(&queue->all, NEW(struct decoded));
        vector_push(&queue->idle, *vector_last(&queue->all));
    }
    struct decoded *decoded = queue->idle.items[--queue->idle.count];
    decoded->job.run = decode;
    decoded->queue = queue;
    decoded->plan_index = queue->submitted++;
    decoded->plan = queue->plan.items[decoded->plan_index];
    queue->ahead[decoded->plan_index % COUNT_OF(queue->ahead)] = decoded;
    workers_submit(queue->workers, &decoded->job);
}

struct decoded *decode_queue_take(struct decode_queue *queue)
{
    size_t ahead = workers_depth(queue->workers);
    while (queue->submitted - queue->taken < ahead && (queue->submitted < queue->plan.count || plan_one_more(queue)))
        submit_next(queue);
    if (queue->taken == queue->submitted)
        return NULL;

    struct decoded *decoded = queue->ahead[queue->taken++ % COUNT_OF(queue->ahead)];
    workers_wait(queue->workers, &decoded->job);
    struct planned_chunk *planned = &queue->plan.items[decoded->plan_index];
    if (decoded->first != decoded->end) {
        planned->chunk.first_ts = decoded->first->ts;
        planned->file_first_ts = decoded->file_first_ts;
    }

    struct source *source = decoded->plan.source;
    vector_each(mark, &decoded->marks)
        file_clock_add_mark(&source->file.clock, *mark);
    source->bytes_done += decoded->plan.chunk.size;
    problems_merge(&source->chunk_problems, &decoded->batch.problems);
    source->start_ts = min_i64(source->start_ts, decoded->start_ts);
    source->end_ts = max_i64(source->end_ts, decoded->end_ts);
    return decoded;
}

void decode_queue_give_back(struct decode_queue *queue, struct decoded *decoded)
{
    vector_push(&queue->idle, decoded);
}

void decode_queue_replan(struct decode_queue *queue)
{
    for (struct decoded *decoded; (decoded = decode_queue_take(queue));)
        decode_queue_give_back(queue, decoded);
    vector_each(planned, &queue->plan) {
        if (planned->shift_version != planned->source->shift_version)
            shift_chunk(planned);
    }
    vector_sort(&queue->plan, compare_chunks);
    queue->submitted = queue->taken = queue->idle.count = 0;
    vector_each(decoded, &queue->all)
        decode_queue_give_back(queue, *decoded);
}

void decode_queue_free(struct decode_queue *queue)
{
    if (queue->workers)
        workers_drain(queue->workers);
    vector_each(decoded, &queue->all) {
        vector_free(&(*decoded)->batch.words);
        vector_free(&(*decoded)->marks);
        free(*decoded);
    }
    vector_free(&queue->all);
    vector_free(&queue->idle);
    vector_free(&queue->plan);
    vector_free(&queue->offers);
    free(queue->recent);
    *queue = (struct decode_queue){0};
}
