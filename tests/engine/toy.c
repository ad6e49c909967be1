/* Small subjects for the tests. The first argument picks one. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

static char line[65536];

static void go_raw(void) {
    struct termios modes;
    tcgetattr(0, &modes);
    modes.c_lflag &= ~(ICANON | ECHO);
    tcsetattr(0, TCSANOW, &modes);
}

/* A line editor that draws the whole line again after every key. */
static int editor(void) {
    size_t length = 0;
    go_raw();
    for (char key = 0; key != 4;) {
        if (key == '\n') {
            dprintf(1, "\ngot %.*s\n", (int)length, line);
            length = 0;
        } else if (key)
            line[length++] = key;
        dprintf(1, "\r\033[0K> %.*s\r\033[%zuC", (int)length, line, length + 2);
        if (read(0, &key, 1) != 1)
            break;
    }
    return system("stty icanon echo");
}

/* Asks where the cursor is, and prints the answer. */
static int cursor(void) {
    int row, column;
    go_raw();
    dprintf(1, "abc\033[6n");
    if (scanf("\033[%d;%dR", &row, &column) != 2)
        return 1;
    dprintf(1, " ends in column %d\n", column);
    return system("stty icanon echo");
}

/* Prints the names of the extended attributes of the folder and of a file, and then gives each one if asked to. */
static int tag(const char *path) {
    for (const char **each = (const char *[]){".", "note", NULL}; *each; each++) {
        printf("%s has %zd bytes of names\n", *each, listxattr(*each, line, sizeof line));
        if (!strcmp(path, *each) && setxattr(path, "user.tag", "red", 3, 0))
            return puts("no extended attributes here") < 0;
    }
    return 0;
}

/* Changes the first byte of a file through a mapping that it has read first, which moves none of its times. */
static int poke(const char *path) {
    volatile char *bytes = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR | O_NOATIME), 0);
    bytes[0] = bytes[0] + 1;
    return 0;
}

/* Prints its prompt, and then a word if nothing is typed within a moment. */
static int late(const char *word) {
    struct pollfd input = {0, POLLIN, 0};
    dprintf(1, "> ");
    return poll(&input, 1, 150) == 0 && dprintf(1, "%s\n", word) < 0;
}

/* A REPL that never blocks on its terminal. */
static int poller(void) {
    fcntl(0, F_SETFL, O_NONBLOCK);
    for (dprintf(1, "> ");; usleep(2000)) {
        ssize_t length = read(0, line, sizeof line);
        if (length == 0)
            return 0;
        if (length > 0)
            dprintf(1, "got %.*s> ", (int)length, line);
    }
}

/* A port on loopback, or else the path of a socket. */
static int open_socket(const char *where, int (*attach)(int, const struct sockaddr *, socklen_t)) {
    struct sockaddr_in port = {AF_INET, htons(atoi(where)), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un path = {AF_UNIX, ""};
    strncpy(path.sun_path, where, sizeof path.sun_path - 1);
    int is_port = atoi(where) > 0, made = socket(is_port ? AF_INET : AF_UNIX, SOCK_STREAM, 0);
    if (is_port ? attach(made, (void *)&port, sizeof port) : attach(made, (void *)&path, sizeof path))
        exit(3);
    return made;
}

static void save_and_exit(int signal) {
    (void)signal;
    _exit(write(open("saved", O_WRONLY | O_CREAT, 0644), "saved at the stop\n", 18) < 0);
}

/* Runs each line as shell, with $PPID as the server, and then sends a prompt. */
static int server(const char *where, int is_daemon) {
    signal(SIGTERM, save_and_exit);
    if (is_daemon && daemon(1, 0))
        return 1;
    int listener = open_socket(where, (void *)bind);
    listen(listener, 8);
    printf("listening\n");
    for (signal(SIGPIPE, SIG_IGN);;) {
        int client = accept(listener, NULL, NULL);
        FILE *lines = fdopen(client, "r");
        fflush(stdout);
        dup2(client, 1);
        while (dprintf(client, "> ") > 0 && fgets(line, sizeof line, lines) && system(line) != -1) {}
        fclose(lines);
        dup2(2, 1);
    }
}

/* Waits for its terminal and its server at once, so nobody can tell which it is waiting for. */
static int client(const char *where) {
    struct pollfd ends[] = {{0, POLLIN, 0}, {open_socket(where, (void *)connect), POLLIN, 0}};
    while (poll(ends, 2, -1) > 0) {
        int from = ends[1].revents ? 1 : 0;
        ssize_t length = read(ends[from].fd, line, sizeof line);
        if (length <= 0 || write(from ? 1 : ends[1].fd, line, length) < 0)
            return from && dprintf(1, "the server is gone\n");
    }
    return 1;
}

int main(int count, char **words) {
    const char *which = words[1], *argument = count > 2 ? words[2] : "";
    return !strcmp(which, "editor")   ? editor()
           : !strcmp(which, "cursor") ? cursor()
           : !strcmp(which, "poke")   ? poke(argument)
           : !strcmp(which, "tag")    ? tag(argument)
           : !strcmp(which, "late")   ? late(argument)
           : !strcmp(which, "poller") ? poller()
           : !strcmp(which, "client") ? client(argument)
                                      : server(argument, !strcmp(which, "daemon"));
}
