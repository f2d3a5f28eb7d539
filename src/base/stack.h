/* The main thread's stack grows on demand, and the process is killed if a cap on memory forbids that. */
#pragma once

/* Grows it beforehand, or raises "out of memory". Other threads have all their stack from the start. */
void stack_reserve(void);
