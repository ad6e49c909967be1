/* A 32-bit program with a prompt, which needs no library. It answers each line with the file that the line names. */

static int call(int number, long first, long second, long third) {
    int result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(number), "b"(first), "c"(second), "d"(third) : "memory");
    return result;
}

enum { EXIT = 1, READ = 3, WRITE = 4, OPEN = 5, NANOSLEEP = 162 };

void _start(void) {
    static char text[4096];
    static const int moment[2] = {0, 20000000};
    for (;;) {
        call(WRITE, 1, (long)"> ", 2);
        int length = call(READ, 0, (long)text, sizeof text);
        if (length <= 0) call(EXIT, 0, 0, 0);
        text[length - 1] = 0;
        length = call(READ, call(OPEN, (long)text, 0, 0), (long)text, sizeof text);
        /* What looks like a prompt here is none. */
        call(WRITE, 1, (long)"> ", 2);
        call(NANOSLEEP, (long)moment, 0, 0);
        call(WRITE, 1, (long)text, length);
    }
}
