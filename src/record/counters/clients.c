#include "record/counters/clients.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void clients_open(struct clients *clients, struct devices *devices)
{
    clients->holders.devices = devices;
    vector_each(device, &devices->all) {
        if (*device->nodes && !clients->holders.proc)
            clients->holders.proc = opendir(arena_format(&devices->arena, "%s/proc", devices->root));
    }
}

/* These open the card for the compositor, and keep a copy. */
static bool is_broker(const struct clients *clients, int32_t pid)
{
    static const char *const names[] = {"systemd", "systemd-logind", "elogind", "elogind-daemon", "seatd"};
    char path[PATH_MAX], buffer[32];
    snprintf(path, sizeof(path), "%s/proc/%d/comm", clients->holders.devices->root, pid);
    struct str text = read_once(path, buffer, sizeof(buffer)), name = str_split(&text, '\n');
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (str_equal(name, str_from(names[i])))
            return true;
    }
    return false;
}

/* The lower pid is mostly the parent, from which the other inherited the descriptor. */
static int compare_claims(const void *left, const void *right)
{
    const struct descriptor *a = left, *b = right;
    if (a->is_broker != b->is_broker)
        return COMPARE(a->is_broker, b->is_broker);
    return a->holder.pid != b->holder.pid ? COMPARE(a->holder.pid, b->holder.pid) : COMPARE(a->holder.fd, b->holder.fd);
}

static uint64_t place_of(const struct holder *holder)
{
    return (uint64_t)holder->pid << 32 | (uint32_t)holder->fd;
}

static void add_descriptors(struct clients *clients)
{
    size_t before = clients->descriptors.count;
    vector_each(holder, &clients->holders.found) {
        if (map_get(&clients->known_descriptors, place_of(holder), 0) == MAP_MISSING)
            vector_push(&clients->descriptors, {*holder, FDINFO_ABSENT, -1, is_broker(clients, holder->pid)});
        map_put(&clients->known_descriptors, place_of(holder), 0, true);
    }
    if (clients->descriptors.count != before)
        vector_sort(&clients->descriptors, compare_claims);
}

static void close_file(struct descriptor *descriptor)
{
    if (descriptor->file >= 0)
        close(descriptor->file);
    descriptor->file = -1;
}

/* Fails once the descriptor is closed, or stands for something else. */
static bool read_descriptor(struct clients *clients, struct descriptor *descriptor, char *buffer, struct fdinfo *info)
{
    if (descriptor->file < 0) {
        char path[48];
        snprintf(path, sizeof(path), "%d/fdinfo/%d", descriptor->holder.pid, descriptor->holder.fd);
        descriptor->file = openat(dirfd(clients->holders.proc), path, O_RDONLY | O_CLOEXEC);
    }
    bool is_client = fdinfo_parse(read_afresh(descriptor->file, buffer, FDINFO_MAX_BYTES), info);
    if (descriptor->client_id == FDINFO_ABSENT) {
        descriptor->client_id = info->client_id;
    } else if (descriptor->client_id != info->client_id) {
        holders_hurry(&clients->holders, descriptor->holder.pid);
        return false;
    }
    return is_client;
}

static struct client *get_client(struct clients *clients, const struct descriptor *descriptor)
{
    uint32_t at = map_get(&clients->client_by_id, (uint64_t)descriptor->client_id, descriptor->holder.gpu);
    if (at == MAP_MISSING) {
        at = (uint32_t)clients->all.count;
        vector_push(&clients->all, {descriptor->holder.gpu, descriptor->client_id});
        map_put(&clients->client_by_id, (uint64_t)descriptor->client_id, descriptor->holder.gpu, at);
    }
    return &clients->all.items[at];
}

static bool is_counted(struct clients *clients, const struct descriptor *descriptor, const struct round *round)
{
    return descriptor->client_id != FDINFO_ABSENT && get_client(clients, descriptor)->counted_ts == round->ts;
}

/* Returns whether the descriptor is still worth keeping. */
static bool sample_descriptor(struct clients *clients, struct descriptor *descriptor, const struct round *round)
{
    const struct device *device = &clients->holders.devices->all.items[descriptor->holder.gpu];
    char buffer[FDINFO_MAX_BYTES];
    struct fdinfo info;
    if (!holders_has_process(&clients->holders, descriptor->holder.pid))
        return false;
    /* A spare copy is read only after a search, in case its number has gone to another client. */
    bool was_found = map_get(&clients->known_descriptors, place_of(&descriptor->holder), 0);
    if (!device->is_asleep && (was_found || !is_counted(clients, descriptor, round))) {
        map_put(&clients->known_descriptors, place_of(&descriptor->holder), 0, false);
        if (!read_descriptor(clients, descriptor, buffer, &info))
            return false;
    }
    if (descriptor->client_id == FDINFO_ABSENT || is_counted(clients, descriptor, round)) {
        close_file(descriptor);
        return true;
    }
    struct client *client = get_client(clients, descriptor);
    client->counted_ts = round->ts;
    usage_add(&clients->books, round, device, descriptor->holder.pid, &client->usage, device->is_asleep ? NULL : &info);
    return true;
}

static void forget_closed(struct clients *clients, int64_t ts)
{
    size_t kept = 0;
    vector_each(descriptor, &clients->descriptors) {
        if (descriptor->is_gone) {
            close_file(descriptor);
            map_remove(&clients->known_descriptors, place_of(&descriptor->holder), 0);
        } else {
            clients->descriptors.items[kept++] = *descriptor;
        }
    }
    clients->descriptors.count = kept;
    for (size_t i = clients->all.count; i-- > 0;) {
        struct client *client = &clients->all.items[i];
        if (client->counted_ts == ts)
            continue;
        vector_free(&client->usage.parts);
        map_remove(&clients->client_by_id, (uint64_t)client->id, client->gpu);
        *client = clients->all.items[--clients->all.count];
        if (i < clients->all.count)
            map_put(&clients->client_by_id, (uint64_t)client->id, client->gpu, (uint32_t)i);
    }
}

void clients_sample(struct clients *clients, const struct round *round)
{
    if (round->ts <= clients->books.last_ts)
        return;
    vector_each(descriptor, &clients->descriptors)
        descriptor->is_gone = !sample_descriptor(clients, descriptor, round);
    forget_closed(clients, round->ts);
    usage_end_round(&clients->books, round);
}

void clients_search(struct clients *clients, int64_t ts)
{
    holders_update(&clients->holders, ts);
    add_descriptors(clients);
}

void clients_close(struct clients *clients)
{
    vector_each(descriptor, &clients->descriptors)
        close_file(descriptor);
    vector_each(client, &clients->all)
        vector_free(&client->usage.parts);
    vector_free(&clients->descriptors);
    vector_free(&clients->all);
    map_free(&clients->known_descriptors);
    map_free(&clients->client_by_id);
    usage_free(&clients->books);
    holders_free(&clients->holders);
}
