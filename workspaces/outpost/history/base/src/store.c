#include "store.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "world.h"

/* What the files hold, so that a save writes only those that changed. */
static World on_disk;

static const struct {
    const char *path;
    void *live, *saved;
    size_t size;
} tables[] = {
    {"calendar.dat", &world.calendar, &on_disk.calendar, sizeof world.calendar},
    {"nations.dat", world.nations, on_disk.nations, sizeof world.nations},
    {"sectors.dat", world.sectors, on_disk.sectors, sizeof world.sectors},
    {"ships.dat", world.ships, on_disk.ships, sizeof world.ships},
    {"market.bin", &world.market, &on_disk.market, sizeof world.market},
};

#define TABLE_COUNT (sizeof tables / sizeof tables[0])

static _Noreturn void give_up(const char *path)
{
    perror(path);
    exit(1);
}

bool store_read(const char *path, void *records, size_t size)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return false;
    }
    bool whole = fread(records, size, 1, file) == 1 && fgetc(file) == EOF;
    fclose(file);
    if (!whole)
        fprintf(stderr, "%s: expected %zu bytes\n", path, size);
    return whole;
}

bool store_load(void)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        if (!store_read(tables[i].path, tables[i].live, tables[i].size))
            return false;
    on_disk = world;
    return true;
}

void store_save(void)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        if (memcmp(tables[i].live, tables[i].saved, tables[i].size) == 0)
            continue;
        /* A table never changes size. Some file systems flush a file that was truncated. */
        FILE *file = fopen(tables[i].path, "r+b");
        if (!file)
            file = fopen(tables[i].path, "wb");
        if (!file || fwrite(tables[i].live, tables[i].size, 1, file) != 1 || fclose(file) != 0)
            give_up(tables[i].path);
    }
    on_disk = world;
}

void append_line(const char *path, const char *format, ...)
{
    FILE *file = fopen(path, "a");
    if (!file)
        give_up(path);
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
    if (fclose(file) != 0)
        give_up(path);
}

const char *mailbox_path(int nation)
{
    static char path[32];
    snprintf(path, sizeof path, "mail/%s.txt", world.nations[nation].name);
    return path;
}

const char *format_time(time_t when, const char *format)
{
    static char text[64];
    strftime(text, sizeof text, format, gmtime(&when));
    return text;
}
