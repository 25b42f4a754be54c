#include "probe/files.h"
#include "probe/sockets.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static struct tcp_info info_of(int fd) {
    struct tcp_info info = {0};
    assert_return_code(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}), 0);
    return info;
}

/* A sender that hears nothing repeats its last segment. On a busy host that is common. */
static void a_late_acknowledgement_is_no_loss(void **state) {
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *place = (struct sockaddr *)&address;
    SCOPED_FD int listener = socket(AF_INET, SOCK_STREAM, 0);
    SCOPED_FD int sender = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(bind(listener, place, sizeof address) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, place, &(socklen_t){sizeof address}) == 0 &&
                connect(sender, place, sizeof address) == 0);
    SCOPED_FD int receiver = accept(listener, NULL, NULL);
    setsockopt(sender, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (int round = 0; round < 100 && !info_of(sender).tcpi_dsack_dups; round++) {
        char bytes[100] = {0};
        setsockopt(receiver, IPPROTO_TCP, TCP_QUICKACK, &(int){0}, sizeof(int));
        assert_true(send(sender, bytes, sizeof bytes - 1, 0) > 0 && send(sender, bytes, 1, 0) > 0);
        poll(NULL, 0, 60);
        assert_int_equal(recv(receiver, bytes, sizeof bytes, MSG_WAITALL), sizeof bytes);
    }
    struct tcp_info info = info_of(sender);
    if (!info.tcpi_dsack_dups || info.tcpi_dsack_dups != info.tcpi_total_retrans)
        skip(); /* This kernel sends no such probes, or does not count them. */

    SCOPED_ARENA struct arena arena = {0};
    struct snapshot snapshot = {0};
    struct process *self = LIST_PUSH(&arena, snapshot.processes);
    self->pid = getpid();
    files_read(&arena, self);
    assert_int_equal(sockets_read(&arena, &snapshot), 0);
    snapshot_finish(&snapshot);
    const struct socket *seen = snapshot_socket(&snapshot, process_file(self, sender)->inode);
    assert_true(seen && seen->segments > 2);
    assert_int_equal(seen->resent, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_late_acknowledgement_is_no_loss)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
