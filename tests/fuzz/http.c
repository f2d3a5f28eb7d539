/*
 * Starts a server of its own on the sample trace, and sends it the input's requests. The first byte picks `view` (if it
 * is 'v') or `serve`. NEXT divides the rest into requests, and BODY each of those into a head and a body. The target
 * adds what the fuzzer could not guess: the secret for a head's first '$', and the length after its last header.
 */
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include "base/memory.h"
#include "fuzz.h"
#include "mutate.h"

#define NEXT STR("\nNEXT\n")
#define BODY STR("\nBODY\n")

enum { MAX_REQUESTS = 8, PATIENCE_MS = 200 };

static struct str split(struct str *rest, struct str mark)
{
    const char *at = memmem(rest->data, rest->size, mark.data, mark.size);
    struct str before = {rest->data, at ? (size_t)(at - rest->data) : rest->size};
    *rest = str_skip(*rest, before.size + (at ? mark.size : 0));
    return before;
}

static int connect_to(uint16_t port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* libFuzzer's timer interrupts calls. */
    long result = TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address)));
    fuzz_require(result == 0 || errno == EISCONN, strerror(errno));
    /* Or else the closed connections would use up the ports. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    return fd;
}

static void send_request(int fd, const char *secret, struct str body)
{
    struct str head = split(&body, BODY), before_secret = split(&head, STR("$"));
    char end[64];
    snprintf(end, sizeof(end), "\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n", body.size);
    struct str parts[] = {before_secret, str_from(head.size ? secret : ""), head, str_from(end), body};
    struct iovec pieces[COUNT_OF(parts)];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        pieces[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
    sendmsg(fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces)}, MSG_NOSIGNAL);
}

/* A silent server may be waiting for more of the request, and is told that none will come. */
static void read_reply(int fd)
{
    char reply[1 << 16];
    do {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, PATIENCE_MS) == 0)
            shutdown(fd, SHUT_WR);
    } while (TEMP_FAILURE_RETRY(read(fd, reply, sizeof(reply))) > 0);
}

static void ask(uint16_t port, const char *secret, struct str requests)
{
    for (int i = 0; i < MAX_REQUESTS && requests.size; i++) {
        int fd = connect_to(port);
        send_request(fd, secret, split(&requests, NEXT));
        read_reply(fd);
        close(fd);
    }
}

static void ask_view(struct str requests)
{
    struct fenceline_error error;
    struct fenceline_view *view = fenceline_view_start(fuzz_sample_trace(), NULL, &error);
    fuzz_require(view, error.message);
    char *secret;
    unsigned long port = strtoul(strrchr(fenceline_view_address(view), ':') + 1, &secret, 10);
    ask((uint16_t)port, secret + 1, requests);
    fenceline_view_stop(view);
}

static void ask_serve(struct str requests)
{
    struct fenceline_open_options one_thread = {sizeof(one_thread), .threads = 1};
    struct fenceline_server_options options = {sizeof(options), .open_options = &one_thread};
    struct fenceline_error error;
    struct fenceline_server *server = fenceline_server_start(fuzz_sample_trace(), &options, &error);
    fuzz_require(server, error.message);
    ask(fenceline_server_port(server), "", requests);
    fenceline_server_stop(server);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_budget_sql();
    if (size)
        (data[0] == 'v' ? ask_view : ask_serve)((struct str){(const char *)data + 1, size - 1});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_text(data, size, max_size, seed);
}
