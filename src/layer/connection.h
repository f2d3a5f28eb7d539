/* The layer's end of the socket to the recorder. Apart from dialling, only the collector uses it. */
#pragma once

#include "layer/device.h"

struct connection {
    int socket, wake_fd;
    uint32_t sequence;
    bool is_broken;
    _Atomic int64_t deadline; /* after which nothing is waited for; 0 until the program wants to end */
};

/* Never blocks. Returns -1 if there is no recorder. */
int connection_dial(void);

/* Waits for the recorder's welcome. */
bool connection_greet(struct connection *connection);

/* Waits for a wake-up, or for that long. Returns false if the recorder wants no more. */
bool connection_rest(struct connection *connection, int ms);

void connection_send(struct connection *connection, const void *message, size_t size);
void connection_close(struct connection *connection);
