#include "args.h"

#include <string.h>

#include "config.h"

bool arg_amount(Session *s, int index, int *amount)
{
    if (!parse_number(s->args[index], 1, MAX_AMOUNT, amount))
        return refuse(s, "\"%s\" is not a number from 1 to %d.", s->args[index], MAX_AMOUNT);
    return true;
}

bool arg_place(Session *s, int index, Place *place)
{
    char extra;
    if (sscanf(s->args[index], "%4d,%4d%c", &place->x, &place->y, &extra) != 2)
        return refuse(s, "\"%s\" is not a sector; write it like 2,1.", s->args[index]);
    if (place->x < 0 || place->x >= MAP_WIDTH || place->y < 0 || place->y >= MAP_HEIGHT)
        return refuse(s, "%d,%d is off the map.", place->x, place->y);
    return true;
}

bool arg_own_place(Session *s, int index, Place *place)
{
    if (!arg_place(s, index, place))
        return false;
    if (sector_at(*place)->owner != s->player)
        return refuse(s, "you do not hold %d,%d.", place->x, place->y);
    return true;
}

bool arg_good(Session *s, int index, int *good)
{
    for (*good = 0; *good < GOOD_COUNT; ++*good)
        if (strcmp(good_names[*good], s->args[index]) == 0)
            return true;
    return refuse(s, "nobody trades in \"%s\".", s->args[index]);
}

bool arg_nation(Session *s, int index, int *nation)
{
    *nation = find_nation(s->args[index]);
    if (*nation < 0)
        return refuse(s, "there is no nation \"%s\".", s->args[index]);
    return true;
}

bool arg_own_ship(Session *s, int index, int *number)
{
    if (!parse_number(s->args[index], 1, world.calendar.ships_built, number) ||
        world.ships[*number - 1].owner != s->player)
        return refuse(s, "you have no ship \"%s\".", s->args[index]);
    return true;
}

bool pay(Session *s, int cost)
{
    if (cost > s->nation->money)
        return refuse(s, "that costs $%d, and you have $%d.", cost, s->nation->money);
    s->nation->money -= cost;
    return true;
}
