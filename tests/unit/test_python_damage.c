/* Feeds the CPython reader a real interpreter's memory, damaged on the way. Much of the checking is
 * the sanitizers', and that each test ends. */
#include "base/hash.h"
#include "base/text.h"
#include "probe/python/reader.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cmocka.h>

static const char program[] = "import collections, os, pathlib, sys, threading\n"
                              "class Slotted: __slots__ = ('step', '__dict__')\n"
                              "class State: pass\n"
                              "def items():\n"
                              "    for item in zip(range(9), 'abcdefghi'): yield item\n"
                              "def train(state, slotted, point, path, lock, text='é🙂'):\n"
                              "    state.step = slotted.step = slotted.more = 1000\n"
                              "    table = {'loss': 0.5, 3: [b'x', -2**62], 'state': state}\n"
                              "    for item in items():\n"
                              "        with lock: os.write(1, b'.'); os.read(0, 1)\n"
                              "try: 1 / 0\n"
                              "except Exception as error: sys.last_value = error\n"
                              "threading.Thread(target=lambda: None).start()\n"
                              "while threading.active_count() > 1: pass\n"
                              "train(State(), Slotted(), collections.namedtuple('P', 'x')(1),\n"
                              "      pathlib.Path('/a') / 'b', threading.RLock())\n";

struct target {
    pid_t pid;
    int input;
    struct arena arena;
    mapping_list mappings;

    uint64_t random;
    unsigned one_in;       /* How rarely a word is damaged; 0 for never. */
    uint64_t forged[2];    /* An address, and the word that it seems to hold. */
    long reads_until_exit; /* Negative for never. */
};

static uint64_t next_random(struct target *target) {
    return hash_number(hash_number(0, ++target->random), 0);
}

static uint64_t damage(struct target *target, uint64_t word, uint64_t address, uint64_t neighbour) {
    uint64_t random = next_random(target);
    const uint64_t choices[] = {0,
                                UINT64_MAX,
                                (uint64_t)INT64_MIN,
                                INT64_MAX,
                                random,
                                random >> 52,
                                word ^ UINT64_C(1) << (random >> 58),
                                word + 16,
                                address & ~UINT64_C(63),
                                neighbour,
                                neighbour};
    return choices[random % COUNT_OF(choices)];
}

static ssize_t read_damaged(void *context, const struct iovec *ranges, size_t count,
                            void *ret_bytes, size_t size) {
    struct target *target = context;
    if (target->reads_until_exit == 0)
        return -ESRCH;
    target->reads_until_exit -= target->reads_until_exit > 0;
    struct remote_source process = remote_process(target->pid);
    ssize_t got = process.read(process.context, ranges, count, ret_bytes, size);

    uint64_t *words = ret_bytes;
    size_t total = got > 0 ? (size_t)got / WORD : 0;
    for (size_t range = 0, i = 0; range < count; range++) {
        for (size_t at = 0; at < ranges[range].iov_len && i < total; at += WORD, i++) {
            uint64_t address = (uintptr_t)ranges[range].iov_base + at;
            if (address == target->forged[0])
                words[i] = target->forged[1];
            if (target->one_in && next_random(target) % target->one_in == 0)
                words[i] = damage(target, words[i], address, words[next_random(target) % total]);
        }
    }
    return got;
}

static int start_target(void **state) {
    const char *python = getenv("UNSTALL_TEST_PYTHON");
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        return -1;
    struct target *target = *state = must_alloc(sizeof *target);
    target->pid = fork();
    if (target->pid == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        python = python ? python : "python3";
        execlp(python, python, "-Xutf8", "-c", program, NULL);
        _exit(127);
    }
    target->input = input[1];
    close(input[0]);
    close(output[1]);
    char ready;
    bool started = target->pid > 0 && read(output[0], &ready, 1) == 1;
    close(output[0]);
    return started ? memory_mappings(&target->arena, target->pid, &target->mappings) : -1;
}

static int end_target(void **state) {
    struct target *target = *state;
    if (target && target->pid > 0) {
        kill(target->pid, SIGKILL);
        waitpid(target->pid, NULL, 0);
        close(target->input);
        arena_release(&target->arena);
    }
    free(target);
    return 0;
}

static int open_reader(struct target *target, struct py_reader **ret) {
    struct py_identity identity;
    return py_open_source(target->pid, (struct remote_source){read_damaged, target},
                          &target->mappings, &identity, ret);
}

static struct target *healed(void **state) {
    struct target *target = *state;
    target->one_in = 0;
    target->forged[0] = 0;
    target->reads_until_exit = -1;
    return target;
}

static void check_value(struct py_reader *reader, const struct py_value *value) {
    assert_in_range(value->kind, PY_OTHER, PY_CODE);
    assert_true(strlen(value->type) < MAX_NAME);
    const char *text = py_text(reader, value);
    assert_true(!text || strlen(text) <= MAX_TEXT);
    py_item_list items;
    if (py_items(reader, value, 4, &items) == 0)
        assert_true(items.len <= 4);
}

