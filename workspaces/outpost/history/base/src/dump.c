/* outpost-dump: prints one .dat file as text. */
#include <stdio.h>
#include <string.h>

#include "store.h"
#include "world.h"

static void dump_calendar(void)
{
    printf("turn %d\nships built %d\n", world.calendar.turn, world.calendar.ships_built);
    printf("last update %s\n", format_time(world.calendar.last_update, "%Y-%m-%d %H:%M:%S"));
}

static void dump_nations(void)
{
    for (int i = 0; i < NATION_COUNT; i++) {
        const Nation *nation = &world.nations[i];
        printf("nation %d %.16s hash=%08x\n", i, nation->name, nation->password_hash);
        printf("  money=%d debt=%d rate=%d refinanced=%d\n ", nation->money, nation->debt,
               nation->loan_rate, nation->refinanced);
        for (int good = 0; good < GOOD_COUNT; good++)
            printf(" %s=%d", good_names[good], nation->stock[good]);
        printf("\n  stances");
        for (int other = 0; other < NATION_COUNT; other++)
            printf(" %s", stance_names[nation->stance[other]]);
        putchar('\n');
    }
}

static void dump_sectors(void)
{
    for (int y = 0; y < MAP_HEIGHT; y++) {
        for (int x = 0; x < MAP_WIDTH; x++) {
            const Sector *sector = &world.sectors[y][x];
            printf("%d,%d %s owner=%d founder=%d people=%d troops=%d fort=%d\n", x, y,
                   sector_kinds[sector->kind].name, sector->owner, sector->founder, sector->people,
                   sector->troops, sector->fort);
        }
    }
}

static void dump_ships(void)
{
    for (int i = 0; i < SHIP_SLOTS; i++) {
        const Ship *ship = &world.ships[i];
        if (memcmp(ship, &(Ship){0}, sizeof *ship) != 0)
            printf("#%d %s owner=%d at=%d,%d fuel=%d\n", i + 1, ship_kinds[ship->kind].name,
                   ship->owner, ship->x, ship->y, ship->fuel);
    }
}

static const struct {
    const char *name;
    void *records;
    size_t size;
    void (*print)(void);
} formats[] = {
    {"calendar.dat", &world.calendar, sizeof world.calendar, dump_calendar},
    {"nations.dat", world.nations, sizeof world.nations, dump_nations},
    {"sectors.dat", world.sectors, sizeof world.sectors, dump_sectors},
    {"ships.dat", world.ships, sizeof world.ships, dump_ships},
};

int main(int argc, char **argv)
{
    const char *path = argc == 2 ? argv[1] : "";
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
        if (strcmp(formats[i].name, slash ? slash + 1 : path) != 0)
            continue;
        if (!store_read(path, formats[i].records, formats[i].size))
            return 1;
        formats[i].print();
        return 0;
    }
    fputs("usage: outpost-dump [DIR/]calendar.dat|nations.dat|sectors.dat|ships.dat\n", stderr);
    return 2;
}
