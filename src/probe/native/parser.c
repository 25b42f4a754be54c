#include "probe/native/parser.h"

#include "base/clock.h"
#include "probe/native/native.h"

#include <poll.h>
#include <string.h>

void parser_stop(struct parser *parser) {
    child_stop(&parser->child);
    buf_release(&parser->received);
}

/* Ends a child that cannot be asked. */
static int send_question(struct parser *parser, const struct question *question, int file,
                         int root) {
    int fds[QUESTION_FDS] = {file, root};
    size_t fds_size = (root < 0 ? 1 : 2) * sizeof fds[0];
    union question_control control;
    memset(&control, 0, sizeof control);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(fds_size);
    memcpy(CMSG_DATA(&control.header), fds, fds_size);
    struct iovec vector = {(void *)question, sizeof *question};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(fds_size)};
    buf_truncate(&parser->received, 0);
    /* The socket is empty, so the whole question fits. */
    if (sendmsg(parser->child.socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof *question)
        return 0;
    parser_stop(parser);
    return -EPIPE;
}

int parser_ask(struct parser *parser, const struct question *question, int file, int root) {
    /* An old child may die at any moment, so only the sending shows whether it is there. */
    if (parser->child.pid && send_question(parser, question, file, root) == 0)
        return 0;
    int error = child_start(&parser->child, NATIVE_CHILD_ARGUMENT, (char *[]){NULL}, SOCK_STREAM);
    return error ? error : send_question(parser, question, file, root);
}

int parser_await(struct parser *parser, double deadline, const char **ret_bytes, size_t *ret_size) {
    enum { CHUNK = 16 * 1024 };
    struct buf *received = &parser->received;
    for (;;) {
        uint32_t size;
        if (received->len >= sizeof size) {
            memcpy(&size, received->data, sizeof size);
            if (size > ANSWER_LIMIT)
                return -EMSGSIZE;
            if (received->len - sizeof size >= size) {
                *ret_bytes = received->data + sizeof size;
                *ret_size = size;
                return 0;
            }
        }
        struct pollfd socket = {.fd = parser->child.socket, .events = POLLIN};
        if (poll(&socket, 1, clock_ms_until(deadline)) == 0)
            return -ETIMEDOUT;
        ssize_t got = recv(parser->child.socket, buf_reserve(received, CHUNK), CHUNK, MSG_DONTWAIT);
        if (got > 0)
            buf_commit(received, (size_t)got);
        else if (got == 0 || (errno != EAGAIN && errno != EINTR))
            return -EPIPE;
    }
}
