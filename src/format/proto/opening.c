/*
 * Each worker reads a stretch of the file, guesses where its first packet begins, and surveys from there. One thread
 * takes the findings in the file's order, and itself walks whatever lies between the guesses that prove right.
 */
#include "format/proto/opening.h"

#include "format/proto/walk.h"

/* A survey may hold much that it has unpacked, so there are few. */
enum { MAX_SURVEYS = 32 };

struct survey_job {
    struct job job;
    struct input *input;
    uint64_t from;
    bool has_packets;
    struct walk walk;
    struct survey survey;
};

struct opening {
    struct proto_index *index;
    struct walk walk;
    struct survey between;
    struct survey_job jobs[MAX_SURVEYS];
};

static void run_survey(struct job *job, unsigned worker)
{
    (void)worker;
    struct survey_job *self = (struct survey_job *)job;
    self->walk.cache.input = self->input;
    self->has_packets = walk_guess(&self->walk, self->from, self->from + STRETCH_BYTES, &self->survey);
    input_cache_free(&self->walk.cache);
    if (self->has_packets)
        survey_packets(&self->survey);
}

static void walk_until(struct opening *opening, uint64_t limit)
{
    struct trace_file *file = opening->index->file;
    opening->between.guest_id = file->guest_id;
    opening->between.expansion = file->expansion;
    while (opening->walk.offset < limit && walk_next(&opening->walk, limit, &opening->between, &file->problems)) {
        survey_packets(&opening->between);
        index_add(opening->index, &opening->between);
    }
}

static void take_survey(struct opening *opening, const struct survey_job *job)
{
    if (!job->has_packets)
        return;
    walk_until(opening, job->survey.offset);
    if (opening->walk.offset != job->survey.offset)
        return;
    index_add(opening->index, &job->survey);
    opening->walk.offset += job->survey.bytes.count;
}

static bool survey_file(void *context, struct error *error)
{
    (void)error;
    struct opening *opening = context;
    struct trace_file *file = opening->index->file;
    size_t slots = min_u64(3 * workers_count(file->workers) - 2, MAX_SURVEYS), given = 0, taken = 0;
    for (bool more = true; more || taken < given;) {
        struct survey_job *job = &opening->jobs[given % slots];
        uint64_t from = (uint64_t)given * STRETCH_BYTES;
        if (!more || given - taken == slots) {
            job = &opening->jobs[taken++ % slots];
            workers_wait(file->workers, &job->job);
            take_survey(opening, job);
        } else if (input_size_up_to(file->input, from + STRETCH_BYTES) > from) {
            job->job.run = run_survey;
            job->input = file->input;
            job->from = from;
            job->survey.guest_id = file->guest_id;
            job->survey.expansion = file->expansion;
            workers_submit(file->workers, &job->job);
            given++;
        } else {
            more = false;
        }
    }
    walk_until(opening, UINT64_MAX);
    index_finish(opening->index);
    return true;
}

bool index_build(struct proto_index *index, struct error *error)
{
    struct opening *opening = NEW(struct opening);
    opening->index = index;
    opening->walk.cache.input = index->file->input;
    bool done = error_guard(survey_file, opening, error);
    if (!done)
        workers_drain(index->file->workers);
    for (size_t i = 0; i < MAX_SURVEYS; i++) {
        input_cache_free(&opening->jobs[i].walk.cache);
        survey_free(&opening->jobs[i].survey);
    }
    survey_free(&opening->between);
    input_cache_free(&opening->walk.cache);
    free(opening);
    return done;
}
