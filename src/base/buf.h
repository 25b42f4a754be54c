/* A growing run of bytes on the heap, always followed by a terminator. */
#pragma once

#include "base/arena.h"

/* A zeroed buffer is empty and ready. */
struct buf {
    char *data;
    size_t len, cap;
};

#define SCOPED_BUF SCOPED(buf_release)

/* Makes room for `size` more bytes and gives their place; buf_commit then counts them. */
char *buf_reserve(struct buf *buf, size_t size) __attribute__((returns_nonnull));
void buf_commit(struct buf *buf, size_t size);
void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
/* Shortens to `len` bytes, keeping the memory. */
void buf_truncate(struct buf *buf, size_t len);
/* Removes the first `size` bytes. */
void buf_drop(struct buf *buf, size_t size);
/* The contents as a string; never NULL. */
const char *buf_text(const struct buf *buf) __attribute__((returns_nonnull));
void buf_release(struct buf *buf);
