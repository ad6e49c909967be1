/* Buying and selling goods. */
#include <string.h>

#include "args.h"
#include "commands.h"
#include "config.h"

#define WINTER_MARKUP 50
#define TARIFF 20

static int asking_price(int good)
{
    int price = world.market.price[good];
    if (config.season == WINTER)
        price += price * WINTER_MARKUP / 100;
    if (config.tariffs)
        price += price * TARIFF / 100;
    return price;
}

static int bidding_price(int good)
{
    return world.market.price[good] * 3 / 4;
}

static const char *describe_stock(int amount)
{
    if (amount > 200)
        return "plentiful";
    if (amount > 50)
        return "adequate";
    if (amount > 0)
        return "low";
    return "empty";
}

/* The amount is negative for a sale. Large trades move the price. */
static void trade(Session *s, int good, int amount)
{
    Market *market = &world.market;
    s->nation->stock[good] += amount;
    market->volume[good] += amount < 0 ? -amount : amount;
    market->price[good] += amount / 50;
    if (market->price[good] < 2)
        market->price[good] = 2;
    market->last_trade = (uint32_t)time(NULL);
    say(s, "Your %s stores are %s.", good_names[good], describe_stock(s->nation->stock[good]));
}

bool cmd_market(Session *s)
{
    say(s, "good    buy  sell  traded");
    for (int good = 0; good < GOOD_COUNT; good++)
        say(s, "%-5s %5d %5d %7d", good_names[good], asking_price(good), bidding_price(good),
            world.market.volume[good]);
    return true;
}

bool cmd_buy(Session *s)
{
    int good, amount;
    if (!arg_good(s, 0, &good) || !arg_amount(s, 1, &amount))
        return false;
    int cost = amount * asking_price(good);
    if (!pay(s, cost))
        return false;
    say(s, "Bought %d %s for $%d.", amount, good_names[good], cost);
    trade(s, good, amount);
    return true;
}

bool cmd_sell(Session *s)
{
    int good;
    if (!arg_good(s, 0, &good))
        return false;
    int held = s->nation->stock[good];
    int amount = held;
    if (strcmp(s->args[1], "all") != 0 && !arg_amount(s, 1, &amount))
        return false;
    if (held == 0 || amount > held)
        return refuse(s, "you have %d %s.", held, good_names[good]);
    int proceeds = amount * bidding_price(good);
    s->nation->money += proceeds;
    say(s, "Sold %d %s for $%d.", amount, good_names[good], proceeds);
    trade(s, good, -amount);
    return true;
}
