/* Clean-up that runs even if the work before it raises. */
#pragma once

/* Runs `work` and then `cleanup`, which must not raise. If `work` raised, that then goes on to the next guard. */
void with_cleanup(void (*work)(void *context), void (*cleanup)(void *context), void *context);
