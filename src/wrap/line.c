#include "wrap/line.h"

#include "base/scope.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* The length of the control sequence (ESC [ parameters letter) at the start of `text`, or 0. */
static size_t control_length(const char *text, size_t size) {
    if (size < 3 || text[0] != '\033' || text[1] != '[')
        return 0;
    size_t at = 2;
    while (at < size && text[at] >= ' ' && text[at] <= '?')
        at++;
    return at < size ? at + 1 : 0;
}

static bool is_control(const char *text, size_t length, const char *control) {
    return length == strlen(control) && memcmp(text, control, length) == 0;
}

bool line_is_fresh(const char *tail, size_t size, bool whole, bool terminal) {
    if (!terminal)
        return size > 0 ? tail[size - 1] == '\n' : whole;

    bool at_margin = whole, empty = whole;
    for (size_t at = 0; at < size;) {
        const char *text = tail + at;
        size_t length = control_length(text, size - at);
        if (*text == '\n')
            at_margin = empty = true;
        else if (*text == '\r')
            at_margin = true;
        else if (is_control(text, length, "\033[2K"))
            empty = true;
        else if (is_control(text, length, "\033[K") || is_control(text, length, "\033[0K"))
            empty = empty || at_margin;
        else if (length == 0 || !strchr("mhl", text[length - 1])) /* Not colours or modes. */
            at_margin = empty = false;
        at += MAX(length, 1);
    }
    return at_margin && empty;
}

int line_is_fresh_in_file(int fd) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return last_error();
    if (!S_ISREG(status.st_mode))
        return -ESPIPE;
    off_t end = fcntl(fd, F_GETFL) & O_APPEND ? status.st_size : lseek(fd, 0, SEEK_CUR);
    if (end == 0)
        return 1;

    char path[32], last;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    SCOPED_FD int reader = open(path, O_RDONLY | O_CLOEXEC);
    if (reader < 0)
        return last_error();
    return pread(reader, &last, 1, end - 1) == 1 ? last == '\n' : -EIO;
}
