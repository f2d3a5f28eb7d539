/* A device's thread of the layer's own, which gathers finished work and sends it to the recorder. */
#pragma once

#include "layer/device.h"

/* Takes over the socket, unless it returns NULL. */
struct collector *collector_start(struct device *device, int socket);

/* Sends what has finished, hangs up, and frees the collector. Takes under a second, whatever the recorder does. */
void collector_stop(struct collector *collector, bool is_exiting);
