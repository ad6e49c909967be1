/* The options of a game: outpost.conf, then --set. */
#ifndef CONFIG_H
#define CONFIG_H

#include <stdbool.h>
#include <stdio.h>

#define CONFIG_FILE "outpost.conf"

enum { SPRING, SUMMER, AUTUMN, WINTER };
enum { EASY, NORMAL, HARD };
enum { CLOCK_24H, CLOCK_12H };

typedef struct {
    int season, difficulty, clock;
    int tariffs, fog, wrap, truce;
    int tax, interest, credit_limit, max_ships, die_sides;
} Config;

extern Config config;

bool parse_number(const char *text, int low, int high, int *number);
bool config_set(const char *assignment);
bool config_load(void);
void config_write(FILE *out, const char *line_prefix);

#endif
