/* Lets a server run until SIGINT or SIGTERM. */
#pragma once

/* Call it before telling anyone the address. A second signal ends the program at once. */
void stop_signal_catch(void);
void stop_signal_wait(void);
