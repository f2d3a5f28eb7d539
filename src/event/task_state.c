#include "event/task_state.h"

static const char letters_by_bit[] = "SDTtXZPI+xKWN";

unsigned task_state_from_letters(struct str letters)
{
    static const uint16_t bits[256] = {
        ['S'] = TASK_SLEEPING,  ['D'] = TASK_DISK,   ['T'] = TASK_STOPPED,   ['t'] = TASK_TRACED,
        ['X'] = TASK_EXIT_DEAD, ['Z'] = TASK_ZOMBIE, ['P'] = TASK_PARKED,    ['I'] = TASK_IDLE,
        ['x'] = TASK_DEAD,      ['W'] = TASK_WAKING, ['+'] = TASK_PREEMPTED, ['K'] = TASK_WAKEKILL,
        ['N'] = TASK_NOLOAD,
    };
    unsigned state = 0;
    for (size_t i = 0; i < letters.size; i++)
        state |= bits[(unsigned char)letters.data[i]];
    return state;
}

unsigned task_state_from_number(uint64_t number, bool before_4_14)
{
    if (!before_4_14 || number < 64)
        return number & 0x1ff;

    /*
     * Older kernels log the task's own bits. Preemption is the bit above them all, which moved up as states were
     * added, and stands alone; a lone P (512) is told from Linux 3.8's R+ only by being likelier.
     */
    if (number >= 1024 && (number & (number - 1)) == 0)
        return TASK_PREEMPTED;
    return (number & 63) | (number & 64 ? TASK_DEAD : 0) | (number & 128 ? TASK_WAKEKILL : 0) |
           (number & 256 ? TASK_WAKING : 0) | (number & 512 ? TASK_PARKED : 0) | (number & 1024 ? TASK_NOLOAD : 0);
}

struct str task_state_spell(unsigned state, char buffer[16])
{
    /* TASK_IDLE is these two together, which kernels before 4.14 print apart. */
    if ((state & ~TASK_PREEMPTED) == (TASK_DISK | TASK_NOLOAD))
        state = TASK_IDLE;
    size_t size = 0;
    for (unsigned bit = 0; letters_by_bit[bit]; bit++) {
        if ((state & ~TASK_PREEMPTED) >> bit & 1)
            buffer[size++] = letters_by_bit[bit];
    }
    if (size == 0)
        buffer[size++] = 'R';
    if (state & TASK_PREEMPTED)
        buffer[size++] = '+';
    return (struct str){buffer, size};
}
