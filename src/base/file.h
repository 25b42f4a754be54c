/* Whole-file reads and writes. `dir` is a directory descriptor or AT_FDCWD. */
#pragma once

#include "base/buf.h"

#include <fcntl.h>
#include <sys/types.h>

/* One read of a small file such as /proc serves, cut to fit and terminated. Gives its length. */
ssize_t file_read_small(int dir, const char *path, char *ret_text, size_t size);
/* Appends a file to `out`. Past `limit` bytes it gives -EFBIG, and `out` holds what was read. */
int file_read(int dir, const char *path, size_t limit, struct buf *out);
/* The same, from an open descriptor to its end. */
int fd_read_all(int fd, size_t limit, struct buf *out);
/* A symbolic link's target, cut to fit and terminated. Gives its length. */
ssize_t file_read_link(int dir, const char *path, char *ret_text, size_t size);
int fd_write_all(int fd, const void *bytes, size_t size);
/* Writes a file of mode 0600 that appears whole or not at all. */
int file_replace(int dir, const char *path, const void *bytes, size_t size);
/* The same for a file that every user may read, whatever the umask. */
int file_publish(int dir, const char *path, const void *bytes, size_t size);
/* The bytes that wait in a pipe, terminal or socket; 0 for anything else. */
size_t fd_unread(int fd);
