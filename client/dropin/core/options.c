#include "client/dropin/core/options.h"

#include <fnmatch.h>
#include <stdio.h>

#define BLANKS " \t\r\n"

/* Quotes end a name, and may come before one. */
#define NAME_ENDS BLANKS "=,\"'"

/* The kinds of the option whose name starts at @text. */
static unsigned kinds_of_name(const struct option_rule *rules, const char *text)
{
    if (*text != '-')
        return 0;

    char name[128];
    text += 1 + (text[1] == '-');
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, NAME_ENDS), text);
    unsigned kinds = 0;
    for (; rules->name; rules++)
        kinds |= fnmatch(rules->name, name, FNM_EXTMATCH) == 0 ? rules->kind : 0;
    return kinds;
}

/* The kinds of the option at @text and of those that it forwards, which go up to @end. */
static unsigned kinds_of_option(const struct option_rule *rules, const char *text, const char *end)
{
    text += strspn(text, BLANKS "\"'");
    unsigned kinds = kinds_of_name(rules, text);
    while (kinds & OPTION_FORWARDS && (text += strcspn(text, NAME_ENDS)) < end)
        kinds |= kinds_of_name(rules, ++text);
    return kinds & ~(unsigned)OPTION_FORWARDS;
}

unsigned option_kinds(const struct option_rule *rules, const char *option)
{
    return kinds_of_option(rules, option, option + strlen(option));
}

unsigned option_kinds_in_line(const struct option_rule *rules, const char *line)
{
    unsigned kinds = 0;
    for (const char *end = line; end && *(line = end + strspn(end, BLANKS));) {
        end = line + strcspn(line, BLANKS);
        kinds |= kinds_of_option(rules, line, end);
    }
    return kinds;
}
