/* See vulkan_listener.h, and layer/protocol.h for what is said. */
#include "record/vulkan_listener.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "format/proto/tags.h"
#include "record/background.h"

#define FOLDER_PREFIX "fenceline-record-"
#define FOLDER_NAME "/" FOLDER_PREFIX "XXXXXX"
#define SOCKET_FILE "layer"
#define SOCKET_NAME "/" SOCKET_FILE

enum { DRAIN_MS = 2000, MESSAGES_PER_TURN = 64 };
enum { STOP_SLOT, SOCKET_SLOT, FIRST_CONNECTION };

struct vulkan_listener {
    struct sink *sink;
    char *folder;
    struct sockaddr_un address;
    int socket, stop, folder_lock;
    pthread_t thread;
    bool has_thread;

    /* The thread's own while it runs. The two vectors are parallel. */
    VECTOR(struct pollfd) slots;
    VECTOR(struct layer_counts) latest;
    struct vulkan_totals totals;
    char message[LAYER_MAX_MESSAGE + WIRE_PADDING];
};

static void add_slot(struct vulkan_listener *listener, int fd)
{
    vector_push(&listener->latest, (struct layer_counts){0});
    vector_push(&listener->slots, (struct pollfd){.fd = fd, .events = POLLIN});
}

static void hang_up(struct vulkan_listener *listener, size_t slot)
{
    struct layer_counts *sum = &listener->totals.counts, *counts = &listener->latest.items[slot];
    sum->submits += counts->submits;
    sum->presents += counts->presents;
    sum->stages += counts->stages;
    sum->unsupported += counts->unsupported;
    sum->no_room += counts->no_room;
    sum->unfinished += counts->unfinished;
    sum->unreliable += counts->unreliable;
    sum->stages_skipped += counts->stages_skipped;
    sum->calls_dropped += counts->calls_dropped;
    sum->uncalibrated += counts->uncalibrated;
    sum->application_ns += counts->application_ns;
    sum->collector_ns += counts->collector_ns;

    close(listener->slots.items[slot].fd);
    listener->slots.items[slot] = listener->slots.items[--listener->slots.count];
    *counts = listener->latest.items[--listener->latest.count];
}

static void welcome(struct vulkan_listener *listener)
{
    int fd = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED))
        return;
    if (fd < 0)
        error_raise("cannot accept a connection: %s", strerror(errno));
    add_slot(listener, fd);

    /* If this fails the layer has gone, which the next read shows. */
    struct layer_welcome greeting = {LAYER_PROTOCOL, sink_new_sequence(listener->sink)};
    send(fd, &greeting, sizeof(greeting), MSG_NOSIGNAL);
}

/* A packet with a wrong length would make all that follows it in the file unreadable. */
static bool are_whole_packets(struct str body)
{
    struct wire wire = wire_of(body);
    for (struct wire_field packet, field; wire_next(&wire, &packet);) {
        if (packet.tag != TRACE_PACKET)
            return false;
        struct wire fields = wire_of(wire_bytes(&packet));
        while (wire_next(&fields, &field))
            continue;
        if (!wire_is_done(&fields))
            return false;
    }
    return wire_is_done(&wire);
}

static bool take_message(struct vulkan_listener *listener, size_t slot, size_t size)
{
    if (size > LAYER_MAX_MESSAGE)
        return false;
    unsigned char kind = (unsigned char)listener->message[0];
    struct str body = {listener->message + 1, size - 1};
    if (kind == LAYER_COUNTS && body.size == sizeof(struct layer_counts)) {
        memcpy(&listener->latest.items[slot], body.data, body.size);
        return true;
    }
    if (kind == LAYER_GAVE_UP) {
        listener->totals.impatient++;
        return true;
    }
    if ((kind != LAYER_TIMED && kind != LAYER_LASTING) || !are_whole_packets(body))
        return false;
    if (body.size)
        sink_write(listener->sink, kind == LAYER_TIMED ? PACKET_TIMED : PACKET_LASTING, body);
    return true;
}

/* False once the layer has hung up. */
static bool receive(struct vulkan_listener *listener, size_t slot)
{
    for (int turn = 0; turn < MESSAGES_PER_TURN; turn++) {
        ssize_t size = recv(listener->slots.items[slot].fd, listener->message, LAYER_MAX_MESSAGE, MSG_TRUNC);
        if (size <= 0)
            return size < 0 && errno == EAGAIN;
        listener->totals.damaged += !take_message(listener, slot, (size_t)size);
    }
    return true;
}

static void serve_once(struct vulkan_listener *listener, int timeout_ms)
{
    while (poll(listener->slots.items, listener->slots.count, timeout_ms) < 0) {
        if (errno != EINTR)
            error_raise("cannot wait for the layer: %s", strerror(errno));
    }
    /* Backwards, as the last takes the place of one that hangs up. */
    for (size_t slot = listener->slots.count; slot-- > FIRST_CONNECTION;) {
        if (listener->slots.items[slot].revents && !receive(listener, slot))
            hang_up(listener, slot);
    }
    if (listener->slots.items[SOCKET_SLOT].revents)
        welcome(listener);
}

