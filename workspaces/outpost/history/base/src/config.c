#include "config.h"

#include <stdlib.h>
#include <string.h>

Config config = {
    .season = SUMMER,
    .difficulty = NORMAL,
    .clock = CLOCK_24H,
    .tax = 10,
    .interest = 8,
    .credit_limit = 5000,
    .max_ships = 6,
    .die_sides = 6,
};

/* An option is one of a list of words, or a number from low to high. */
typedef struct {
    const char *name;
    int *value;
    const char *words[5];
    int low, high;
} Option;

static const Option options[] = {
    {"season", &config.season, .words = {"spring", "summer", "autumn", "winter"}},
    {"difficulty", &config.difficulty, .words = {"easy", "normal", "hard"}},
    {"clock", &config.clock, .words = {"24h", "12h"}},
    {"tariffs", &config.tariffs, .words = {"off", "on"}},
    {"fog", &config.fog, .words = {"off", "on"}},
    {"wrap", &config.wrap, .words = {"off", "on"}},
    {"truce", &config.truce, .words = {"off", "on"}},
    {"tax", &config.tax, .low = 0, .high = 50},
    {"interest", &config.interest, .low = 0, .high = 30},
    {"credit_limit", &config.credit_limit, .low = 0, .high = 50000},
    {"max_ships", &config.max_ships, .low = 0, .high = 8},
    {"die_sides", &config.die_sides, .low = 2, .high = 100},
};

#define OPTION_COUNT (sizeof options / sizeof options[0])

bool parse_number(const char *text, int low, int high, int *number)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end != '\0' || value < low || value > high)
        return false;
    *number = (int)value;
    return true;
}

static bool set_option(const Option *option, const char *text)
{
    if (!option->words[0])
        return parse_number(text, option->low, option->high, option->value);
    for (int i = 0; option->words[i]; i++) {
        if (strcmp(option->words[i], text) == 0) {
            *option->value = i;
            return true;
        }
    }
    return false;
}

bool config_set(const char *assignment)
{
    char name[32], value[32], extra;
    if (sscanf(assignment, " %31[a-z_] = %31s %c", name, value, &extra) == 2) {
        for (size_t i = 0; i < OPTION_COUNT; i++)
            if (strcmp(options[i].name, name) == 0 && set_option(&options[i], value))
                return true;
    }
    fprintf(stderr, "outpost: bad option: %s\n", assignment);
    return false;
}

bool config_load(void)
{
    FILE *file = fopen(CONFIG_FILE, "r");
    if (!file) {
        perror(CONFIG_FILE);
        return false;
    }
    char line[128];
    bool valid = true;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "#\r\n")] = '\0';
        if (line[strspn(line, " \t")] != '\0' && !config_set(line))
            valid = false;
    }
    fclose(file);
    return valid;
}

void config_write(FILE *out, const char *line_prefix)
{
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const Option *option = &options[i];
        if (option->words[0])
            fprintf(out, "%s%s = %s\n", line_prefix, option->name, option->words[*option->value]);
        else
            fprintf(out, "%s%s = %d\n", line_prefix, option->name, *option->value);
    }
}
