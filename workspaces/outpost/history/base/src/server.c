/* outpost-server: one thread, one poll loop, loopback only. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "config.h"
#include "session.h"

#define MAX_CLIENTS 16

typedef struct {
    Session session;
    char line[MAX_LINE + 2]; /* one byte over the limit shows that a line is too long */
    size_t length;
} Client;

enum { STOP_SLOT = MAX_CLIENTS, LISTEN_SLOT, SLOT_COUNT };

static Client clients[MAX_CLIENTS];
static struct pollfd slots[SLOT_COUNT];
static int stop_pipe[2];

/* A byte in a pipe wakes poll even if the signal came just before the call. */
static void request_stop(int signal_number)
{
    int saved_errno = errno;
    ssize_t written = write(stop_pipe[1], &signal_number, 1);
    (void)written;
    errno = saved_errno;
}

static bool catch_signals(void)
{
    struct sigaction stop = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
    signal(SIGPIPE, SIG_IGN);
    return pipe(stop_pipe) == 0 && sigaction(SIGTERM, &stop, NULL) == 0 &&
           sigaction(SIGINT, &stop, NULL) == 0;
}

static int listen_on(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, MAX_CLIENTS) != 0)
        return -1;
    return fd;
}

static void accept_client(void)
{
    int fd = accept(slots[LISTEN_SLOT].fd, NULL, NULL);
    if (fd < 0)
        return;
    int slot = 0;
    while (slot < MAX_CLIENTS && slots[slot].fd >= 0)
        slot++;
    FILE *out = slot < MAX_CLIENTS ? fdopen(fd, "w") : NULL;
    if (!out) {
        close(fd);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    slots[slot].fd = fd;
    clients[slot].length = 0;
    session_start(&clients[slot].session, out);
}

static void serve_client(int slot)
{
    Client *client = &clients[slot];
    char bytes[512];
    ssize_t count = read(slots[slot].fd, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count && client->session.stage != FINISHED; i++) {
        if (bytes[i] == '\n') {
            client->line[client->length] = '\0';
            client->length = 0;
            session_input(&client->session, client->line);
        } else if (client->length <= MAX_LINE) {
            client->line[client->length++] = bytes[i];
        }
    }
    if (count <= 0 || client->session.stage == FINISHED) {
        fclose(client->session.out);
        slots[slot].fd = -1;
    }
}

static bool serve(int listener)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        slots[slot] = (struct pollfd){.fd = -1, .events = POLLIN};
    slots[STOP_SLOT].fd = stop_pipe[0];
    slots[LISTEN_SLOT].fd = listener;
    for (;;) {
        if (poll(slots, SLOT_COUNT, -1) < 0) {
            if (errno == EINTR)
                continue;
            return false;
        }
        if (slots[STOP_SLOT].revents)
            return true;
        for (int slot = 0; slot < MAX_CLIENTS; slot++)
            if (slots[slot].revents)
                serve_client(slot);
        if (slots[LISTEN_SLOT].revents)
            accept_client();
    }
}

static int usage(void)
{
    fputs("usage: outpost-server --port N --data DIR [--set NAME=VALUE]...\n", stderr);
    return 2;
}

static int fail(const char *what)
{
    perror(what);
    return 1;
}

int main(int argc, char **argv)
{
    if (!catch_signals())
        return fail("signals");
    setvbuf(stdout, NULL, _IOLBF, 0);

    int port = 0;
    const char *data = NULL;
    for (int i = 1; i < argc; i += 2) {
        if (i + 1 == argc)
            return usage();
        if (strcmp(argv[i], "--data") == 0)
            data = argv[i + 1];
        else if (strcmp(argv[i], "--port") == 0)
            parse_number(argv[i + 1], 1, MAX_PORT, &port);
        else if (strcmp(argv[i], "--set") != 0)
            return usage();
    }
    if (!data || port == 0)
        return usage();
    if (chdir(data) != 0)
        return fail(data);
    if (!config_load() || !store_load())
        return 1;
    for (int i = 1; i < argc; i += 2)
        if (strcmp(argv[i], "--set") == 0 && !config_set(argv[i + 1]))
            return 2;

    int listener = listen_on(port);
    if (listener < 0)
        return fail("listen");
    printf("listening on 127.0.0.1:%d, turn %d\n", port, world.calendar.turn);
    if (!serve(listener))
        return fail("poll");
    puts("stopped");
    return 0;
}
