/* What `launch` and the `unstall run` that it starts on each host share, so that a job's attempts
 * go on being counted when the launcher has to start it anew. Neither variable reaches the job. */
#pragma once

#include "recovery/ledger.h"

/* Names a file. It is empty, or holds the ledger so far, without a conclusion; `run` rewrites it at
 * each change. A launcher that ends the job in order to start it anew first gives it
 * CONCLUSION_RECREATE. */
#define LEDGER_FILE_VARIABLE "UNSTALL_LEDGER_FILE"
/* Set for `terms.recreatable`. */
#define RECREATABLE_VARIABLE "UNSTALL_RECREATABLE"

enum { HANDOVER_LIMIT = 256 * 1024 };

/* The file has a line of JSON for each, and perhaps blanks after them. */
struct handover {
    struct ledger ledger;
    /* The latest to have begun, with this host's tally of it; zeroed if none has. Without this, the
     * progress of an attempt that goes down with its machines would be lost. */
    struct attempt running;
};

void handover_write(struct buf *out, const struct handover *handover);
/* Gives -EBADMSG for anything else, such as half of a write, and -ENODATA for nothing. */
int handover_read(struct arena *arena, const char *bytes, size_t size, struct handover *ret);
/* In place and in one write, since a container may have just this file. It must exist. */
int handover_save(const char *path, const struct handover *handover);
int handover_load(struct arena *arena, const char *path, struct handover *ret);
