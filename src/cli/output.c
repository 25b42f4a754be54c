/* Where a command's words and results go. */
#include "cli/cli.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/option_variables.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void complain(const char *format, ...) {
    SCOPED_ARENA struct arena arena = {0};
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(&arena, format, args);
    va_end(args);
    text = option_variables_credit(&arena, text);
    fprintf(stderr, "unstall: %s\n", text_clean_name(&arena, text));
}

int print_result(const struct buf *text, int status) {
    int error = fd_write_all(STDOUT_FILENO, text->data, text->len);
    if (error)
        complain("cannot write the output: %s", strerror(-error));
    return error ? EXIT_UNSURE : status;
}

int print_text(const char *text) {
    SCOPED_BUF struct buf out = {0};
    buf_puts(&out, text);
    return print_result(&out, EXIT_FINE);
}

int save_result(const char *path, const struct buf *bytes, file_saver *save_regular) {
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && stat(path, &status) < 0)
        return last_error();
    if (exists && !S_ISREG(status.st_mode)) {
        SCOPED_FD int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return fd < 0 ? last_error() : fd_write_all(fd, bytes->data, bytes->len);
    }
    SCOPED_FREE char *target = exists ? realpath(path, NULL) : strdup(path);
    return target ? save_regular(AT_FDCWD, target, bytes->data, bytes->len) : last_error();
}
