/* Checks that commands share. Each tells the player what is wrong, and then returns false. */
#ifndef ARGS_H
#define ARGS_H

#include "session.h"

#define MAX_AMOUNT 9999

bool arg_amount(Session *s, int index, int *amount);
bool arg_place(Session *s, int index, Place *place);
bool arg_own_place(Session *s, int index, Place *place);
bool arg_good(Session *s, int index, int *good);
bool arg_nation(Session *s, int index, int *nation);
bool arg_own_ship(Session *s, int index, int *number);
bool pay(Session *s, int cost);

#endif
