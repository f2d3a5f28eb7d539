#include "event/catalog.h"

#include <assert.h>

static const struct event_field lost_fields[] = {[NOTICE_LOST_COUNT] = {"count", FIELD_INT}};

static const struct event_field process_fields[] = {
    [NOTICE_PROCESS_PID] = {"pid", FIELD_INT},
    [NOTICE_PROCESS_PPID] = {"ppid", FIELD_INT},
    [NOTICE_PROCESS_UID] = {"uid", FIELD_INT},
    [NOTICE_PROCESS_NAME] = {"name", FIELD_NAME},
    [NOTICE_PROCESS_CMDLINE] = {"cmdline", FIELD_NAME},
    [NOTICE_PROCESS_START_TS] = {"start_ts", FIELD_INT},
    [NOTICE_PROCESS_IS_KTHREAD] = {"is_kthread", FIELD_INT},
};

static const struct event_field thread_fields[] = {
    [NOTICE_THREAD_TID] = {"tid", FIELD_INT},
    [NOTICE_THREAD_TGID] = {"tgid", FIELD_INT},
    [NOTICE_THREAD_NAME] = {"name", FIELD_NAME},
};

static const struct event_type undeclared = {0};
const struct event_type notice_lost = {EVENT_FIELDS(lost_fields)};
const struct event_type notice_overwritten = {0};
const struct event_type notice_process = {EVENT_FIELDS(process_fields)};
const struct event_type notice_thread = {EVENT_FIELDS(thread_fields)};
const struct event_type notice_saved_thread = {EVENT_FIELDS(thread_fields)};

void event_catalog_init(struct event_catalog *catalog)
{
    *catalog = (struct event_catalog){
        .types = {[EVENT_UNDECLARED] = &undeclared,
                  [NOTICE_LOST] = &notice_lost,
                  [NOTICE_OVERWRITTEN] = &notice_overwritten,
                  [NOTICE_PROCESS] = &notice_process,
                  [NOTICE_THREAD] = &notice_thread,
                  [NOTICE_SAVED_THREAD] = &notice_saved_thread},
        .count = EVENT_FIRST_DECLARED,
    };
}

uint16_t event_catalog_add(struct event_catalog *catalog, const struct event_type *type)
{
    for (uint16_t number = 0; number < catalog->count; number++) {
        if (catalog->types[number] == type)
            return number;
    }
    assert(catalog->count < EVENT_MAX_TYPES && type->field_count <= EVENT_MAX_FIELDS);
    catalog->types[catalog->count] = type;
    return catalog->count++;
}
