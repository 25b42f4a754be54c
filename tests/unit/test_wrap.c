#include "base/file.h"
#include "wrap/flood.h"
#include "wrap/line.h"
#include "wrap/ring.h"
#include "wrap/slate.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cmocka.h>

static char byte_at(uint64_t position) {
    return (char)(position % 251);
}

static void produce(struct ring *ring, size_t size) {
    struct iovec parts[2];
    uint64_t position = ring->head;
    int count = ring_span(ring, position, size, parts);
    for (int part = 0; part < count; part++)
        for (size_t i = 0; i < parts[part].iov_len; i++)
            ((char *)parts[part].iov_base)[i] = byte_at(position++);
    ring_commit(ring, size);
}

static bool ends_at(const char *bytes, size_t size, uint64_t end) {
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != byte_at(end - size + i))
            return false;
    return true;
}

static int map_ring(void **state) {
    *state =
        mmap(NULL, sizeof(struct ring), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return *state == MAP_FAILED ? -1 : 0;
}

static int unmap_ring(void **state) {
    return munmap(*state, sizeof(struct ring));
}

static void a_prompt_reader_loses_nothing(void **state) {
    char bytes[10007];
    uint64_t cursor = 0;
    bool gap;
    while (cursor < 3 * RING_SIZE) {
        produce(*state, sizeof bytes);
        assert_int_equal(ring_read(*state, &cursor, bytes, sizeof bytes, &gap), sizeof bytes);
        assert_false(gap);
        assert_true(ends_at(bytes, sizeof bytes, cursor));
        assert_int_equal(ring_read(*state, &cursor, bytes, sizeof bytes, &gap), 0);
    }
}

static void a_late_reader_gets_the_newest_bytes(void **state) {
    enum { CHUNKS = 2 * RING_SIZE / RING_CHUNK + 1 };
    static char bytes[RING_SIZE];
    uint64_t cursor = 0;
    bool gap;
    for (int i = 0; i < CHUNKS; i++)
        produce(*state, RING_CHUNK);
    assert_int_equal(ring_read(*state, &cursor, bytes, sizeof bytes, &gap), RING_HISTORY);
    assert_true(gap);
    assert_true(ends_at(bytes, RING_HISTORY, CHUNKS * RING_CHUNK));
}

static void a_racing_writer_never_shows_torn_bytes(void **state) {
    enum { TOTAL = 1000 * RING_CHUNK };
    pid_t writer = fork();
    assert_true(writer >= 0);
    if (writer == 0) {
        for (size_t written = 0; written < TOTAL; written += RING_CHUNK)
            produce(*state, RING_CHUNK);
        _exit(0);
    }
    static char bytes[RING_CHUNK];
    for (uint64_t cursor = 0; cursor < TOTAL;) {
        uint64_t before = cursor;
        bool gap;
        size_t got = ring_read(*state, &cursor, bytes, sizeof bytes, &gap);
        assert_true(ends_at(bytes, got, cursor));
        assert_int_equal(gap, cursor - before != got);
        usleep(cursor % 3 * 100);
    }
    assert_int_equal(waitpid(writer, NULL, 0), writer);
}

static void a_reader_is_told_where_bytes_went_past_the_ring(void **state) {
    char bytes[100];
    uint64_t cursor = 0;
    bool gap;
    produce(*state, 30);
    ring_skip(*state);
    assert_true(ring_may_skip(*state));
    produce(*state, 40);
    assert_false(ring_may_skip(*state));
    assert_int_equal(ring_read(*state, &cursor, bytes, sizeof bytes, &gap), 30);
    assert_false(gap);
    assert_int_equal(ring_read(*state, &cursor, bytes, sizeof bytes, &gap), 40);
    assert_true(gap);
}

static void a_flood_passes_but_for_its_end(void **state) {
    enum { EXCESS = 20000 };
    static char bytes[FLOOD_END + EXCESS];
    int in[2], out[2];
    assert_int_equal(pipe2(in, O_NONBLOCK) | pipe2(out, O_NONBLOCK), 0);
    assert_true(fcntl(in[1], F_SETPIPE_SZ, sizeof bytes) > 0);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = byte_at(i);
    assert_int_equal(write(in[1], bytes, sizeof bytes), sizeof bytes);

    struct flood flood = flood_between(in[0], out[1]);
    assert_false(flood_pass(&flood, *state)); /* One burst is no flood. */
    for (int chunks = 0; !flood_pass(&flood, *state); chunks++) {
        assert_true(chunks < 100000);
        ring_commit(*state, RING_CHUNK);
    }
    assert_false(flood_pass(&flood, *state));
    assert_int_equal(read(out[0], bytes, sizeof bytes), EXCESS);
    assert_true(ends_at(bytes, EXCESS, EXCESS));
    assert_int_equal(read(in[0], bytes, sizeof bytes), FLOOD_END);
    assert_true(ends_at(bytes, FLOOD_END, sizeof bytes));
    assert_int_equal(close(flood.outlet), 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(close(in[i]) | close(out[i]), 0);
}

static int map_slate(void **state) {
    *state =
        mmap(NULL, sizeof(struct slate), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return *state == MAP_FAILED ? -1 : 0;
}

static int unmap_slate(void **state) {
    return munmap(*state, sizeof(struct slate));
}

static void a_slate_keeps_the_last_message_that_fits(void **state) {
    static char large[SLATE_SIZE + 1];
    SCOPED_BUF struct buf seen = {0};
    slate_read(*state, &seen);
    assert_int_equal(seen.len, 0);
    assert_int_equal(slate_write(*state, large, SLATE_SIZE), 0);
    assert_int_equal(slate_write(*state, "kept", 4), 0);
    assert_int_equal(slate_write(*state, large, sizeof large), -EMSGSIZE);
    slate_read(*state, &seen);
    slate_read(*state, &seen);
    assert_int_equal(slate_write(*state, NULL, 0), 0);
    slate_read(*state, &seen);
    assert_string_equal(buf_text(&seen), "keptkept");
}

/* Each message repeats one byte, which also gives its length. */
static _Noreturn void scribble(struct slate *slate) {
    static char message[SLATE_SIZE];
    for (unsigned char byte = 0;; byte++) {
        memset(message, byte, sizeof message);
        slate_write(slate, message, SLATE_SIZE - byte);
    }
}

static bool is_whole(const struct slate *slate) {
    SCOPED_BUF struct buf seen = {0};
    slate_read(slate, &seen);
    return seen.len > 0 && seen.len == SLATE_SIZE - (size_t)(unsigned char)seen.data[0] &&
           memcmp(seen.data, seen.data + 1, seen.len - 1) == 0;
}

static void a_slate_is_whole_whenever_its_writer_is_killed(void **state) {
    const struct slate *slate = *state;
    for (int round = 0; round < 20; round++) {
        uint64_t before = slate->version;
        pid_t writer = fork();
        assert_true(writer >= 0);
        if (writer == 0)
            scribble(*state);
        while (slate->version == before)
            usleep(100);
        bool whole_meanwhile = is_whole(slate);
        kill(writer, SIGKILL);
        assert_int_equal(waitpid(writer, NULL, 0), writer);
        assert_true(whole_meanwhile);
        assert_true(is_whole(slate));
    }
}

static bool fresh(const char *tail, bool terminal) {
    return line_is_fresh(tail, strlen(tail), true, terminal);
}

static void a_terminal_line_is_fresh_when_nothing_shows_on_it(void **state) {
    (void)state;
    assert_true(fresh("", true));
    assert_true(fresh("done\n", true));
    assert_true(fresh("\033[31mred\n\033[0m\033[?25h", true));
    assert_true(fresh(" 40%|####\r\033[K", true));
    assert_true(fresh(" 40%|####\033[2K\r", true));
    assert_false(fresh("\r 40%|####", true));
    assert_false(fresh(" 40%|####\r", true));
    assert_false(fresh(" 40%|####\033[K", true));
    assert_false(fresh("outer\ninner\n\033[A", true));
    assert_false(fresh("cut short\n\033[3", true));
    assert_false(line_is_fresh("\033[0m", 4, false, true));
}

static void elsewhere_only_a_newline_will_do(void **state) {
    (void)state;
    assert_true(fresh("", false));
    assert_true(fresh("done\n", false));
    assert_false(fresh("red\n\033[0m", false));
}

static void a_file_is_judged_where_the_next_write_lands(void **state) {
    (void)state;
    SCOPED_FD int fd = memfd_create("log", 0);
    assert_int_equal(line_is_fresh_in_file(fd), 1);
    assert_int_equal(fd_write_all(fd, "one\ntwo", 7), 0);
    assert_int_equal(line_is_fresh_in_file(fd), 0);
    lseek(fd, 4, SEEK_SET);
    assert_int_equal(line_is_fresh_in_file(fd), 1);
    fcntl(fd, F_SETFL, O_APPEND);
    assert_int_equal(line_is_fresh_in_file(fd), 0);
    SCOPED_FD int null = open("/dev/null", O_WRONLY);
    assert_true(line_is_fresh_in_file(null) < 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_prompt_reader_loses_nothing, map_ring, unmap_ring),
        cmocka_unit_test_setup_teardown(a_late_reader_gets_the_newest_bytes, map_ring, unmap_ring),
        cmocka_unit_test_setup_teardown(a_reader_is_told_where_bytes_went_past_the_ring, map_ring,
                                        unmap_ring),
        cmocka_unit_test_setup_teardown(a_flood_passes_but_for_its_end, map_ring, unmap_ring),
        cmocka_unit_test_setup_teardown(a_racing_writer_never_shows_torn_bytes, map_ring,
                                        unmap_ring),
        cmocka_unit_test_setup_teardown(a_slate_keeps_the_last_message_that_fits, map_slate,
                                        unmap_slate),
        cmocka_unit_test_setup_teardown(a_slate_is_whole_whenever_its_writer_is_killed, map_slate,
                                        unmap_slate),
        cmocka_unit_test(a_terminal_line_is_fresh_when_nothing_shows_on_it),
        cmocka_unit_test(elsewhere_only_a_newline_will_do),
        cmocka_unit_test(a_file_is_judged_where_the_next_write_lands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
