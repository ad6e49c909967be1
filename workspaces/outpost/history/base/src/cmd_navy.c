/* Ships. They are numbered from 1, and a number is never used again. */
#include <string.h>

#include "args.h"
#include "commands.h"
#include "config.h"

bool cmd_build(Session *s)
{
    Place place;
    if (!arg_own_place(s, 0, &place))
        return false;
    if (sector_at(place)->kind != HARBOR)
        return refuse(s, "%d,%d is not a harbor.", place.x, place.y);
    int index = 0;
    while (index < SHIP_KIND_COUNT && strcmp(ship_kinds[index].name, s->args[1]) != 0)
        index++;
    if (index == SHIP_KIND_COUNT)
        return refuse(s, "choose cutter, trader or frigate.");
    const ShipKind *kind = &ship_kinds[index];
    if (count_ships(s->player) >= config.max_ships || world.calendar.ships_built == SHIP_SLOTS)
        return refuse(s, "there is no berth for another ship.");
    if (s->nation->stock[IRON] < kind->iron)
        return refuse(s, "a %s needs %d iron.", kind->name, kind->iron);
    if (!pay(s, kind->cost))
        return false;
    s->nation->stock[IRON] -= kind->iron;
    world.ships[world.calendar.ships_built++] = (Ship){index, s->player, place.x, place.y, kind->tank};
    say(s, "Ship #%d, a %s, built for $%d.", world.calendar.ships_built, kind->name, kind->cost);
    return true;
}

bool cmd_fleet(Session *s)
{
    say(s, "ship  kind     sector  fuel");
    for (int i = 0; i < world.calendar.ships_built; i++) {
        const Ship *ship = &world.ships[i];
        if (ship->owner == s->player)
            say(s, "#%-4d %-8s %d,%d    %5d", i + 1, ship_kinds[ship->kind].name, ship->x, ship->y,
                ship->fuel);
    }
    return true;
}

bool cmd_sail(Session *s)
{
    int number;
    Place to;
    if (!arg_own_ship(s, 0, &number) || !arg_place(s, 1, &to))
        return false;
    Ship *ship = &world.ships[number - 1];
    const Sector *target = sector_at(to);
    if (target->kind != SEA && target->kind != HARBOR)
        return refuse(s, "%d,%d is dry land.", to.x, to.y);
    if (target->kind == HARBOR && target->owner != s->player &&
        world.nations[target->owner].stance[s->player] != ALLIED)
        return refuse(s, "%s keeps that harbor closed to you.", owner_name(target->owner));
    int fuel = 2 * steps_between((Place){ship->x, ship->y}, to);
    if (fuel == 0)
        return refuse(s, "ship #%d is there already.", number);
    if (fuel > ship->fuel)
        return refuse(s, "that takes %d fuel, and ship #%d has %d.", fuel, number, ship->fuel);
    ship->x = to.x;
    ship->y = to.y;
    ship->fuel = target->kind == HARBOR ? ship_kinds[ship->kind].tank : ship->fuel - fuel;
    say(s, "Ship #%d reaches %d,%d and has %d fuel.", number, to.x, to.y, ship->fuel);
    return true;
}

bool cmd_scrap(Session *s)
{
    int number;
    if (!arg_own_ship(s, 0, &number))
        return false;
    Ship *ship = &world.ships[number - 1];
    if (strcmp(s->args[1], "yes") != 0) {
        say(s, "Ship #%d stays afloat.", number);
        return true;
    }
    if (world.sectors[ship->y][ship->x].kind != HARBOR)
        return refuse(s, "ship #%d is not in a harbor.", number);
    int iron = ship_kinds[ship->kind].iron / 2;
    s->nation->stock[IRON] += iron;
    ship->owner = NOBODY;
    say(s, "Ship #%d is broken up for %d iron.", number, iron);
    return true;
}
