#include "base/stack.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

void stack_reserve(void)
{
    enum { RESERVE_BYTES = 1 << 20 };
    if (gettid() != getpid())
        return;
    void *room = mmap(NULL, RESERVE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        error_raise("out of memory");
    munmap(room, RESERVE_BYTES);
    /* The kernel does the reading, as of a path, so that a smaller stack gives an error and no signal. */
    (void)!access((const char *)__builtin_frame_address(0) - RESERVE_BYTES, F_OK);
}
