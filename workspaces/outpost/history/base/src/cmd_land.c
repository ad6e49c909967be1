/* Settling and working the land. */
#include <string.h>

#include "args.h"
#include "commands.h"

#define EXPLORE_COST 150
#define SETTLERS 20

bool cmd_explore(Session *s)
{
    Place place;
    if (!arg_place(s, 0, &place))
        return false;
    Sector *sector = sector_at(place);
    if (sector->kind == SEA)
        return refuse(s, "nobody can settle the sea.");
    if (sector->owner != NOBODY)
        return refuse(s, "%s already holds %d,%d.", owner_name(sector->owner), place.x, place.y);
    if (!borders_nation(place, s->player))
        return refuse(s, "%d,%d does not border your land.", place.x, place.y);
    int cost = sector->kind == MOUNTAIN ? 2 * EXPLORE_COST : EXPLORE_COST;
    if (!pay(s, cost))
        return false;
    sector->owner = s->player;
    sector->founder = s->player;
    sector->troops = 0;
    sector->fort = 0;
    sector->people = SETTLERS;
    say(s, "%d settlers claim %d,%d for $%d.", SETTLERS, place.x, place.y, cost);
    return true;
}

bool cmd_designate(Session *s)
{
    Place place;
    if (!arg_own_place(s, 0, &place))
        return false;
    int kind = 0;
    while (kind < SECTOR_KIND_COUNT && strcmp(sector_kinds[kind].name, s->args[1]) != 0)
        kind++;
    if (kind == SECTOR_KIND_COUNT || sector_kinds[kind].cost == 0)
        return refuse(s, "choose farm, mine, well, harbor or barracks.");
    Sector *sector = sector_at(place);
    if (sector->kind != WILDS && sector_kinds[sector->kind].cost == 0)
        return refuse(s, "a %s stays what it is.", sector_kinds[sector->kind].name);
    if (sector->kind == kind)
        return refuse(s, "%d,%d is a %s already.", place.x, place.y, sector_kinds[kind].name);
    if (!pay(s, sector_kinds[kind].cost))
        return false;
    sector->kind = kind;
    say(s, "%d,%d becomes a %s for $%d.", place.x, place.y, sector_kinds[kind].name,
        sector_kinds[kind].cost);
    return true;
}

bool cmd_move(Session *s)
{
    Place from, to;
    int people;
    if (!arg_own_place(s, 0, &from) || !arg_own_place(s, 1, &to) || !arg_amount(s, 2, &people))
        return false;
    int steps = steps_between(from, to);
    if (steps == 0)
        return refuse(s, "they are there already.");
    if (people >= sector_at(from)->people)
        return refuse(s, "someone must stay behind, and %d live there.", sector_at(from)->people);
    if (!pay(s, people * steps))
        return false;
    sector_at(from)->people -= people;
    sector_at(to)->people += people;
    say(s, "Moved %d to %d,%d for $%d.", people, to.x, to.y, people * steps);
    return true;
}
