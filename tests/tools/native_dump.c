/* Captures native stacks as the watcher does: from a second thread that blocks all signals.
 *
 * Each line of input is "ROUNDS SECONDS PID...": capture every thread of those processes that many
 * times, each time with that deadline, then print the last result as one line of JSON.
 * With arguments, it first starts them as its own child, which the pid 0 stands for, and prints
 * that child's wait status at the end of input. */
#include "base/clock.h"
#include "base/text.h"
#include "probe/native/native.h"
#include "probe/native/task.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

typedef LIST(struct native_stack) stack_list;

static void add_threads(struct arena *arena, pid_t pid, stack_list *stacks) {
    SCOPED_DIR DIR *tasks = opendir(arena_printf(arena, "/proc/%d/task", pid));
    if (!tasks)
        *LIST_PUSH(arena, *stacks) = (struct native_stack){.pid = pid, .tid = pid, .seize = true};
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        int64_t tid;
        if (text_to_int(entry->d_name, &tid) < 0)
            continue;
        struct position where = {0};
        task_position(pid, (pid_t)tid, &where);
        *LIST_PUSH(arena, *stacks) = (struct native_stack){
            .pid = pid, .tid = (pid_t)tid, .seize = where.running, .sp = where.sp, .pc = where.pc};
    }
}

static void print_text(const char *key, const char *text) {
    printf(", \"%s\": \"", key);
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++)
        printf(*at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    putchar('"');
}

static void print_stack(const struct native_stack *stack) {
    printf("{\"pid\": %d, \"tid\": %d, \"running\": %d, \"paused\": %d, \"error\": %d, \"whole\": "
           "%d, \"frames\": [",
           stack->pid, stack->tid, stack->seize, stack->paused, -stack->error, stack->whole);
    FOR_EACH (frame, stack->frames) {
        printf("%s{\"pc\": %" PRIu64 ", \"state\": %" PRIu64 ", \"line\": %d, \"inlined\": %d",
               frame == stack->frames.at ? "" : ", ", frame->pc, frame->state, frame->line,
               frame->inlined);
        print_text("module", frame->module);
        print_text("function", frame->function);
        print_text("file", frame->file);
        putchar('}');
    }
    printf("]}");
}

static void serve(struct native_reader *reader, char *line, pid_t own_child) {
    long rounds = strtol(line, &line, 10), captured = 0, running = 0, paused = 0;
    double limit = strtod(line, &line), seconds = 0;
    SCOPED_ARENA struct arena arena = {0};
    stack_list stacks = {0};
    for (long round = 0; round < rounds; round++) {
        arena_release(&arena);
        stacks = (stack_list){0};
        for (char *at = line, *end;; at = end) {
            pid_t pid = (pid_t)strtol(at, &end, 10);
            if (end == at)
                break;
            add_threads(&arena, pid ? pid : own_child, &stacks);
        }
        double start = clock_steady();
        native_capture(reader, &arena, stacks.at, stacks.len, start + limit, NULL);
        seconds += clock_steady() - start;
        FOR_EACH (stack, stacks) {
            captured += !stack->error;
            running += !stack->error && stack->seize;
            paused += stack->paused;
        }
    }
    printf("{\"child\": %d, \"captured\": %ld, \"running\": %ld, \"paused\": %ld, \"seconds\": %f, "
           "\"stacks\": [",
           native_child(reader), captured, running, paused, seconds);
    FOR_EACH (stack, stacks) {
        printf("%s", stack == stacks.at ? "" : ", ");
        print_stack(stack);
    }
    puts("]}");
    fflush(stdout);
}

static void *serve_all(void *own_child) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    SCOPED(native_close) struct native_reader *reader = native_open();
    for (char line[4096]; fgets(line, sizeof line, stdin);)
        serve(reader, line, *(pid_t *)own_child);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc > 1 && text_equal(argv[1], NATIVE_CHILD_ARGUMENT))
        return native_child_main();
    pid_t child = 0;
    pthread_t server;
    if ((argc > 1 && posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) != 0) ||
        pthread_create(&server, NULL, serve_all, &child) != 0)
        return EXIT_FAILURE;
    pthread_join(server, NULL);
    int status;
    if (child && waitpid(child, &status, 0) == child)
        printf("{\"status\": %d}\n", status);
    return EXIT_SUCCESS;
}
