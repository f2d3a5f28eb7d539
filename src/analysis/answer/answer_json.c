/* An answer as JSON. docs/why.md lists the keys. */
#include "analysis/answer/words.h"
#include "analysis/scan.h"

/* Each level of `within` takes two of JSON's. The parts go on to any depth. */
enum { MAX_NESTING = 4 };

void write_owner_json(struct json_writer *json, const struct owners *owners, uint32_t owner)
{
    struct owner_label label = owners_label(owners, owner);
    json_text(json, "process", label.name);
    json_figure(json, "pid", label.pid);
}

static void write_thread(struct json_writer *json, const struct owners *owners, const char *name_key,
                         const char *tid_key, int64_t utid)
{
    bool exists = is_row_of(owners->threads, utid);
    struct owner_label label = owners_label(owners, exists ? owners->processes->row_count + (uint32_t)utid : NO_OWNER);
    json_text(json, name_key, label.name);
    json_figure(json, tid_key, label.pid);
}

static void write_culprit(struct json_writer *json, const struct answer *answer, const struct culprit *culprit)
{
    const struct part *part = culprit->longest;
    int64_t job = part_blamed_job(part), utid = part->cause == CAUSE_THREAD_RUNNING ? part->utid : part->other_utid;
    json_record(json, NULL);
    json_figure(json, "ns", culprit->ns);
    json_figure(json, "job", job);
    json_figure(json, "jobs", culprit->jobs);
    write_owner_json(json, &answer->owners,
                     job != UNKNOWN ? job_owner(&answer->owners, job) : owners_find(&answer->owners, UNKNOWN, utid));
    write_thread(json, &answer->owners, "thread", "tid", utid);
    json_text(json, "slice", slice_name(answer, part->slice));
    json_text(json, "detail", part->detail);
    json_text(json, "text", answer_clause(answer, part, culprit->jobs).text);
    json_end(json);
}

static void write_shares(struct json_writer *json, const struct answer *answer, uint32_t first, unsigned depth)
{
    json_array(json, depth ? "within" : "causes");
    answer_each_share(share, answer, depth <= MAX_NESTING ? first : NO_SHARE)
    {
        json_object(json, NULL);
        json_text(json, "cause", cause_name(share->cause));
        json_figure(json, "ns", share->ns);
        json_array(json, "blame");
        for (uint32_t i = 0; i < share->culprit_count; i++)
            write_culprit(json, answer, answer_main_culprit(answer, share) + i);
        json_end(json);
        write_shares(json, answer, share->first_child, depth + 1);
        json_end(json);
    }
    json_end(json);
}

void write_causes_json(struct json_writer *json, const char *key, const int64_t ns[CAUSE_COUNT])
{
    bool is_written[CAUSE_COUNT] = {0};
    json_array(json, key);
    for (enum cause cause; (cause = take_largest_cause(ns, is_written)) != CAUSE_COUNT;) {
        json_record(json, NULL);
        json_text(json, "cause", cause_name(cause));
        json_figure(json, "ns", ns[cause]);
        json_end(json);
    }
    json_end(json);
}

static void write_parts(struct json_writer *json, const struct answer *answer)
{
    json_array(json, "parts");
    vector_each(part, &answer->explanation.parts) {
        json_record(json, NULL);
        json_figure(json, "ts", part->start);
        json_figure(json, "dur", time_between(part->start, part->end));
        json_figure(json, "depth", part->depth);
        json_text(json, "cause", cause_name(part->cause));
        json_figure(json, "job", part->job);
        json_figure(json, "utid", part->utid);
        write_thread(json, &answer->owners, "thread", "tid", part->utid);
        json_figure(json, "other_job", part->other_job);
        json_figure(json, "other_utid", part->other_utid);
        write_thread(json, &answer->owners, "other_thread", "other_tid", part->other_utid);
        json_figure(json, "slice_id", part->slice);
        json_text(json, "detail", part->detail);
        json_end(json);
    }
    json_end(json);
}

static void write_remarks(struct json_writer *json, const struct answer *answer)
{
    const struct table *incidents = store_table(answer->store, TABLE_GPU_INCIDENT);
    json_array(json, "remarks");
    vector_each(remark, &answer->explanation.remarks) {
        json_record(json, NULL);
        json_text(json, "kind",
                  remark->kind == REMARK_INCIDENT          ? "incident"
                  : remark->kind == REMARK_INFERRED        ? "inferred"
                  : remark->kind == REMARK_THREADS_ASSUMED ? "threads_assumed"
                                                           : "low_frequency");
        json_figure(json, "ts", remark->ts);
        json_figure(json, "job", remark->job);
        if (remark->kind == REMARK_INCIDENT) {
            uint32_t row = (uint32_t)remark->incident;
            json_text(json, "incident", text_or_null(answer->store, table_get(incidents, INCIDENT_KIND, row)));
            json_text(json, "name", text_or_null(answer->store, table_get(incidents, INCIDENT_NAME, row)));
        } else if (remark->kind == REMARK_LOW_FREQUENCY) {
            json_figure(json, "khz", remark->khz);
            json_figure(json, "top_khz", remark->top_khz);
            json_figure(json, "cost_ns", remark->cost_ns);
        }
        json_end(json);
    }
    json_end(json);
}

static void write_identity(struct json_writer *json, const struct answer *answer)
{
    struct store *store = answer->store;
    uint32_t id = answer->subject.id;
    json_text(json, "kind", subject_noun(answer->subject.kind));
    json_figure(json, "id", id);
    write_owner_json(json, &answer->owners, subject_owner(answer));
    if (answer->subject.kind == SUBJECT_JOB) {
        const struct table *jobs = store_table(store, TABLE_GPU_JOB);
        json_text(json, "name", text_or_null(store, table_get(jobs, JOB_NAME, id)));
        json_figure(json, "engine_id", table_get(jobs, JOB_ENGINE_ID, id));
        json_text(json, "status", text_or_null(store, table_get(jobs, JOB_STATUS, id)));
    } else {
        const struct table *frames = store_table(store, TABLE_FRAME);
        json_text(json, "name", text_or_null(store, table_get(frames, FRAME_NAME, id)));
        json_figure(json, "missed", table_get(frames, FRAME_MISSED, id));
        json_figure(json, "overrun_ns", frame_overrun_ns(frames, id));
    }
}

void answer_write_json(struct json_writer *json, const struct answer *answer)
{
    json_object(json, NULL);
    write_identity(json, answer);
    json_figure(json, "start_ts", answer->explanation.start);
    json_figure(json, "end_ts", answer->explanation.end);
    json_figure(json, "latency_ns", answer->latency_ns);
    json_array(json, "sentences");
    vector_each(sentence, &answer->sentences)
        json_text(json, NULL, sentence->text);
    json_end(json);
    write_shares(json, answer, answer->first_share, 0);
    write_causes_json(json, "root_causes", answer->root_ns);
    write_parts(json, answer);
    write_remarks(json, answer);
    json_end(json);
}
