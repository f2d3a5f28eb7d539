#include "analysis/answer/story.h"

enum { USUAL_WORST_COUNT = 5 };

static void add_answer(struct story *story, struct subject subject)
{
    vector_push(&story->answers, (struct answer){0});
    struct answer *answer = vector_last(&story->answers);
    answer_explain(answer, &story->explainer, subject);
    answer_finish(answer);
}

static int compare_latencies(const void *left, const void *right)
{
    const struct answer *a = left, *b = right;
    return a->latency_ns != b->latency_ns ? COMPARE(b->latency_ns, a->latency_ns)
                                          : COMPARE(a->subject.id, b->subject.id);
}

/* Where all frames are that long, it is the program that is slow. */
static bool is_pause(const struct story *story, const struct answer *answer)
{
    enum { MIN_MEDIANS = 4 };
    const struct frame_series *series =
        &story->pacing.series.items[pacing_find(&story->pacing, answer->subject.id)->series];
    return answer_may_be_pause(answer) &&
           (series->frames < MIN_FRAMES_FOR_MEDIAN || answer->latency_ns / MIN_MEDIANS > series->time.p50);
}

static void add_worst(struct story *story, size_t count)
{
    size_t all = story->pacing.frames.count;
    vector_reserve(&story->worst_frames, all);
    story->worst_frames.count = all ? pacing_worst(&story->pacing, story->worst_frames.items, all) : 0;
    for (size_t i = 0; i < story->worst_frames.count && story->answers.count < count; i++) {
        add_answer(story, (struct subject){SUBJECT_FRAME, story->worst_frames.items[i]});
        if (is_pause(story, vector_last(&story->answers))) {
            vector_push(&story->pauses, story->worst_frames.items[i]);
            answer_free(&story->answers.items[--story->answers.count]);
        }
    }
    if (story->answers.count)
        return;
    vector_each(ranked, &story->waits.worst)
        add_answer(story, (struct subject){SUBJECT_JOB, ranked->job});
    vector_sort(&story->answers, compare_latencies);
}

/* Anyone's hang or reset may hold up the chosen process, so none is left out. */
static void find_incidents(struct story *story)
{
    const struct table *incidents = store_table(story->store, TABLE_GPU_INCIDENT);
    for (uint32_t row = 0; row < incidents->row_count; row++) {
        if (window_contains(&story->window, table_get(incidents, INCIDENT_TS, row)))
            vector_push(&story->incidents, row);
    }
}

bool story_compute(struct story *story, struct store *store, const struct story_request *request, struct error *error)
{
    story->store = story->explainer.store = store;
    story->has_subject = request->has_subject;
    story->details_all = request->has_subject || request->worst_count;
    if (request->has_subject) {
        if (!subject_check(store, request->kind, request->id, error))
            return false;
        add_answer(story, (struct subject){request->kind, (uint32_t)request->id});
        return true;
    }
    if (!window_init(&story->window, store, request->from, request->to, error))
        return false;
    owners_init(&story->owners, store);
    if (request->process && !owners_select(&story->owners, request->process))
        return error_set(error, "the trace has no process '%.100s'; `fenceline report` lists them", request->process);
    story->process_filter = request->process ? memory_copy_text(str_from(request->process)) : NULL;

    size_t worst_count = request->worst_count ? request->worst_count : USUAL_WORST_COUNT;
    pacing_compute(&story->pacing, store, &story->window, &story->owners);
    job_waits_find(&story->explainer, &story->window, &story->owners,
                   min_u64(worst_count, store_table(store, TABLE_GPU_JOB)->row_count), &story->waits);
    idle_compute(&story->idle, &story->explainer, &story->window, &story->owners);
    find_incidents(story);
    add_worst(story, worst_count);
    return true;
}

void story_free(struct story *story)
{
    vector_each(answer, &story->answers)
        answer_free(answer);
    vector_free(&story->answers);
    vector_free(&story->worst_frames);
    vector_free(&story->pauses);
    vector_free(&story->incidents);
    idle_free(&story->idle);
    job_waits_free(&story->waits);
    pacing_free(&story->pacing);
    free(story->process_filter);
    owners_free(&story->owners);
    window_free(&story->window);
    explainer_free(&story->explainer);
}
