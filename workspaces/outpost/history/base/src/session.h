/* One player's dialogue with the server. */
#ifndef SESSION_H
#define SESSION_H

#include <stdio.h>

#include "protocol.h"
#include "store.h"
#include "world.h"

#define MAX_ARGS 3

typedef enum { AT_NAME, AT_PASSWORD, AT_COMMAND, AT_QUESTION, FINISHED } Stage;

typedef struct {
    FILE *out;
    Stage stage;
    int player;
    Nation *nation;
    int commands_given;
    const struct Command *command;
    int arg_count;
    char args[MAX_ARGS][MAX_LINE + 1];
} Session;

void session_start(Session *s, FILE *out);
void session_input(Session *s, const char *line);
void say(Session *s, const char *format, ...) PRINTF_LIKE(2, 3);

/* Tells the player why not. Always false, so that a handler can return it. */
bool refuse(Session *s, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
