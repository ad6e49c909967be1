#include "commands.h"

#include <string.h>

static const Command commands[] = {
    {"help", cmd_help, "List the commands", {0}, false},
    {"explain", cmd_explain, "Say what a command asks for", {"Which command"}, false},
    {"time", cmd_time, "Show the time and the turn", {0}, false},
    {"roll", cmd_roll, "Roll a die", {0}, false},
    {"ticket", cmd_ticket, "Draw a lottery ticket", {0}, false},
    {"options", cmd_options, "Show the options of this game", {0}, false},
    {"status", cmd_status, "Show your money and stores", {0}, false},
    {"nations", cmd_nations, "Compare the nations", {0}, false},
    {"map", cmd_map, "Draw the island", {0}, false},
    {"census", cmd_census, "List your sectors", {0}, false},
    {"sector", cmd_sector, "Look at one sector", {"Which sector"}, false},
    {"distance", cmd_distance, "Measure a straight course", {"From where", "To where"}, false},
    {"explore", cmd_explore, "Settle empty land", {"Which sector"}, false},
    {"designate", cmd_designate, "Put a sector to a new use", {"Which sector", "As what"}, false},
    {"move", cmd_move, "Move people", {"From where", "To where", "How many"}, false},
    {"market", cmd_market, "Show the prices", {0}, false},
    {"buy", cmd_buy, "Buy goods", {"Buy what", "How much"}, false},
    {"sell", cmd_sell, "Sell goods", {"Sell what", "How much"}, false},
    {"borrow", cmd_borrow, "Take a loan", {"How much"}, false},
    {"refinance", cmd_refinance, "Pay a fee to halve your loan's rate", {0}, false},
    {"repay", cmd_repay, "Pay back a loan, with interest", {"How much"}, false},
    {"enlist", cmd_enlist, "Turn people into troops", {"Which sector", "How many"}, false},
    {"fortify", cmd_fortify, "Raise a sector's walls", {"Which sector"}, false},
    {"attack", cmd_attack, "Attack a sector", {"From where", "Which target", "How many"}, false},
    {"declare", cmd_declare, "Change your stance", {"Toward whom", "What stance"}, false},
    {"build", cmd_build, "Build a ship", {"Which harbor", "What kind"}, false},
    {"fleet", cmd_fleet, "List your ships", {0}, false},
    {"sail", cmd_sail, "Move a ship", {"Which ship", "To where"}, false},
    {"scrap", cmd_scrap, "Break a ship up for iron", {"Which ship", "Are you sure"}, false},
    {"tell", cmd_tell, "Send a telegram", {"To whom", "What message"}, false},
    {"mail", cmd_mail, "Read and discard your telegrams", {0}, false},
    {"news", cmd_news, "Read the news", {0}, false},
    {"update", cmd_update, "End the turn", {0}, true},
    {"grant", cmd_grant, "Give a nation money", {"To whom", "How much"}, true},
    {"quit", cmd_quit, "Leave the game", {0}, false},
};

#define COMMAND_COUNT (sizeof commands / sizeof commands[0])

const Command *find_command(const char *name)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

bool cmd_help(Session *s)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (!commands[i].admin_only || s->player == ADMIN)
            say(s, "  %-10s %s", commands[i].name, commands[i].summary);
    return true;
}

bool cmd_explain(Session *s)
{
    const Command *command = find_command(s->args[0]);
    if (!command)
        return refuse(s, "there is no command \"%s\".", s->args[0]);
    say(s, "%s: %s%s.", command->name, command->summary, command->admin_only ? " (admin)" : "");
    for (int i = 0; i < MAX_ARGS && command->questions[i]; i++)
        say(s, "  %d. %s", i + 1, command->questions[i]);
    return true;
}
