#include "gpu/words.h"

const char *const engine_kind_words[] = {
    [ENGINE_HARDWARE] = "hardware", [ENGINE_QUEUE] = "queue", [ENGINE_STREAM] = "stream"};
const char *const job_timing_words[] = {
    [TIMING_UNKNOWN] = "unknown", [TIMING_INFERRED] = "inferred", [TIMING_KERNEL] = "kernel", [TIMING_GPU] = "gpu"};
const char *const job_status_words[] = {
    [STATUS_UNFINISHED] = "unfinished", [STATUS_DONE] = "done",       [STATUS_LOST] = "lost",
    [STATUS_THROTTLED] = "throttled",   [STATUS_EVICTED] = "evicted", [STATUS_RESET] = "reset",
    [STATUS_FAULTED] = "faulted",       [STATUS_HUNG] = "hung"};
const char *const incident_kind_words[] = {[INCIDENT_HANG] = "hang",
                                           [INCIDENT_RESET] = "reset",
                                           [INCIDENT_PAGE_FAULT] = "page fault",
                                           [INCIDENT_EVICTION] = "eviction",
                                           [INCIDENT_THROTTLE] = "throttling"};

size_t word_index(const char *const *words, size_t count, struct str word)
{
    size_t index = 0;
    while (index < count && !str_equal(word, str_from(words[index])))
        index++;
    return index;
}
