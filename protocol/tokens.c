#include "protocol/tokens.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

static const char BLANKS[] = " \t\r\n";

// Returns the token, or NULL if the line holds anything but one word of printable ASCII.
static const char *token_of(char *line) {
    line += byte_order_mark_size(bytes_of_text(line));
    line += strspn(line, BLANKS);
    if (*line == '#')
        return "";
    char *end = line;
    while (*end > ' ' && *end < 0x7f)
        end++;
    if (end[strspn(end, BLANKS)])
        return NULL;
    *end = '\0';
    return line;
}

bool wire_read_tokens(const char *path, wire_token_visitor *visit, void *context,
                      winnow_error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return wire_fail(error, WINNOW_BAD_USAGE, path, "cannot read: %s", strerror(errno));
    char line[4 * WIRE_LONGEST_TOKEN];
    const char *token = "";
    unsigned number = 0;
    bool has_any = false;
    for (bool goes_on = true; goes_on && fgets(line, sizeof line, file);) {
        number++;
        bool is_whole = strchr(line, '\n') || feof(file);
        token = is_whole ? token_of(line) : NULL;
        token = token && strlen(token) <= WIRE_LONGEST_TOKEN ? token : NULL;
        has_any |= token && *token;
        goes_on = token && (!*token || visit(context, token));
    }
    fclose(file);
    if (token)
        return has_any || wire_fail(error, WINNOW_BAD_USAGE, path, "the file holds no token");
    snprintf(line, sizeof line, "%.230s:%u:1", path, number);
    return wire_fail(error, WINNOW_BAD_USAGE, line,
                     "a token is one word of at most %d printable ASCII characters",
                     WIRE_LONGEST_TOKEN);
}
