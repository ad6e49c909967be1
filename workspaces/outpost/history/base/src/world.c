#include "world.h"

#include <stdlib.h>
#include <string.h>

#include "config.h"

World world;

const SectorKind sector_kinds[SECTOR_KIND_COUNT] = {
    [SEA] = {"sea", '.', 0, FOOD, 0},
    [WILDS] = {"wilds", '-', 0, FOOD, 0},
    [MOUNTAIN] = {"mountain", '^', 0, GOLD, 1},
    [CAPITAL] = {"capital", 'c', 0, GOLD, 2},
    [FARM] = {"farm", 'f', 100, FOOD, 30},
    [MINE] = {"mine", 'm', 250, IRON, 20},
    [WELL] = {"well", 'w', 300, OIL, 10},
    [HARBOR] = {"harbor", 'h', 400, FOOD, 5},
    [BARRACKS] = {"barracks", 'b', 350, FOOD, 0},
};

const ShipKind ship_kinds[SHIP_KIND_COUNT] = {
    [CUTTER] = {"cutter", 200, 10, 6},
    [TRADER] = {"trader", 400, 20, 12},
    [FRIGATE] = {"frigate", 600, 40, 9},
};

const char *const good_names[GOOD_COUNT] = {"food", "iron", "oil", "gold"};
const char *const stance_names[STANCE_COUNT] = {"neutral", "allied", "hostile"};

Sector *sector_at(Place place)
{
    return &world.sectors[place.y][place.x];
}

/* A diagonal step counts as one. With the wrap option the east edge joins the west. */
int steps_between(Place from, Place to)
{
    int across = abs(from.x - to.x);
    int down = abs(from.y - to.y);
    if (config.wrap && across > MAP_WIDTH / 2)
        across = MAP_WIDTH - across;
    return across > down ? across : down;
}

bool borders_nation(Place place, int nation)
{
    for (int y = 0; y < MAP_HEIGHT; y++)
        for (int x = 0; x < MAP_WIDTH; x++)
            if (world.sectors[y][x].owner == nation && steps_between(place, (Place){x, y}) <= 1)
                return true;
    return false;
}

int count_sectors(int nation)
{
    int count = 0;
    for (int y = 0; y < MAP_HEIGHT; y++)
        for (int x = 0; x < MAP_WIDTH; x++)
            count += world.sectors[y][x].owner == nation;
    return count;
}

int count_ships(int nation)
{
    int count = 0;
    for (int i = 0; i < world.calendar.ships_built; i++)
        count += world.ships[i].owner == nation;
    return count;
}

int find_nation(const char *name)
{
    for (int i = 0; i < NATION_COUNT; i++)
        if (strcmp(world.nations[i].name, name) == 0)
            return i;
    return -1;
}

const char *owner_name(int nation)
{
    return nation == NOBODY ? "nobody" : world.nations[nation].name;
}

/* Enough to keep passwords out of a dump. It is no defence against guessing. */
uint32_t hash_password(const char *password)
{
    uint32_t hash = 7;
    while (*password)
        hash = hash * 131 + (unsigned char)*password++;
    return hash;
}
