/* outpost-init: fills an empty directory with a game in its twelfth turn. */
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "store.h"
#include "world.h"

enum { ALICE = 1, BOB, CAROL };

/* Each sector is the symbol of its kind, then the number of its owner. */
static const char *const island[MAP_HEIGHT] = {
    ".0 .0 -0 -0 ^0 -0 .0 .0",
    ".0 c1 f1 m1 -0 f2 c2 .0",
    ".0 h1 b1 f1 f2 b2 m2 .0",
    ".0 .0 w1 -0 -0 h2 .0 .0",
    ".0 -0 f3 c3 m3 -0 ^0 .0",
    ".0 .0 .0 h3 -0 .0 .0 .0",
};

static const Nation nations[NATION_COUNT] = {
    [ADMIN] = {.name = "admin"},
    [ALICE] = {"alice", .money = 20000, .stock = {320, 180, 90, 12}, .stance = {[BOB] = HOSTILE}},
    [BOB] = {"bob", .money = 9000, .stock = {260, 140, 30, 25}, .stance = {[ALICE] = HOSTILE}},
    [CAROL] = {"carol", .money = 450, .stock = {150, 15, 0, 4}, .stance = {[ALICE] = ALLIED}},
};

static const char *const passwords[NATION_COUNT] = {"slate-owl", "amber-fox", "cobalt-elk", "jade-heron"};

static void make_island(void)
{
    for (int y = 0; y < MAP_HEIGHT; y++) {
        for (int x = 0; x < MAP_WIDTH; x++) {
            Sector *sector = &world.sectors[y][x];
            while (sector_kinds[sector->kind].symbol != island[y][3 * x])
                sector->kind++;
            sector->owner = sector->founder = island[y][3 * x + 1] - '0';
            if (sector->owner == NOBODY)
                continue;
            sector->people = sector->kind == CAPITAL ? 400 : 100 + 10 * x + 5 * y;
            sector->troops = sector->kind == BARRACKS ? 60 : 20;
            sector->fort = sector->kind == CAPITAL ? 3 : 0;
        }
    }
    world.sectors[2][3].troops = 50;
}

static void make_world(void)
{
    for (int i = 0; i < NATION_COUNT; i++) {
        world.nations[i] = nations[i];
        world.nations[i].password_hash = hash_password(passwords[i]);
    }
    make_island();
    world.ships[0] = (Ship){FRIGATE, ALICE, 1, 2, 9};
    world.ships[1] = (Ship){TRADER, ALICE, 0, 3, 8};
    world.ships[2] = (Ship){CUTTER, BOB, 5, 3, 6};
    world.calendar = (Calendar){.last_update = time(NULL), .turn = 12, .ships_built = 3};
    world.market = (Market){{'M', 'R', 'K', 'T'}, 0, {10, 20, 30, 120}, {840, 410, 220, 35}};
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: outpost-init DIR\n", stderr);
        return 2;
    }
    /* The x keeps a game that is already there from being overwritten. */
    FILE *conf = chdir(argv[1]) == 0 ? fopen(CONFIG_FILE, "wx") : NULL;
    if (!conf || mkdir("mail", 0777) != 0) {
        perror(argv[1]);
        return 1;
    }
    fputs("# The options of this game. outpost-server --set NAME=VALUE overrides them.\n", conf);
    config_write(conf, "");
    if (fclose(conf) != 0) {
        perror(CONFIG_FILE);
        return 1;
    }
    make_world();
    store_save();
    append_line(NEWS_FILE, "Turn 7: carol turns allied toward alice.");
    append_line(NEWS_FILE, "Turn 11: bob turns hostile toward alice.");
    append_line(NEWS_FILE, "Turn 11: alice turns hostile toward bob.");
    append_line(mailbox_path(ALICE), "2019-03-14 09:26:53 from bob: The farm at 3,2 will be mine.");
    return 0;
}
