#include "stop_signal.h"

#include <semaphore.h>
#include <signal.h>
#include <stddef.h>

static sem_t told_to_stop;

static void on_stop_signal(int number)
{
    (void)number;
    sem_post(&told_to_stop);
}

void stop_signal_catch(void)
{
    struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sem_init(&told_to_stop, 0, 0);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

void stop_signal_wait(void)
{
    while (sem_wait(&told_to_stop) != 0)
        continue;
}
