#include "base/buf.h"

#include <stdio.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t size) {
    if (!buf->data || buf->cap - buf->len <= size) {
        buf->cap = MAX(2 * buf->cap, buf->len + size + 64);
        buf->data = must_realloc(buf->data, buf->cap);
        buf->data[buf->len] = '\0';
    }
    return buf->data + buf->len;
}

void buf_commit(struct buf *buf, size_t size) {
    buf->len += size;
    buf->data[buf->len] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t size) {
    if (size == 0)
        return;
    memcpy(buf_reserve(buf, size), bytes, size);
    buf_commit(buf, size);
}

void buf_puts(struct buf *buf, const char *text) {
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte) {
    *buf_reserve(buf, 1) = byte;
    buf_commit(buf, 1);
}

void buf_printf(struct buf *buf, const char *format, ...) {
    for (size_t room = 128;;) {
        va_list args;
        va_start(args, format);
        int length = vsnprintf(buf_reserve(buf, room), room + 1, format, args);
        va_end(args);
        if (length < 0 || (size_t)length <= room) {
            buf_commit(buf, (size_t)MAX(length, 0));
            return;
        }
        room = (size_t)length;
    }
}

void buf_truncate(struct buf *buf, size_t len) {
    if (len < buf->len) {
        buf->len = len;
        buf->data[len] = '\0';
    }
}

void buf_drop(struct buf *buf, size_t size) {
    if (size < buf->len)
        memmove(buf->data, buf->data + size, buf->len - size);
    buf_truncate(buf, buf->len - MIN(size, buf->len));
}

const char *buf_text(const struct buf *buf) {
    return buf->data ? buf->data : "";
}

void buf_release(struct buf *buf) {
    free(buf->data);
    *buf = (struct buf){0};
}
