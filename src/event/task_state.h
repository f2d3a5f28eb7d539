/* The state in which a thread leaves a CPU. Kernels number these differently; readers turn theirs into ours. */
#pragma once

#include "base/str.h"

enum task_state {
    TASK_RUNNABLE = 0,       /* R */
    TASK_SLEEPING = 1 << 0,  /* S */
    TASK_DISK = 1 << 1,      /* D */
    TASK_STOPPED = 1 << 2,   /* T */
    TASK_TRACED = 1 << 3,    /* t */
    TASK_EXIT_DEAD = 1 << 4, /* X */
    TASK_ZOMBIE = 1 << 5,    /* Z */
    TASK_PARKED = 1 << 6,    /* P */
    TASK_IDLE = 1 << 7,      /* I */
    TASK_PREEMPTED = 1 << 8, /* + */
    TASK_DEAD = 1 << 9,      /* x */
    TASK_WAKEKILL = 1 << 10, /* K */
    TASK_WAKING = 1 << 11,   /* W */
    TASK_NOLOAD = 1 << 12,   /* N */
    TASK_STATE_LIMIT = 1 << 13,
};

/* From the kernel's letters, as in "S", "R+" and "D|K". Others are ignored. */
unsigned task_state_from_letters(struct str letters);

/* From sched_switch's prev_state. `before_4_14` says that the kernel is older than Linux 4.14. */
unsigned task_state_from_number(uint64_t number, bool before_4_14);

/* As in "S", "R+" and "DK". */
struct str task_state_spell(unsigned state, char buffer[16]);
