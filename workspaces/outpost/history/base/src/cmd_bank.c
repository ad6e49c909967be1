/* Loans. */
#include "args.h"
#include "commands.h"
#include "config.h"

#define REFINANCE_FEE 10

bool cmd_borrow(Session *s)
{
    Nation *nation = s->nation;
    int amount;
    if (!arg_amount(s, 0, &amount))
        return false;
    if (nation->debt + amount > config.credit_limit)
        return refuse(s, "the bank lends at most $%d.", config.credit_limit);
    if (nation->debt == 0) {
        nation->loan_rate = config.interest;
        nation->refinanced = false;
    }
    nation->debt += amount;
    nation->money += amount;
    say(s, "Borrowed $%d. You owe $%d at %d%%.", amount, nation->debt, nation->loan_rate);
    return true;
}

bool cmd_refinance(Session *s)
{
    Nation *nation = s->nation;
    if (nation->debt == 0)
        return refuse(s, "you have no loan.");
    if (nation->refinanced)
        return refuse(s, "a loan can be refinanced only once.");
    if (!pay(s, REFINANCE_FEE))
        return false;
    nation->loan_rate /= 2;
    nation->refinanced = true;
    say(s, "For a fee of $%d your rate falls to %d%%.", REFINANCE_FEE, nation->loan_rate);
    return true;
}

bool cmd_repay(Session *s)
{
    Nation *nation = s->nation;
    int amount;
    if (!arg_amount(s, 0, &amount))
        return false;
    if (nation->debt == 0)
        return refuse(s, "you have no loan.");
    if (amount > nation->debt)
        amount = nation->debt;
    int interest = amount * nation->loan_rate / 100;
    if (!pay(s, amount + interest))
        return false;
    nation->debt -= amount;
    say(s, "Repaid $%d with $%d interest. You owe $%d.", amount, interest, nation->debt);
    return true;
}
