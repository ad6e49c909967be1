/* Running the game. */
#include "args.h"
#include "commands.h"
#include "config.h"

#define MAX_PEOPLE 999

static const int harvest_percent[] = {[SPRING] = 75, [SUMMER] = 100, [AUTUMN] = 150, [WINTER] = 25};

bool cmd_update(Session *s)
{
    for (int y = 0; y < MAP_HEIGHT; y++) {
        for (int x = 0; x < MAP_WIDTH; x++) {
            Sector *sector = &world.sectors[y][x];
            if (sector->owner == NOBODY)
                continue;
            Nation *nation = &world.nations[sector->owner];
            const SectorKind *kind = &sector_kinds[sector->kind];
            int percent = kind->product == FOOD ? harvest_percent[config.season] : 100;
            nation->stock[kind->product] += kind->yield * percent / 100;
            nation->money += sector->people * config.tax / 10;
            if (sector->people < MAX_PEOPLE)
                sector->people += sector->people / 10;
        }
    }
    world.calendar.turn++;
    world.calendar.last_update = time(NULL);
    say(s, "Turn %d begins at %s.", world.calendar.turn,
        format_time(world.calendar.last_update, "%Y-%m-%dT%H:%M:%SZ"));
    return true;
}

bool cmd_grant(Session *s)
{
    int nation, amount;
    if (!arg_nation(s, 0, &nation) || !arg_amount(s, 1, &amount))
        return false;
    world.nations[nation].money += amount;
    say(s, "Granted $%d to %s.", amount, world.nations[nation].name);
    return true;
}
