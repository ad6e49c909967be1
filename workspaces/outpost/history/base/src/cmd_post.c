/* Telegrams and news. */
#include <string.h>

#include "args.h"
#include "commands.h"

static bool show_file(Session *s, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char line[2 * MAX_LINE];
    while (fgets(line, sizeof line, file))
        say(s, "%.*s", (int)strcspn(line, "\n"), line);
    fclose(file);
    return true;
}

bool cmd_tell(Session *s)
{
    int reader;
    if (!arg_nation(s, 0, &reader))
        return false;
    const char *now = format_time(time(NULL), "%Y-%m-%d %H:%M:%S");
    append_line(mailbox_path(reader), "%s from %s: %s", now, s->nation->name, s->args[1]);
    say(s, "Telegram sent to %s at %s.", world.nations[reader].name, now);
    return true;
}

bool cmd_mail(Session *s)
{
    if (show_file(s, mailbox_path(s->player)))
        remove(mailbox_path(s->player));
    else
        say(s, "No telegrams.");
    return true;
}

bool cmd_news(Session *s)
{
    if (!show_file(s, NEWS_FILE))
        say(s, "No news.");
    return true;
}
