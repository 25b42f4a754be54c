#include "base/stat_line.h"

#include "base/file.h"

#include <stdio.h>
#include <string.h>

enum { STATE = 3 }; /* The first after the name, which may itself hold spaces and parentheses. */

struct stat_line stat_line_of(pid_t pid) {
    struct stat_line line;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    if (file_read_small(AT_FDCWD, path, line.text, sizeof line.text) < 0)
        line.text[0] = '\0';
    return line;
}

static const char *from_field(const struct stat_line *line, int number) {
    const char *at = strrchr(line->text, ')');
    for (int field = STATE; at && field <= number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

char stat_line_state(const struct stat_line *line) {
    return *from_field(line, STATE);
}

uint64_t stat_line_number(const struct stat_line *line, enum stat_field field) {
    return strtoull(from_field(line, (int)field), NULL, 10);
}
