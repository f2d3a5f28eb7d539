#include "browser.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_WORDS = 32 };

/* In a session of its own and off our terminal, so that Ctrl-C does not close the user's tabs. */
static bool start_detached(char *const *words)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid;
    bool started = posix_spawnp(&pid, words[0], &files, &attributes, words, environ) == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return started;
}

/* The address takes the place of a word "%s", or else comes last. */
static bool start_command(char *command, const char *address)
{
    char *words[MAX_WORDS + 2] = {0}, *rest;
    size_t count = 0;
    bool has_address = false;
    for (char *word = strtok_r(command, " ", &rest); word && count < MAX_WORDS; word = strtok_r(NULL, " ", &rest)) {
        bool is_place = strcmp(word, "%s") == 0;
        words[count++] = is_place ? (char *)address : word;
        has_address |= is_place;
    }
    words[count] = has_address ? NULL : (char *)address;
    return count && start_detached(words);
}

bool browser_open(const char *address)
{
    const char *chosen = getenv("BROWSER");
    char commands[4096], *rest = commands;
    snprintf(commands, sizeof(commands), "%s:xdg-open", chosen ? chosen : "");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL);
    while (rest) {
        if (start_command(strsep(&rest, ":"), address))
            return true;
    }
    return false;
}
