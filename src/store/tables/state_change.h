/* The kinds of row in `_state_change`. */
#pragma once

enum state_change {
    CHANGE_WOKEN,          /* value: the waker's utid; flag: whether in an interrupt */
    CHANGE_LEFT_CPU,       /* at a switch that ends no row of `sched`; value: the state */
    CHANGE_BLOCKED_REASON, /* value: the function; flag: whether waiting for I/O */
    CHANGE_RECORD_RESUMED, /* after time that no file covers, on the thread's machine; value: when */
    CHANGE_NONE,
};
