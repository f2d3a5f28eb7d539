#include "record/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Variables come as texts that end in NUL, and an empty one says to go on. False if the recorder gave up. */
static bool receive_environment(int channel)
{
    FILE *in = fdopen(channel, "r");
    for (;;) {
        char *variable = NULL;
        size_t capacity = 0;
        ssize_t size = in ? getdelim(&variable, &capacity, '\0', in) : -1;
        if (size <= 1) {
            free(variable);
            return size == 1;
        }
        putenv(variable);
    }
}

/* The caller's handlers are not for the child. What it ignores, as under nohup, stays ignored. */
static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void run(int channel, const char *const *command, const struct user *user, uint64_t open_file_limit)
{
    struct rlimit files;
    if (open_file_limit && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_file_limit, files.rlim_max});
    if (receive_environment(channel)) {
        if (user_become(user)) {
            reset_signals();
            execvp(command[0], (char *const *)command);
        }
        int cause = errno;
        send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
    }
    _exit(127);
}

bool child_fork(struct child *child, const char *const *command, const struct user *user, uint64_t open_file_limit,
                struct error *error)
{
    child->name = memory_copy_text(str_from(command[0]));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot run %s: %s", child->name, strerror(errno));
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) {
        close(ends[0]);
        run(ends[1], command, user, open_file_limit);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return error_set(error, "cannot run %s: %s", child->name, strerror(cause));
    }
    child->pid = pid;
    child->channel = ends[0];
    child->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    return true;
}

static void send_text(int channel, const char *text)
{
    for (struct str rest = {text, strlen(text) + 1}; rest.size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(channel, rest.data, rest.size, MSG_NOSIGNAL));
        rest = str_skip(rest, sent < 0 ? rest.size : (size_t)sent);
    }
}

bool child_release(struct child *child, const environment_list *environment, struct error *error)
{
    vector_each(variable, environment)
        send_text(child->channel, *variable);
    send_text(child->channel, "");
    /* A successful exec closes the other end. */
    int cause;
    if (TEMP_FAILURE_RETRY(recv(child->channel, &cause, sizeof(cause), MSG_WAITALL)) == sizeof(cause))
        return error_set(error, "cannot run %s: %s", child->name,
                         cause == ENOENT && !strchr(child->name, '/') ? "no such command in PATH" : strerror(cause));
    close(child->channel);
    child->channel = -1;
    return true;
}

bool child_has_ended(struct child *child)
{
    if (child->pid && !child->has_ended)
        child->has_ended = waitpid(child->pid, &child->status, WNOHANG) != 0;
    return child->has_ended;
}

bool child_end(struct child *child, int signal, int patience_ms)
{
    enum { STEP_MS = 20 };
    if (!child->pid || child_has_ended(child))
        return true;
    kill(child->pid, signal);
    for (int waited = 0; waited < patience_ms && !child_has_ended(child); waited += STEP_MS)
        poll(&(struct pollfd){child->pidfd, POLLIN}, 1, STEP_MS);
    return child_has_ended(child);
}

void child_free(struct child *child)
{
    if (child->pid && child->channel >= 0) {
        close(child->channel);
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    }
    if (child->pid && child->pidfd >= 0)
        close(child->pidfd);
    free(child->name);
}
