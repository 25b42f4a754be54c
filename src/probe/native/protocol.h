/* What passes between the reader and its child, over a stream socket on the child's stdin.
 *
 * One question is open at a time. Each is about one file and brings that file's descriptor, so the
 * child keeps nothing between questions, and a crash or a hang points at the file that caused it.
 * An answer is a uint32_t that counts its bytes, then an entry for each offset, in order. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/socket.h>

/* In the order in which they are asked. */
enum topic {
    TOPIC_RULE, /* Entry: a struct unwind_rule. */
    TOPIC_NAME, /* Entry: a struct reach, then a terminated string, empty if there is no symbol. */
    /* Entry: a byte that counts places, innermost first; for each an int32_t line, then file and
     * function as terminated strings. All places but the last are in inlined functions. */
    TOPIC_LINES,
    TOPIC_COUNT,
};

/* The bytes that a symbol covers: `before` the offset, and from it on. */
struct reach {
    uint64_t before, after;
};

enum { QUESTION_OFFSETS = 1024, ANSWER_LIMIT = 16 << 20 };

struct question {
    uint32_t topic, count;
    uint64_t offsets[QUESTION_OFFSETS]; /* In the file; ascending. */
    char path[PATH_MAX];                /* As the job sees it. */
};

/* Sent with a question: the file, then the job's root directory if that could be opened. */
enum { QUESTION_FDS = 2 };

union question_control {
    struct cmsghdr header;
    char space[CMSG_SPACE(QUESTION_FDS * sizeof(int))];
};
