#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/monotonic.h"

enum { MAX_THREADS = 64, STACK_BYTES = 1 << 20 };

struct worker {
    struct workers *pool;
    pthread_t thread;
};

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t submitted, finished;
    atomic_uint submissions, finishes; /* For those who watch without the lock. */
    struct job *first, *last;
    unsigned running, count;
    bool stopping, is_watched;
    struct worker threads[MAX_THREADS]; /* The first stands for the owner. */
};

struct call {
    struct job *job;
    unsigned worker;
};

static bool call_job(void *context, struct error *error)
{
    (void)error;
    const struct call *call = context;
    call->job->run(call->job, call->worker);
    return true;
}

/* Called, and returns, with the lock held. */
static void run_first(struct workers *workers, unsigned worker)
{
    struct job *job = workers->first;
    workers->first = job->next;
    workers->running++;
    pthread_mutex_unlock(&workers->lock);
    bool done = error_guard(call_job, &(struct call){job, worker}, &job->error);
    pthread_mutex_lock(&workers->lock);
    job->state = done ? JOB_IDLE : JOB_FAILED;
    workers->running--;
    atomic_fetch_add_explicit(&workers->finishes, 1, memory_order_relaxed);
    pthread_cond_signal(&workers->finished);
}

/*
 * Waking a thread that sleeps takes nearly as long as a short job, most of all in a virtual machine, so a thread first
 * watches the count for a moment. False if that did not change. Called, and returns, with the lock held.
 */
static bool watch(struct workers *workers, const atomic_uint *count)
{
    enum { WATCH_NS = 200000 };
    unsigned seen = atomic_load_explicit(count, memory_order_relaxed);
    pthread_mutex_unlock(&workers->lock);
    for (int64_t until = monotonic_now() + WATCH_NS; atomic_load_explicit(count, memory_order_relaxed) == seen;) {
        if (monotonic_now() > until)
            break;
    }
    pthread_mutex_lock(&workers->lock);
    return atomic_load_explicit(count, memory_order_relaxed) != seen;
}

/* One worker watches at a time, and the others sleep. */
static void wait_for_work(struct workers *workers)
{
    bool has_news = false;
    if (!workers->is_watched) {
        workers->is_watched = true;
        has_news = watch(workers, &workers->submissions);
        workers->is_watched = false;
    }
    if (!has_news)
        pthread_cond_wait(&workers->submitted, &workers->lock);
}

/* Releases the lock. */
static void announce(struct workers *workers)
{
    atomic_fetch_add_explicit(&workers->submissions, 1, memory_order_relaxed);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->submitted);
}

static void *work(void *argument)
{
    const struct worker *self = argument;
    struct workers *workers = self->pool;
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        if (workers->first)
            run_first(workers, (unsigned)(self - workers->threads));
        else
            wait_for_work(workers);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static unsigned usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : MAX_THREADS;
}

unsigned threads_wanted(unsigned threads)
{
    return (unsigned)min_u64(threads ? threads : usable_cores(), MAX_THREADS);
}

struct workers *workers_new(unsigned threads)
{
    struct workers *workers = NEW(struct workers);
    workers->lock =
        (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; /* A watcher comes while it is still held. */
    pthread_cond_init(&workers->submitted, NULL);
    pthread_cond_init(&workers->finished, NULL);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    unsigned wanted = threads_wanted(threads);
    for (workers->count = 1; workers->count < wanted; workers->count++) {
        struct worker *worker = &workers->threads[workers->count];
        worker->pool = workers;
        if (pthread_create(&worker->thread, &attributes, work, worker) != 0)
            break; /* Fewer threads give the same result. */
    }
    pthread_attr_destroy(&attributes);
    return workers;
}

unsigned workers_count(const struct workers *workers)
{
    return workers->count;
}

size_t workers_depth(const struct workers *workers)
{
    return workers->count == 1 ? 1 : min_u64((size_t)workers->count * 4, WORKERS_MAX_DEPTH);
}

void workers_submit(struct workers *workers, struct job *job)
{
    pthread_mutex_lock(&workers->lock);
    job->next = NULL;
    job->state = JOB_PENDING;
    *(workers->first ? &workers->last->next : &workers->first) = job;
    workers->last = job;
    announce(workers);
}

void workers_submit_first(struct workers *workers, struct job *job)
{
    pthread_mutex_lock(&workers->lock);
    job->next = workers->first;
    job->state = JOB_PENDING;
    workers->last = workers->first ? workers->last : job;
    workers->first = job;
    announce(workers);
}

static bool wait_for(struct workers *workers, const struct job *job)
{
    pthread_mutex_lock(&workers->lock);
    while (job->state == JOB_PENDING) {
        if (workers->first)
            run_first(workers, 0);
        else if (!watch(workers, &workers->finishes))
            pthread_cond_wait(&workers->finished, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return job->state != JOB_FAILED;
}

void workers_wait(struct workers *workers, struct job *job)
{
    if (!wait_for(workers, job))
        error_raise("%s", job->error.message);
}

void workers_drain(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    for (; workers->first; workers->first = workers->first->next)
        workers->first->state = JOB_IDLE;
    while (workers->running)
        pthread_cond_wait(&workers->finished, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

struct loop {
    void (*run)(void *context, size_t index, unsigned worker);
    void *context;
    size_t count;
    atomic_size_t next;
};

struct loop_job {
    struct job job;
    struct loop *loop;
};

static void run_loop(struct job *job, unsigned worker)
{
    struct loop *loop = ((struct loop_job *)job)->loop;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->run(loop->context, index, worker);
}

void workers_for_each(struct workers *workers, size_t count, void (*run)(void *context, size_t index, unsigned worker),
                      void *context)
{
    struct loop loop = {run, context, count, 0};
    struct loop_job jobs[MAX_THREADS];
    size_t job_count = min_u64(count, workers->count);
    for (size_t i = 0; i < job_count; i++) {
        jobs[i].job.run = run_loop;
        jobs[i].loop = &loop;
        workers_submit(workers, &jobs[i].job);
    }
    const struct job *failed = NULL;
    for (size_t i = 0; i < job_count; i++) {
        if (!wait_for(workers, &jobs[i].job))
            failed = &jobs[i].job;
    }
    if (failed)
        error_raise("%s", failed->error.message);
}

void workers_free(struct workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    announce(workers);
    pthread_cond_broadcast(&workers->submitted);
    for (unsigned i = 1; i < workers->count; i++)
        pthread_join(workers->threads[i].thread, NULL);
    pthread_cond_destroy(&workers->finished);
    pthread_cond_destroy(&workers->submitted);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

struct own_loop {
    struct workers *workers;
    struct loop loop;
};

static void run_own_loop(void *context)
{
    const struct own_loop *own = context;
    workers_for_each(own->workers, own->loop.count, own->loop.run, own->loop.context);
}

static void free_own_loop(void *context)
{
    workers_free(((struct own_loop *)context)->workers);
}

void parallel_for(unsigned threads, size_t count, void (*run)(void *context, size_t index, unsigned worker),
                  void *context)
{
    if (count == 0)
        return;
    struct own_loop own = {workers_new((unsigned)min_u64(threads_wanted(threads), count)), {run, context, count, 0}};
    with_cleanup(run_own_loop, free_own_loop, &own);
}
