/* Troops, walls and war. */
#include <string.h>

#include "args.h"
#include "commands.h"
#include "config.h"

#define MAX_FORT 3
#define FORT_COST 200

/* How much each defender counts, in percent, before walls. */
static const int defence_by_difficulty[] = {[EASY] = 75, [NORMAL] = 100, [HARD] = 150};

bool cmd_enlist(Session *s)
{
    Place place;
    int recruits;
    if (!arg_own_place(s, 0, &place) || !arg_amount(s, 1, &recruits))
        return false;
    Sector *sector = sector_at(place);
    if (recruits > sector->people / 2)
        return refuse(s, "at most %d can be spared there.", sector->people / 2);
    int cost = recruits * (sector->kind == BARRACKS ? 3 : 5);
    if (!pay(s, cost))
        return false;
    sector->people -= recruits;
    sector->troops += recruits;
    say(s, "Enlisted %d for $%d. The garrison is %d strong.", recruits, cost, sector->troops);
    return true;
}

bool cmd_fortify(Session *s)
{
    Place place;
    if (!arg_own_place(s, 0, &place))
        return false;
    Sector *sector = sector_at(place);
    if (sector->fort == MAX_FORT)
        return refuse(s, "the walls of %d,%d can go no higher.", place.x, place.y);
    int cost = FORT_COST * (sector->fort + 1);
    if (!pay(s, cost))
        return false;
    sector->fort++;
    say(s, "The walls of %d,%d rise to level %d for $%d.", place.x, place.y, sector->fort, cost);
    return true;
}

bool cmd_attack(Session *s)
{
    Place from, to;
    int force;
    if (!arg_own_place(s, 0, &from) || !arg_place(s, 1, &to) || !arg_amount(s, 2, &force))
        return false;
    Sector *base = sector_at(from), *target = sector_at(to);
    if (config.truce)
        return refuse(s, "a truce is in force.");
    if (target->owner == NOBODY || target->owner == s->player)
        return refuse(s, "there is no enemy in %d,%d.", to.x, to.y);
    if (s->nation->stance[target->owner] != HOSTILE)
        return refuse(s, "you are not at war with %s.", owner_name(target->owner));
    if (steps_between(from, to) > 1)
        return refuse(s, "%d,%d is out of reach.", to.x, to.y);
    if (force > base->troops)
        return refuse(s, "you have %d troops there.", base->troops);

    int defence = target->troops * (defence_by_difficulty[config.difficulty] + 50 * target->fort) / 100;
    base->troops -= force;
    if (force <= defence) {
        target->troops -= target->troops * force / (2 * defence);
        say(s, "The attack fails. You lose %d, and %d defenders remain.", force, target->troops);
        return true;
    }
    append_line(NEWS_FILE, "Turn %d: %s takes %d,%d from %s.", world.calendar.turn, s->nation->name,
                to.x, to.y, owner_name(target->owner));
    target->owner = s->player;
    target->troops = force - defence;
    target->fort = 0;
    say(s, "You take %d,%d and lose %d.", to.x, to.y, defence);
    return true;
}

bool cmd_declare(Session *s)
{
    int other, stance = 0;
    if (!arg_nation(s, 0, &other))
        return false;
    if (other == s->player || other == ADMIN)
        return refuse(s, "name another player.");
    while (stance < STANCE_COUNT && strcmp(stance_names[stance], s->args[1]) != 0)
        stance++;
    if (stance == STANCE_COUNT)
        return refuse(s, "choose neutral, allied or hostile.");
    if (s->nation->stance[other] == stance)
        return refuse(s, "that is your stance already.");
    s->nation->stance[other] = stance;
    append_line(NEWS_FILE, "Turn %d: %s turns %s toward %s.", world.calendar.turn, s->nation->name,
                stance_names[stance], owner_name(other));
    say(s, "You are now %s toward %s.", stance_names[stance], owner_name(other));
    return true;
}
