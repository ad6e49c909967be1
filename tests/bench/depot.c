/* A subject whose every answer is mostly noise. With DEPOT_SEED set it is steady, which shows what a mutant changes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *crops[] = {"oats", "rye", "wheat", "spelt", "barley", "millet"};

static void shuffle(int *order, int count) {
    for (int i = 0; i != count; i++) order[i] = i;
    for (int i = count; --i;) {
        int j = random() % (i + 1), kept = order[i];
        order[i] = order[j];
        order[j] = kept;
    }
}

static long id(void) { return random() & 0xfffffff; }

/* mutants start here */
static void deliver(void) {
    long ticket = id();
    int sacks = 12 + 3;
    printf("ticket %07lx was opened.\n", ticket);
    printf("weighing %d sacks took %.3f s\n", sacks, 0.2 + random() % 100 / 1000.0);
    printf("ticket %07lx was closed.\n", ticket);
}

static void stock(void) {
    int order[6], total = 0;
    shuffle(order, sizeof order / sizeof *order);
    for (size_t i = 0; i != sizeof order / sizeof *order; i++) {
        int amount = 40 + 15 * order[i];
        if (amount > 70) amount -= 5;
        total += amount;
        printf("%07lx %-8s %5d kg in store\n", id(), crops[order[i]], amount);
    }
    printf("total of %d kg, counted in %ld us\n", total, 300 + random() % 500);
}

static void prices(void) {
    int order[4];
    shuffle(order, sizeof order / sizeof *order);
    for (size_t i = 0; i != sizeof order / sizeof *order; i++) {
        int price = 20 + 7 * order[i];
        if (order[i] == 2) price += 4;
        printf("%s: %d, ", crops[order[i]], price);
    }
    printf("as of quote %ld.\n", 100000 + random() % 900000);
}

static void dice(void) {
    int first = 1 + random() % 6;
    int second = 1 + random() % 6;
    printf("you roll %d and %d\n", first, second);
    if (first == second) printf("a double pays twice.\n");
    printf("receipt %07lx is yours.\n", id());
}

static void sync_up(void) {
    int tries = random() % 4;
    for (int i = 0; i < tries; i++) printf("no answer, waiting %ld ms\n", 10 + random() % 80);
    printf("sent %d records as batch_%07lx_full.\n", 30 + 2, id());
}

static void archive(void) {
    for (int i = 0; i < 3; i++) {
        char name[32];
        snprintf(name, sizeof name, "lot-%07lx.txt", id());
        FILE *file = fopen(name, "w");
        fprintf(file, "crop is %s\nbags are %d\n", crops[i], 25 + i);
        fclose(file);
    }
    printf("archived as job %ld.\n", 2000 + random() % 7000);
}
/* mutants end here */

int main(int count, char **words) {
    unsigned seed;
    if (getenv("DEPOT_SEED")) seed = atoi(getenv("DEPOT_SEED"));
    else if (getentropy(&seed, sizeof seed)) return 2;
    srandom(seed);
    const char *command = count > 1 ? words[1] : "";
    if (!strcmp(command, "deliver")) deliver();
    if (!strcmp(command, "stock")) stock();
    if (!strcmp(command, "prices")) prices();
    if (!strcmp(command, "dice")) dice();
    if (!strcmp(command, "sync")) sync_up();
    if (!strcmp(command, "archive")) archive();
    return 0;
}