static void drain(struct vulkan_listener *listener)
{
    listener->slots.items[STOP_SLOT].fd = listener->slots.items[SOCKET_SLOT].fd = -1;
    for (size_t slot = FIRST_CONNECTION; slot < listener->slots.count; slot++)
        shutdown(listener->slots.items[slot].fd, SHUT_WR);

    int64_t deadline_ms = record_now() / 1000000 + DRAIN_MS;
    for (int64_t left_ms = DRAIN_MS; left_ms > 0 && listener->slots.count > FIRST_CONNECTION;
         left_ms = deadline_ms - record_now() / 1000000)
        serve_once(listener, (int)left_ms);
    listener->totals.silent = listener->slots.count - FIRST_CONNECTION;
}

static bool serve(void *context, struct error *error)
{
    (void)error;
    struct vulkan_listener *listener = context;
    while (!listener->slots.items[STOP_SLOT].revents)
        serve_once(listener, -1);
    drain(listener);
    return true;
}

/* However it ends, it closes every socket, so that no layer waits for it. */
static void *run(void *context)
{
    struct vulkan_listener *listener = context;
    error_guard(serve, listener, &listener->totals.failure);
    while (listener->slots.count > FIRST_CONNECTION)
        hang_up(listener, listener->slots.count - 1);
    close(listener->socket);
    listener->socket = -1;
    return NULL;
}

/* A socket's path is short, and under sudo TMPDIR may be one that only root can enter. */
static const char *temporary_folder(const struct record_settings *settings)
{
    const char *chosen = getenv("TMPDIR");
    size_t room = sizeof(((struct sockaddr_un *)NULL)->sun_path) - sizeof(FOLDER_NAME SOCKET_NAME);
    return chosen && *chosen == '/' && strlen(chosen) <= room && settings->uid == geteuid() ? chosen : P_tmpdir;
}

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* A run locks its folder before it makes the socket, so a socket in one that is not locked is a killed run's. */
static void remove_stale_folders(const char *parent)
{
    DIR *entries = opendir(parent);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        int fd =
            fnmatch(FOLDER_PREFIX "??????", entry->d_name, 0) == 0 ? open_folder(dirfd(entries), entry->d_name) : -1;
        if (fd < 0)
            continue;
        struct stat folder, file;
        if (fstat(fd, &folder) == 0 && folder.st_uid == geteuid() &&
            fstatat(fd, SOCKET_FILE, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(file.st_mode) &&
            flock(fd, LOCK_EX | LOCK_NB) == 0 && unlinkat(fd, SOCKET_FILE, 0) == 0)
            unlinkat(dirfd(entries), entry->d_name, AT_REMOVEDIR);
        close(fd);
    }
    closedir(entries);
}

/* The folder stays ours, so that the command's user cannot swap what root will later remove. */
static bool open_socket(struct vulkan_listener *listener, const struct record_settings *settings, struct error *error)
{
    const char *parent = temporary_folder(settings);
    remove_stale_folders(parent);
    listener->folder = memory_format("%s" FOLDER_NAME, parent);
    if (!mkdtemp(listener->folder))
        return error_set(error, "cannot make a folder in %s: %s", parent, strerror(errno));
    /* Where the file system has no locks, no other run can take one either. */
    listener->folder_lock = open_folder(AT_FDCWD, listener->folder);
    (void)flock(listener->folder_lock, LOCK_EX | LOCK_NB);

    char *path = listener->address.sun_path;
    snprintf(path, sizeof(listener->address.sun_path), "%s" SOCKET_NAME, listener->folder);
    listener->address.sun_family = AF_UNIX;
    listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket < 0 ||
        bind(listener->socket, (const struct sockaddr *)&listener->address, sizeof(listener->address)) ||
        chmod(path, 0600) || listen(listener->socket, SOMAXCONN))
        return error_set(error, "cannot listen at %s: %s", path, strerror(errno));
    if (settings->uid != geteuid() && (chown(path, settings->uid, settings->gid) || chmod(listener->folder, 0711)))
        return error_set(error, "cannot give %s to the command's user: %s", path, strerror(errno));
    return true;
}

bool vulkan_listener_start(struct vulkan_listener **started, const struct record_settings *settings, struct sink *sink,
                           struct error *error)
{
    struct vulkan_listener *listener = *started = NEW(struct vulkan_listener);
    listener->sink = sink;
    listener->socket = listener->folder_lock = -1;
    listener->stop = eventfd(0, EFD_CLOEXEC);
    if (listener->stop < 0)
        return error_set(error, "cannot make an event: %s", strerror(errno));
    if (!open_socket(listener, settings, error))
        return false;
    add_slot(listener, listener->stop);
    add_slot(listener, listener->socket);

    listener->has_thread = thread_start(&listener->thread, "fl-vulkan", run, listener, error);
    return listener->has_thread;
}

const char *vulkan_listener_path(const struct vulkan_listener *listener)
{
    return listener->address.sun_path;
}

void vulkan_listener_finish(struct vulkan_listener *listener, struct vulkan_totals *totals)
{
    *totals = (struct vulkan_totals){0};
    if (!listener)
        return;
    if (listener->has_thread) {
        eventfd_write(listener->stop, 1);
        pthread_join(listener->thread, NULL);
    }
    *totals = listener->totals;
    if (listener->socket >= 0)
        close(listener->socket);
    if (listener->stop >= 0)
        close(listener->stop);
    if (*listener->address.sun_path) {
        unlink(listener->address.sun_path);
        rmdir(listener->folder);
    }
    if (listener->folder_lock >= 0)
        close(listener->folder_lock);
    vector_free(&listener->slots);
    vector_free(&listener->latest);
    free(listener->folder);
    free(listener);
}
