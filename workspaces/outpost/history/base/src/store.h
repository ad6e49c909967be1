/* The files of a game. Every path is relative to the data directory. */
#ifndef STORE_H
#define STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#define NEWS_FILE "news.txt"
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

bool store_read(const char *path, void *records, size_t size);
bool store_load(void);
void store_save(void);
void append_line(const char *path, const char *format, ...) PRINTF_LIKE(2, 3);
const char *mailbox_path(int nation);
const char *format_time(time_t when, const char *format);

#endif