/* Asks for everything. Gives `state.step`, 0 if it was not found, or py_begin's error. */
static int64_t read_everything(struct py_reader *reader) {
    struct py_state state;
    int error = py_begin(reader, &state);
    if (error)
        return error;
    int64_t step = 0;
    FOR_EACH (thread, state.threads) {
        assert_true(thread->frames.len <= PY_MAX_FRAMES && thread->tid >= 0);
        FOR_EACH (frame, thread->frames) {
            assert_true(strlen(frame->file) <= MAX_TEXT && strlen(frame->function) < MAX_NAME);
            assert_true(frame->line >= 0 && frame->instruction >= 0);
            py_variable_list variables = {0};
            py_variables(reader, frame, 3, 100, &variables);
            assert_true(variables.len <= 100);
            FOR_EACH (variable, variables)
                check_value(reader, &variable->value);
            struct py_value value;
            if (py_lookup(reader, frame, "state.step", &value) == 0)
                step = value.integer;
        }
    }
    struct py_exception exception;
    if (py_last_exception(reader, &exception) == 0)
        assert_true(exception.frames.len <= PY_MAX_FRAMES);
    SCOPED_ARENA struct arena arena = {0};
    string_list settings = py_environment(reader, &arena);
    FOR_EACH (setting, settings)
        assert_true(strlen(*setting) <= 2 * MAX_TEXT + 1);
    return step;
}

static void test_garbage(void **state) {
    static const unsigned rarities[] = {3, 30, 100, 300, 1000, 3000};
    const char *asked = getenv("UNSTALL_TEST_SEEDS");
    long seeds = asked ? strtol(asked, NULL, 10) : 120;
    int intact = 0, spoiled = 0;
    for (long seed = 0; seed < seeds; seed++) {
        struct target *target = healed(state);
        SCOPED(py_close) struct py_reader *reader = NULL;
        target->random = (uint64_t)seed << 32;
        target->one_in = seed % 5 ? 0 : 50;
        if (open_reader(target, &reader) < 0)
            continue;
        target->one_in = rarities[seed % COUNT_OF(rarities)];
        for (int round = 0; round < 4; round++)
            ++*(read_everything(reader) == 1000 ? &intact : &spoiled);
    }
    assert_true(intact > 0 && spoiled > 0);
}

static void test_what_a_torn_read_left_is_forgotten(void **state) {
    struct target *target = healed(state);
    SCOPED(py_close) struct py_reader *reader = NULL;
    assert_int_equal(open_reader(target, &reader), 0);
    target->one_in = 100;
    for (int round = 0; round < 20; round++)
        read_everything(reader);
    healed(state);
    struct py_state ignored;
    for (int round = 0; round < 256; round++)
        assert_int_equal(py_begin(reader, &ignored), 0);
    assert_int_equal(read_everything(reader), 1000);
}

static void test_exit_at_every_read(void **state) {
    for (long reads = 0;; reads++) {
        struct target *target = healed(state);
        SCOPED(py_close) struct py_reader *reader = NULL;
        target->reads_until_exit = reads;
        int error = open_reader(target, &reader);
        if (error) {
            assert_int_equal(error, -ESRCH);
            continue;
        }
        int64_t step = read_everything(reader);
        assert_true(step == -ESRCH || step == 0 || step == 1000);
        if (target->reads_until_exit > 0) {
            assert_int_equal(step, 1000);
            return;
        }
        assert_int_equal(read_everything(reader), -ESRCH);
    }
}

static void test_circular_lists(void **state) {
    struct target *target = healed(state);
    SCOPED(py_close) struct py_reader *reader = NULL;
    struct py_state seen;
    assert_int_equal(open_reader(target, &reader), 0);
    assert_int_equal(py_begin(reader, &seen), 0);
    assert_int_equal(seen.threads.len, 1);
    const py_frame_list frames = seen.threads.at[0].frames;
    assert_int_equal(frames.len, 2);
    uint64_t thread = py_word(reader, reader->interpreter + reader->layout.interpreter_threads);

    target->forged[0] = frames.at[1].address + reader->layout.frame_caller;
    target->forged[1] = frames.at[0].address;
    assert_int_equal(py_begin(reader, &seen), 0);
    assert_true(seen.threads.at[0].cut);
    assert_string_equal(seen.threads.at[0].frames.at[0].function, "train");
    assert_in_range(seen.threads.at[0].frames.len, 2, 8);

    target->forged[0] = thread + reader->layout.thread_next;
    target->forged[1] = thread;
    assert_int_equal(py_begin(reader, &seen), 0);
    assert_int_equal(seen.threads.len, 1);
}

static ssize_t refuse(void *context, const struct iovec *ranges, size_t count, void *ret_bytes,
                      size_t size) {
    (void)context, (void)ranges, (void)count, (void)ret_bytes, (void)size;
    return -EPERM;
}

static void test_named_without_permission(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    mapping_list mappings = memory_parse_mappings(
        &arena, "400000-401000 r-xp 00000000 08:01 1 /opt/bin/python\n"
                "7f0000000000-7f0000001000 r-xp 00000000 08:01 2 /opt/libpython3.14t.so.1.0\n");
    struct py_identity identity;
    struct py_reader *reader = NULL;
    struct remote_source source = {refuse, NULL};
    assert_int_equal(py_open_source(getpid(), source, &mappings, &identity, &reader), -EPERM);
    assert_true(identity.present && identity.supported && !reader);
    assert_string_equal(identity.name, "CPython 3.14t");
}

int main(void) {
    enum { SKIPPED = 77 };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_garbage),
        cmocka_unit_test(test_what_a_torn_read_left_is_forgotten),
        cmocka_unit_test(test_exit_at_every_read),
        cmocka_unit_test(test_circular_lists),
        cmocka_unit_test(test_named_without_permission),
    };
    if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == ENOSYS) {
        puts("Skipped: as under qemu-user, no process's memory can be read here.");
        return SKIPPED;
    }
    return cmocka_run_group_tests(tests, start_target, end_target);
}
