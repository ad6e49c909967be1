/* The commands of the game. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "session.h"

/* A handler finds its arguments in s->args. One that returns false has changed nothing. */
typedef bool Handler(Session *s);

typedef struct Command {
    const char *name;
    Handler *run;
    const char *summary;
    const char *questions[MAX_ARGS]; /* one for each argument, asked if it was not given */
    bool admin_only;
} Command;

const Command *find_command(const char *name);

Handler cmd_help, cmd_explain;
Handler cmd_time, cmd_roll, cmd_ticket, cmd_options, cmd_quit;
Handler cmd_status, cmd_nations, cmd_map, cmd_census, cmd_sector, cmd_distance;
Handler cmd_explore, cmd_designate, cmd_move;
Handler cmd_market, cmd_buy, cmd_sell;
Handler cmd_borrow, cmd_refinance, cmd_repay;
Handler cmd_enlist, cmd_fortify, cmd_attack, cmd_declare;
Handler cmd_build, cmd_fleet, cmd_sail, cmd_scrap;
Handler cmd_tell, cmd_mail, cmd_news;
Handler cmd_update, cmd_grant;

#endif
