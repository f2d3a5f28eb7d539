/* The story as JSON. docs/why.md lists the keys. */
#include "analysis/answer/story.h"

static void write_waits(struct json_writer *json, const struct story *story)
{
    const struct table *engines = store_table(story->store, TABLE_GPU_ENGINE);
    json_array(json, "waits");
    vector_each(group, &story->waits.groups) {
        bool has_engine = group->engine < engines->row_count;
        json_object(json, NULL);
        write_owner_json(json, &story->owners, group->owner);
        json_figure(json, "engine_id", has_engine ? group->engine : UNKNOWN);
        json_text(json, "engine",
                  has_engine ? text_or_null(story->store, table_get(engines, ENGINE_NAME, group->engine)) : NULL);
        json_figure(json, "jobs", group->jobs);
        json_figure(json, "latency_ns", group->latency_ns);
        write_causes_json(json, "causes", group->ns);
        json_figure(json, "held_idle_ns", group->held_idle_ns);
        json_figure(json, "behind_own_ns", group->behind_own_ns);
        json_record(json, "behind");
        write_owner_json(json, &story->owners, group->culprit_ns ? group->culprit : NO_OWNER);
        json_figure(json, "ns", group->culprit_ns);
        json_end(json);
        json_text(json, "unknown_needs", group->unknown_detail);
        json_figure(json, "worst_job", group->worst_job);
        json_end(json);
    }
    json_end(json);
}

static void write_incidents(struct json_writer *json, const struct story *story)
{
    const struct table *incidents = store_table(story->store, TABLE_GPU_INCIDENT);
    json_array(json, "incidents");
    vector_each(row, &story->incidents) {
        json_record(json, NULL);
        json_figure(json, "ts", table_get(incidents, INCIDENT_TS, *row));
        json_text(json, "incident", text_or_null(story->store, table_get(incidents, INCIDENT_KIND, *row)));
        json_text(json, "name", text_or_null(story->store, table_get(incidents, INCIDENT_NAME, *row)));
        json_figure(json, "job", table_get(incidents, INCIDENT_JOB_ID, *row));
        json_end(json);
    }
    json_end(json);
}

void story_write_json(const struct story *story, FILE *out)
{
    struct json_writer json = {.out = out};
    json_object(&json, NULL);
    if (!story->has_subject) {
        json_figure(&json, "start_ts", story->window.start);
        json_figure(&json, "end_ts", story->window.end);
        write_incidents(&json, story);
        pacing_write_json(&json, &story->pacing);
        write_waits(&json, story);
        idle_write_json(&story->idle, &json);
        json_array(&json, "pauses");
        vector_each(frame, &story->pauses)
            json_figure(&json, NULL, *frame);
        json_end(&json);
    }
    json_array(&json, "subjects");
    vector_each(answer, &story->answers)
        answer_write_json(&json, answer);
    json_end(&json);
    json_end(&json);
}
