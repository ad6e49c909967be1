/* outpost: shows what the server sends, and reads the terminal only when it asks. */
#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "protocol.h"

static int connect_to(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

/* Returns the player's line, or NULL at the end of input. */
static const char *ask(const char *prompt, bool secret)
{
    static char *answer;
    static size_t capacity;

    /* Echo goes off before the prompt shows, or a quick typist's password would appear. */
    struct termios normal;
    bool hidden = secret && tcgetattr(STDIN_FILENO, &normal) == 0;
    if (hidden) {
        struct termios quiet = normal;
        quiet.c_lflag &= ~(tcflag_t)ECHO;
        tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    }
    fputs(prompt, stdout);
    fflush(stdout);
    bool answered = getline(&answer, &capacity, stdin) > 0;
    if (hidden)
        tcsetattr(STDIN_FILENO, TCSANOW, &normal);
    if (hidden || !answered)
        putchar('\n');
    if (!answered)
        return NULL;
    answer[strcspn(answer, "\r\n")] = '\0';
    return answer;
}

/* Returns false if the server goes away. */
static bool play(FILE *server)
{
    char line[4 * MAX_LINE];
    while (fgets(line, sizeof line, server)) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0] == LINE_GOODBYE)
            return true;
        if (line[0] == LINE_TEXT) {
            puts(line + 1);
            continue;
        }
        const char *answer = ask(line + 1, line[0] == LINE_SECRET);
        if (!answer)
            return true;
        if (dprintf(fileno(server), "%s\n", answer) < 0)
            return false;
    }
    return false;
}

int main(int argc, char **argv)
{
    long port = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (port < 1 || port > MAX_PORT) {
        fputs("usage: outpost PORT\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    int fd = connect_to((int)port);
    FILE *server = fd < 0 ? NULL : fdopen(fd, "r");
    if (!server) {
        perror("outpost: cannot reach the server");
        return 1;
    }
    if (play(server))
        return 0;
    fflush(stdout);
    fputs("outpost: the server has gone away\n", stderr);
    return 1;
}
