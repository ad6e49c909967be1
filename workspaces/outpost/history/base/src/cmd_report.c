/* Reports on the nations and the island. */
#include "args.h"
#include "commands.h"
#include "config.h"

static bool can_see(const Session *s, Place place)
{
    return !config.fog || s->player == ADMIN || borders_nation(place, s->player);
}

bool cmd_status(Session *s)
{
    say(s, "Nation %s, turn %d", s->nation->name, world.calendar.turn);
    say(s, "  money $%d", s->nation->money);
    if (s->nation->debt > 0)
        say(s, "  debt  $%d at %d%%", s->nation->debt, s->nation->loan_rate);
    for (int good = 0; good < GOOD_COUNT; good++)
        say(s, "  %-5s %d", good_names[good], s->nation->stock[good]);
    return true;
}

bool cmd_nations(Session *s)
{
    say(s, "nation   sectors  ships  your stance");
    for (int i = 1; i < NATION_COUNT; i++)
        say(s, "%-8s %7d %6d  %s", world.nations[i].name, count_sectors(i), count_ships(i),
            i == s->player ? "-" : stance_names[s->nation->stance[i]]);
    return true;
}

bool cmd_map(Session *s)
{
    say(s, "   0  1  2  3  4  5  6  7");
    for (int y = 0; y < MAP_HEIGHT; y++) {
        char row[3 * MAP_WIDTH + 1] = "";
        for (int x = 0; x < MAP_WIDTH; x++) {
            const Sector *sector = &world.sectors[y][x];
            bool seen = can_see(s, (Place){x, y});
            row[3 * x] = ' ';
            row[3 * x + 1] = seen ? sector_kinds[sector->kind].symbol : '#';
            row[3 * x + 2] = seen && sector->owner != NOBODY ? '0' + sector->owner : ' ';
        }
        say(s, "%d %s|", y, row);
    }
    return true;
}

bool cmd_census(Session *s)
{
    say(s, "sector  kind      people  troops  fort");
    for (int y = 0; y < MAP_HEIGHT; y++) {
        for (int x = 0; x < MAP_WIDTH; x++) {
            const Sector *sector = &world.sectors[y][x];
            if (sector->owner == s->player && sector->kind != SEA)
                say(s, "%d,%d     %-9s %6d %7d %5d", x, y, sector_kinds[sector->kind].name,
                    sector->people, sector->troops, sector->fort);
        }
    }
    return true;
}

bool cmd_sector(Session *s)
{
    Place place;
    if (!arg_place(s, 0, &place))
        return false;
    if (!can_see(s, place))
        return refuse(s, "fog hides %d,%d.", place.x, place.y);
    const Sector *sector = sector_at(place);
    say(s, "%d,%d: %s, held by %s.", place.x, place.y, sector_kinds[sector->kind].name,
        owner_name(sector->owner));
    if (sector->owner == s->player)
        say(s, "%d people, %d troops, fort level %d.", sector->people, sector->troops, sector->fort);
    return true;
}

static int count_sea_crossed(Place at, Place to)
{
    int crossed = 0;
    while (at.x != to.x || at.y != to.y) {
        if (at.x != to.x)
            at.x += at.x < to.x ? 1 : -1;
        if (at.y != to.y)
            at.y += at.y < to.y ? 1 : -1;
        if (sector_at(at)->kind == SEA)
            crossed++;
    }
    return crossed;
}

bool cmd_distance(Session *s)
{
    Place from, to;
    if (!arg_place(s, 0, &from) || !arg_place(s, 1, &to))
        return false;
    say(s, "Distance from %d,%d to %d,%d: %d.", from.x, from.y, to.x, to.y, steps_between(from, to));
    say(s, "Sea sectors on the straight course: %d.", count_sea_crossed(from, to));
    return true;
}
