/* Commands that leave the world alone. */
#include "commands.h"
#include "config.h"

static bool draw_random(Session *s, uint32_t *number)
{
    FILE *source = fopen("/dev/urandom", "rb");
    bool drawn = source && fread(number, sizeof *number, 1, source) == 1;
    if (source)
        fclose(source);
    return drawn || refuse(s, "the server has no source of chance.");
}

bool cmd_time(Session *s)
{
    const char *format = config.clock == CLOCK_12H ? "%Y-%m-%d %I:%M:%S %p" : "%a %b %e %H:%M:%S %Y";
    say(s, "It is %s, in turn %d.", format_time(time(NULL), format), world.calendar.turn);
    return true;
}

bool cmd_roll(Session *s)
{
    uint32_t number;
    if (!draw_random(s, &number))
        return false;
    say(s, "You roll a %u.", 1 + number % (unsigned)config.die_sides);
    return true;
}

bool cmd_ticket(Session *s)
{
    uint32_t high, low;
    if (!draw_random(s, &high) || !draw_random(s, &low))
        return false;
    say(s, "Ticket %08x%08x is yours, for the draw of turn %d.", high, low, world.calendar.turn + 1);
    return true;
}

bool cmd_options(Session *s)
{
    config_write(s->out, (char[]){LINE_TEXT, '\0'});
    return true;
}

bool cmd_quit(Session *s)
{
    say(s, "Goodbye.");
    s->stage = FINISHED;
    return true;
}
