/* Why a job or a frame took so long: the sentences, the causes, and the chain to draw. */
#include "analysis/answer/words.h"
#include "timeline/sheet.h"

/* The chain leaves out the parts that are shorter than this fraction of the whole, which also bounds their number. */
enum { CHAIN_FRACTION = 200 };

struct question {
    struct sheet *sheet;
    struct subject subject;
};

static bool find_answer(void *context, struct error *error)
{
    (void)error;
    struct question *question = context;
    answer_explain(&question->sheet->answer, &question->sheet->timeline->explainer, question->subject);
    return true;
}

void sheet_explain(struct sheet *sheet, struct subject subject)
{
    struct timeline *timeline = sheet->timeline;
    struct error error;
    pthread_mutex_lock(&timeline->explainer_lock);
    bool found = error_guard(find_answer, &(struct question){sheet, subject}, &error);
    pthread_mutex_unlock(&timeline->explainer_lock);
    if (!found)
        error_raise("%s", error.message);
    answer_finish(&sheet->answer);
}

static void write_range(struct sheet *sheet, const struct part *part)
{
    json_figure(&sheet->json, "start", timeline_time(sheet->timeline, part->start));
    json_figure(&sheet->json, "end", timeline_time(sheet->timeline, part->end));
}

static void write_cause(struct sheet *sheet, const struct listed_share *row)
{
    struct json_writer *json = &sheet->json;
    const struct culprit *culprit = answer_main_culprit(&sheet->answer, row->share);
    const struct part *part = culprit->longest;
    int64_t job = part_blamed_job(part);
    json_record(json, NULL);
    json_text(json, "label", cause_label(row->share->cause));
    json_figure(json, "depth", row->depth);
    json_figure(json, "duration", row->share->ns);
    json_text(json, "blame", answer_blame(&sheet->answer, culprit).text);
    write_range(sheet, part);
    struct place place = job != UNKNOWN           ? place_of(sheet->timeline, ITEM_JOB, job)
                         : part->slice != UNKNOWN ? place_of(sheet->timeline, ITEM_SLICE, part->slice)
                                                  : (struct place){0};
    if (place.uri)
        place_write(sheet->timeline, json, "link", &place);
    json_end(json);
}

/* On the row of the job to blame, or else that of the thread or the job whose time it is. */
static struct place place_of_part(struct sheet *sheet, const struct part *part)
{
    int64_t job = part_blamed_job(part);
    if (job == UNKNOWN && part->utid != UNKNOWN)
        return place_on_thread(sheet->timeline, part->utid, part->start);
    job = job == UNKNOWN ? part->job : job;
    return job == UNKNOWN ? sheet->place : place_of(sheet->timeline, ITEM_JOB, job);
}

static void write_chain(struct sheet *sheet)
{
    const struct answer *answer = &sheet->answer;
    json_array(&sheet->json, "chain");
    vector_each(part, &answer->explanation.parts) {
        if (!answer_is_root(answer, part) ||
            time_between(part->start, part->end) <= answer->latency_ns / CHAIN_FRACTION)
            continue;
        struct place place = place_of_part(sheet, part);
        if (!place.uri)
            continue;
        json_record(&sheet->json, NULL);
        json_text(&sheet->json, "uri", place.uri);
        json_figure(&sheet->json, "depth", place.depth);
        write_range(sheet, part);
        json_end(&sheet->json);
    }
    json_end(&sheet->json);
}

void sheet_write_why(struct sheet *sheet)
{
    const struct answer *answer = &sheet->answer;
    struct json_writer *json = &sheet->json;
    if (answer->latency_ns == 0)
        return;
    json_record(json, "why");
    json_figure(json, "latency", answer->latency_ns);
    json_array(json, "sentences");
    vector_each(sentence, &answer->sentences)
        json_text(json, NULL, sentence->text);
    json_end(json);
    struct listed_share rows[GRID_MAX_ROWS];
    size_t count = answer_list(answer, rows);
    json_array(json, "causes");
    for (size_t i = 0; i < count; i++)
        write_cause(sheet, &rows[i]);
    json_end(json);
    write_chain(sheet);
    json_end(json);
}
