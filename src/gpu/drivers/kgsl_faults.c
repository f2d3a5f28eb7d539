/* kgsl's hangs, recoveries and page faults. */

#include "gpu/drivers/kgsl.h"
#include "gpu/incidents.h"

enum { CONTEXT, TIMESTAMP };
enum { PAGE_TABLE };
enum { LAST_KERNEL_PAGE_TABLE = 1 }; /* 0 is the global one and 1 the secure one; the rest are named by pid */

static const struct event_field gpu_fields[] = {[CONTEXT] = {"ctx", FIELD_INT}, [TIMESTAMP] = {"ts", FIELD_INT}};
static const struct event_field batch_fields[] = {
    [CONTEXT] = {"id", FIELD_INT}, [TIMESTAMP] = {"timestamp", FIELD_INT}};
static const struct event_field page_fields[] = {[PAGE_TABLE] = {"pt", FIELD_INT}};

#define REGISTERS "status={status:x} RB={wptr:x}/{rptr:x} IB1={ib1base:x}/{ib1size:x} IB2={ib2base:x}/{ib2size:x}"

static const struct event_type gpu_fault = {
    "kgsl", "adreno_gpu_fault", EVENT_FIELDS(gpu_fields),
    EVENT_PATTERNS("ctx={ctx} ts={ts} rb_id={rb_id} " REGISTERS, "ctx={ctx} ts={ts} " REGISTERS)};
static const struct event_type batch_fault = {"kgsl", "adreno_cmdbatch_fault", EVENT_FIELDS(batch_fields),
                                              EVENT_PATTERNS("ctx={id} ts={timestamp} type={fault}")};
static const struct event_type recovery = {"kgsl", "adreno_cmdbatch_recovery", EVENT_FIELDS(batch_fields),
                                           EVENT_PATTERNS("ctx={id} ts={timestamp} action={action}")};
static const struct event_type page_fault = {
    "kgsl", "kgsl_mmu_pagefault", EVENT_FIELDS(page_fields),
    EVENT_PATTERNS("d_name={device_name} page={page} pt={pt} op={op}", "d_name={device_name} page={page} pt={pt}")};

static struct kgsl_batch *find_batch(struct kgsl *kgsl, const struct kernel_event *event)
{
    uint32_t index = kgsl_find_batch(kgsl, (uint32_t)event_u64(event, CONTEXT), (uint32_t)event_u64(event, TIMESTAMP));
    return index == NO_ID ? NULL : &kgsl->batches.items[index];
}

static struct gpu_incident *add_incident(struct kgsl *kgsl, enum incident_kind kind, const struct kernel_event *event)
{
    struct gpu_incident *incident =
        gpu_incident_add(kgsl->gpus, kind, gpu_by_number(kgsl->gpus, 0), event->name, event);
    /* One that names a batch from before the trace is not to be laid to whichever is running. */
    incident->engine = kind == INCIDENT_PAGE_FAULT ? kgsl->engine : NO_ID;
    return incident;
}

/* One hang is logged for the GPU, and again for the batch. */
static void on_hang(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    struct kgsl_batch *batch = find_batch(kgsl, event);
    kgsl->faults++;
    if (batch && batch->has_hung)
        return;
    add_incident(kgsl, INCIDENT_HANG, event)->job = batch ? batch->job : NO_ID;
    if (batch)
        batch->has_hung = true;
}

static void on_recovery(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    const struct kgsl_batch *batch = find_batch(kgsl, event);
    kgsl->faults++;
    add_incident(kgsl, INCIDENT_RESET, event)->job = batch ? batch->job : NO_ID;
}

static void on_page_fault(void *state, const struct kernel_event *event)
{
    struct kgsl *kgsl = state;
    int64_t pid = event_int(event, PAGE_TABLE);
    uint32_t upid = pid > LAST_KERNEL_PAGE_TABLE ? threads_get_process(kgsl->gpus->machine->threads, pid) : NO_ID;
    add_incident(kgsl, INCIDENT_PAGE_FAULT, event)->upid = upid;
}

void kgsl_faults_start(struct kgsl *kgsl)
{
    static const struct subscription events[] = {
        {&gpu_fault, on_hang}, {&batch_fault, on_hang}, {&recovery, on_recovery}, {&page_fault, on_page_fault}};
    machine_subscribe(kgsl->gpus->machine, events, COUNT_OF(events), kgsl);
}
