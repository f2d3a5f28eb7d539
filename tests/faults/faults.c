#include "faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_FRAMES = 8, SEEN_SLOTS = 1 << 22 };

static _Atomic enum fault_kind armed;
static atomic_size_t calls, noted_count;
static size_t failing, *noted, noted_capacity;
static atomic_bool seen[SEEN_SLOTS];

enum fault_kind fault_named(const char *name)
{
    static const char *const names[] = {"", "allocation", "memory", "threads", "space"};
    enum fault_kind kind = FAULT_SPACE;
    while (kind != FAULT_NONE && strncmp(name, names[kind], strlen(names[kind])) != 0)
        kind--;
    return kind;
}

void fault_arm(enum fault_kind kind, size_t number)
{
    calls = 0;
    failing = number;
    noted = NULL;
    armed = kind;
}

void fault_survey(enum fault_kind kind, size_t *numbers, size_t capacity)
{
    void *frame;
    backtrace(&frame, 1); /* The first call loads a library, and so allocates. */
    calls = noted_count = 0;
    noted = numbers;
    noted_capacity = capacity;
    armed = kind;
}

size_t fault_disarm(void)
{
    armed = FAULT_NONE;
    return noted_count < noted_capacity ? noted_count : noted_capacity;
}

__attribute__((constructor)) static void arm_from_environment(void)
{
    const char *fault = getenv("FAULT");
    if (fault && strchr(fault, ' '))
        fault_arm(fault_named(fault), strtoul(strchr(fault, ' '), NULL, 10));
}

static void note_if_new(size_t number)
{
    void *frames[STACK_FRAMES];
    uint64_t hash = 0;
    for (int i = backtrace(frames, STACK_FRAMES); i-- > 0;)
        hash = (hash ^ (uintptr_t)frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
    if (atomic_exchange(&seen[(hash >> 40) % SEEN_SLOTS], true))
        return;
    size_t place = noted_count++;
    if (place < noted_capacity)
        noted[place] = number;
}

static bool fails(enum fault_kind kind, int cause)
{
    if (armed != kind)
        return false;
    size_t number = calls++;
    if (noted)
        note_if_new(number);
    if (noted || number < failing || (number > failing && kind == FAULT_ALLOCATION))
        return false;
    errno = cause;
    return true;
}

static bool allocation_fails(void)
{
    return fails(FAULT_ALLOCATION, ENOMEM) || fails(FAULT_MEMORY, ENOMEM);
}

/* glibc's own, under names that nothing replaces. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *old, size_t size) __asm__("__libc_realloc");

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size)
{
    return allocation_fails() ? NULL : real_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return allocation_fails() ? NULL : real_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return size && allocation_fails() ? NULL : real_realloc(old, size);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return fails(FAULT_SPACE, ENOSPC) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return fails(FAULT_THREADS, EAGAIN) ? EAGAIN : real(thread, attributes, run, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
