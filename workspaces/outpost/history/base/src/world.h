/* The state of a game, and the tables that give it meaning. */
#ifndef WORLD_H
#define WORLD_H

#include <stdbool.h>
#include <stdint.h>

#define MAP_WIDTH 8
#define MAP_HEIGHT 6
#define NATION_COUNT 4
#define SHIP_SLOTS 32

/* Nation 0 is the admin, who holds whatever no player does. */
#define ADMIN 0
#define NOBODY 0

enum { SEA, WILDS, MOUNTAIN, CAPITAL, FARM, MINE, WELL, HARBOR, BARRACKS, SECTOR_KIND_COUNT };
enum { FOOD, IRON, OIL, GOLD, GOOD_COUNT };
enum { CUTTER, TRADER, FRIGATE, SHIP_KIND_COUNT };
enum { NEUTRAL, ALLIED, HOSTILE, STANCE_COUNT };

/* These records are written to disk as they are, so none of them may have padding. */
typedef struct {
    int32_t kind, owner, founder;
    int32_t people, troops, fort;
} Sector;

typedef struct {
    char name[16];
    uint32_t password_hash;
    int32_t money, debt, loan_rate, refinanced;
    int32_t stock[GOOD_COUNT];
    int32_t stance[NATION_COUNT];
} Nation;

typedef struct {
    int32_t kind, owner, x, y, fuel;
} Ship;

typedef struct {
    char magic[4];
    uint32_t last_trade;
    int32_t price[GOOD_COUNT];
    int32_t volume[GOOD_COUNT];
} Market;

typedef struct {
    int64_t last_update;
    int32_t turn, ships_built;
} Calendar;

typedef struct {
    Calendar calendar;
    Market market;
    Nation nations[NATION_COUNT];
    Sector sectors[MAP_HEIGHT][MAP_WIDTH];
    Ship ships[SHIP_SLOTS];
} World;

_Static_assert(sizeof(Calendar) == 16, "a calendar has no padding");

typedef struct {
    int x, y;
} Place;

typedef struct {
    const char *name;
    char symbol;
    int cost; /* 0 where players cannot choose it */
    int product, yield;
} SectorKind;

typedef struct {
    const char *name;
    int cost, iron, tank;
} ShipKind;

extern World world;
extern const SectorKind sector_kinds[SECTOR_KIND_COUNT];
extern const ShipKind ship_kinds[SHIP_KIND_COUNT];
extern const char *const good_names[GOOD_COUNT];
extern const char *const stance_names[STANCE_COUNT];

Sector *sector_at(Place place);
int steps_between(Place from, Place to);
bool borders_nation(Place place, int nation);
int count_sectors(int nation);
int count_ships(int nation);
int find_nation(const char *name);
const char *owner_name(int nation);
uint32_t hash_password(const char *password);

#endif
