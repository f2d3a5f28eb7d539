/* A slow recorder holds up only the collector, and the program's end only until the deadline. */
#include "layer/connection.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int connection_dial(void)
{
    const char *path = secure_getenv(LAYER_SOCKET_VARIABLE);
    struct sockaddr_un address = {AF_UNIX};
    if (!path || !*path || strlen(path) >= sizeof(address.sun_path))
        return -1;
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Returns whether the socket is ready. */
static bool wait_for(struct connection *connection, short events, int ms)
{
    struct pollfd fds[] = {{connection->socket, events}, {connection->wake_fd, POLLIN}};
    eventfd_t wakes;
    if (poll(fds, COUNT_OF(fds), ms) > 0 && fds[1].revents)
        eventfd_read(connection->wake_fd, &wakes);
    return fds[0].revents != 0;
}

/* After a call has failed: waits, and returns whether to try it again. */
static bool should_retry(struct connection *connection, short events)
{
    enum { RETRY_MS = 50 };
    if ((errno != EAGAIN && errno != EINTR) || (connection->deadline && layer_now() > connection->deadline))
        return false;
    wait_for(connection, events, RETRY_MS);
    return true;
}

bool connection_greet(struct connection *connection)
{
    struct layer_welcome welcome = {0};
    ssize_t size;
    do
        size = recv(connection->socket, &welcome, sizeof(welcome), 0);
    while (size < 0 && should_retry(connection, POLLIN));
    connection->sequence = welcome.sequence;
    return size == sizeof(welcome) && welcome.protocol == LAYER_PROTOCOL;
}

bool connection_rest(struct connection *connection, int ms)
{
    return !connection->is_broken && !wait_for(connection, POLLIN, ms);
}

void connection_send(struct connection *connection, const void *message, size_t size)
{
    while (!connection->is_broken && send(connection->socket, message, size, MSG_NOSIGNAL) < 0)
        connection->is_broken = !should_retry(connection, POLLOUT);
}

/* The socket is full, so it is enlarged for this last byte. */
static void admit_loss(const struct connection *connection)
{
    setsockopt(connection->socket, SOL_SOCKET, SO_SNDBUF, &(int){INT_MAX}, sizeof(int));
    send(connection->socket, &(char){LAYER_GAVE_UP}, 1, MSG_NOSIGNAL);
}

void connection_close(struct connection *connection)
{
    if (connection->is_broken)
        admit_loss(connection);
    shutdown(connection->socket, SHUT_RDWR); /* a forked child may hold it open */
    close(connection->socket);
}
