/*
 * Parts the rings that share a name, as two GPUs' do, in kernels whose events name no device. Each scheduler numbers
 * its jobs as they are queued, and loss only makes that count jump ahead. So if some clients are still at low numbers
 * after others were seen at high ones, there are two counts.
 */

#include "gpu/sched_jobs.h"

/* A job gets its id a little before it is queued, so racing threads can be out of order by a few. */
enum { ID_SLACK = 64 };

/* Clear of the instances that are a thread's utid. */
#define FIRST_INSTANCE (UINT32_C(1) << 31)

/* The jobs of one client on one engine. */
struct client {
    uint64_t first_id, last_id;
    int64_t first_queued_ts, last_queued_ts;
    uint32_t engine, number;
};

typedef VECTOR(struct client) client_list;

static int compare_clients(const void *left, const void *right)
{
    const struct client *a = left, *b = right;
    if (a->engine != b->engine)
        return COMPARE(a->engine, b->engine);
    return a->first_id != b->first_id ? COMPARE(a->first_id, b->first_id) : COMPARE(a->number, b->number);
}

static void add_to_client(struct client *client, uint64_t id, int64_t queued_ts)
{
    client->first_id = min_u64(client->first_id, id);
    client->last_id = max_u64(client->last_id, id);
    if (queued_ts != CELL_NULL) {
        client->first_queued_ts = min_i64(client->first_queued_ts, queued_ts);
        client->last_queued_ts = max_i64(client->last_queued_ts, queued_ts);
    }
}

/* Returns each job's client number, or NO_ID, to be freed. */
static uint32_t *gather_clients(const struct sched_jobs *sched, client_list *clients)
{
    uint32_t *numbers = NEW_ARRAY(uint32_t, sched->jobs.count);
    struct map by_key = {0};
    for (size_t i = 0; i < sched->jobs.count; i++) {
        const struct sched_job *record = &sched->jobs.items[i];
        const struct gpu_job *job = &sched->gpus->jobs.items[i];
        uint64_t key = job->context != CELL_NULL ? (uint64_t)job->context : record->entity;
        numbers[i] = NO_ID;
        if (!record->has_id || record->engine_is_sure || key == 0)
            continue;
        numbers[i] = map_get(&by_key, job->engine, key);
        if (numbers[i] == MAP_MISSING) {
            numbers[i] = (uint32_t)clients->count;
            map_put(&by_key, job->engine, key, numbers[i]);
            vector_push(clients, (struct client){UINT64_MAX, 0, TS_AFTER_ALL, CELL_NULL, job->engine, numbers[i]});
        }
        add_to_client(&clients->items[numbers[i]], record->id, job->queued_ts);
    }
    map_free(&by_key);
    return numbers;
}

static bool counts_apart(const struct client *lower, const struct client *higher)
{
    return higher->first_id > lower->last_id && higher->first_id - lower->last_id > ID_SLACK &&
           higher->first_queued_ts < lower->last_queued_ts;
}

static uint32_t add_twin(struct sched_jobs *sched, uint32_t engine)
{
    struct gpu_engine twin = sched->gpus->engines.items[engine];
    twin.instance = FIRST_INSTANCE + (uint32_t)sched->gpus->engines.count;
    uint32_t index = gpu_engine_get(sched->gpus, &twin);
    vector_at(&sched->engines, index)->ours = true;
    return index;
}

void sched_jobs_part_rings(struct sched_jobs *sched)
{
    client_list clients = {0};
    uint32_t *numbers = gather_clients(sched, &clients);
    uint32_t *engines = NEW_ARRAY(uint32_t, clients.count);
    vector_sort(&clients, compare_clients);

    struct client group = {.engine = NO_ID};
    uint32_t engine = NO_ID;
    vector_each(client, &clients) {
        if (client->engine != group.engine || counts_apart(&group, client)) {
            engine = client->engine != group.engine ? client->engine : add_twin(sched, client->engine);
            group = *client;
        }
        group.last_id = max_u64(group.last_id, client->last_id);
        group.last_queued_ts = max_i64(group.last_queued_ts, client->last_queued_ts);
        engines[client->number] = engine;
    }
    for (size_t i = 0; i < sched->jobs.count; i++) {
        if (numbers[i] != NO_ID)
            sched->gpus->jobs.items[i].engine = engines[numbers[i]];
    }
    free(engines);
    free(numbers);
    vector_free(&clients);
}
