#include "handover/handover.h"

#include "base/file.h"

#include <string.h>
#include <sys/stat.h>

void handover_write(struct buf *out, const struct handover *handover) {
    schema_write(out, &ledger_schema, &handover->ledger);
    buf_putc(out, '\n');
    schema_write(out, &attempt_schema, &handover->running);
    buf_putc(out, '\n');
}

int handover_read(struct arena *arena, const char *bytes, size_t size, struct handover *ret) {
    if (!size)
        return -ENODATA;
    struct handover handover = {0};
    const char *newline = memchr(bytes, '\n', size), *problem;
    size_t first = newline ? (size_t)(newline - bytes) : size;
    if (schema_read(arena, &ledger_schema, bytes, first, &handover.ledger, &problem) < 0)
        return -EBADMSG;
    if (memchr(bytes + first, '{', size - first) &&
        schema_read(arena, &attempt_schema, newline, size - first, &handover.running, &problem) < 0)
        return -EBADMSG;
    *ret = handover;
    return 0;
}

int handover_save(const char *path, const struct handover *handover) {
    SCOPED_BUF struct buf text = {0};
    SCOPED_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return last_error();
    handover_write(&text, handover);
    while (text.len < (size_t)MIN(status.st_size, HANDOVER_LIMIT))
        buf_putc(&text, ' ');
    return fd_write_all(fd, text.data, text.len);
}

int handover_load(struct arena *arena, const char *path, struct handover *ret) {
    SCOPED_BUF struct buf text = {0};
    return file_read(AT_FDCWD, path, HANDOVER_LIMIT, &text)
               ?: handover_read(arena, buf_text(&text), text.len, ret);
}
