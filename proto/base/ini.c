#include "proto/base/ini.h"

#include "proto/base/text.h"

#define BLANKS " \t\r\f\v"
#define COMMENT_MARKS "#;"

static char *trim_end(char *text)
{
    for (char *end = strchr(text, '\0'); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

/* The byte before a value is a blank, or the NUL that took the place of its "=". */
char *ini_cut_comment(char *value)
{
    for (char *mark = value; (mark = strpbrk(mark, COMMENT_MARKS)); mark++) {
        if (mark[-1] != '\0' && strchr(BLANKS, mark[-1])) {
            *mark = '\0';
            break;
        }
    }
    return trim_end(value);
}

unsigned ini_read(char *text, ini_handler *handler, void *context)
{
    const char *section = "";
    char *rest = (char *)string_without_bom(text);
    for (unsigned number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        line = trim_end(line + strspn(line, BLANKS));
        if (!*line || strchr(COMMENT_MARKS, *line))
            continue;

        char *value = strpbrk(line, *line == '[' ? "]" : "=:");
        if (!value)
            return number;
        *value++ = '\0';
        if (*line == '[')
            section = line + 1;
        else if (!handler(context, section, trim_end(line), value + strspn(value, BLANKS)))
            return number;
    }
    return 0;
}
