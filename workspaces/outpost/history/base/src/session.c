#include "session.h"

#include <stdarg.h>
#include <string.h>

#include "commands.h"
#include "version.h"

static void send_text(Session *s, const char *lead, const char *format, va_list values)
{
    fprintf(s->out, "%c%s", LINE_TEXT, lead);
    vfprintf(s->out, format, values);
    fputc('\n', s->out);
}

void say(Session *s, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    send_text(s, "", format, values);
    va_end(values);
}

bool refuse(Session *s, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    send_text(s, "Error: ", format, values);
    va_end(values);
    return false;
}

static void send_prompt(Session *s)
{
    switch (s->stage) {
    case AT_NAME:
        fprintf(s->out, "%cName: \n", LINE_PROMPT);
        break;
    case AT_PASSWORD:
        fprintf(s->out, "%cPassword: \n", LINE_SECRET);
        break;
    case AT_COMMAND:
        fprintf(s->out, "%c[%d] Command: \n", LINE_PROMPT, s->commands_given + 1);
        break;
    case AT_QUESTION:
        fprintf(s->out, "%c%s? \n", LINE_PROMPT, s->command->questions[s->arg_count]);
        break;
    case FINISHED:
        fprintf(s->out, "%c\n", LINE_GOODBYE);
        break;
    }
    fflush(s->out);
}

void session_start(Session *s, FILE *out)
{
    *s = (Session){.out = out, .stage = AT_NAME};
    say(s, "Outpost %s: three nations, one island", OUTPOST_VERSION);
    send_prompt(s);
}

static void log_in(Session *s, const char *password)
{
    if (s->player < 0 || world.nations[s->player].password_hash != hash_password(password)) {
        say(s, "Wrong name or password.");
        s->stage = AT_NAME;
        return;
    }
    s->nation = &world.nations[s->player];
    s->stage = AT_COMMAND;
    printf("%s logged in\n", s->nation->name);
    say(s, "Welcome. Type help for a list of commands.");
}

static int count_questions(const Command *command)
{
    int count = 0;
    while (count < MAX_ARGS && command->questions[count])
        count++;
    return count;
}

/* Copies the first `length` bytes less trailing spaces, and returns the next word. */
static const char *take(char *target, const char *text, size_t length)
{
    const char *rest = text + length;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    memcpy(target, text, length);
    target[length] = '\0';
    return rest + strspn(rest, " ");
}

/* Runs the command once it has all its arguments. The last one takes the rest of the line. */
static void add_arguments(Session *s, const char *text)
{
    int wanted = count_questions(s->command);
    while (*text) {
        bool last = s->arg_count + 1 >= wanted;
        text = take(s->args[s->arg_count++], text, last ? strlen(text) : strcspn(text, " "));
    }
    if (s->arg_count < wanted) {
        s->stage = AT_QUESTION;
        return;
    }
    s->stage = AT_COMMAND;
    printf("%s: %s\n", s->nation->name, s->command->name);
    if (s->command->admin_only && s->player != ADMIN)
        refuse(s, "only the admin may do that.");
    else if (s->command->run(s))
        store_save();
}

static void start_command(Session *s, const char *line)
{
    char name[MAX_LINE + 1];
    const char *rest = take(name, line, strcspn(line, " "));
    if (name[0] == '\0')
        return;
    s->commands_given++;
    s->command = find_command(name);
    s->arg_count = 0;
    if (s->command)
        add_arguments(s, rest);
    else
        refuse(s, "there is no command \"%s\".", name);
}

static void answer_question(Session *s, const char *line)
{
    if (*line) {
        add_arguments(s, line);
    } else {
        say(s, "Cancelled.");
        s->stage = AT_COMMAND;
    }
}

void session_input(Session *s, const char *line)
{
    bool too_long = strlen(line) > MAX_LINE;
    line += strspn(line, " ");
    if (too_long) {
        refuse(s, "a line holds at most %d bytes.", MAX_LINE);
    } else if (s->stage == AT_NAME) {
        s->player = find_nation(line);
        s->stage = AT_PASSWORD;
    } else if (s->stage == AT_PASSWORD) {
        log_in(s, line);
    } else if (s->stage == AT_COMMAND) {
        start_command(s, line);
    } else {
        answer_question(s, line);
    }
    send_prompt(s);
}
