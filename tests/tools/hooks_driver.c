/* hooks_driver fire LIMIT WAIT EVENT...   tells $EXEC and $UNSTALL_NOTIFY, with the signals of a
 *                                         steward, and waits that long for them
 * hooks_driver check | requeue HOST...    asks Slurm */
#include "base/text.h"
#include "hooks/delivery.h"
#include "hooks/requeue.h"
#include "wrap/setup.h"

#include <fcntl.h>
#include <stdio.h>

static void say(void *context, const char *lines) {
    (void)context;
    dprintf(STDOUT_FILENO, "%s", lines);
}

static void fire(char **words) {
    struct finding finding = {.cause = CAUSE_LOCK_WAIT, .summary = "a \"lock\" in C:\\é"};
    struct verdict verdict = {.state = STATE_STUCK, .settled = true, .findings = {&finding, 1, 1}};
    struct hooks *hooks = hooks_open(
        &(struct hook_settings){getenv("EXEC"), getenv(NOTIFY_VARIABLE), "python train.py", ".",
                                say, .limit = strtod(words[0], NULL)});
    SCOPED_FD int stray = open("/etc/passwd", O_RDONLY);
    for (int i = 2; words[i]; i++)
        for (enum hook_event event = HOOK_STUCK; event <= HOOK_FINISHED; event++)
            if (text_equal(words[i], hook_event_names[event]))
                hooks_fire(hooks, &(struct hook_news){event, i - 1, "It is $(stuck).", &verdict});
    hooks_close(&hooks, strtod(words[1], NULL));
}

int main(int argc, char **argv) {
    SCOPED_ARENA struct arena arena = {0};
    setup_ignore_signals();
    if (argc > 3 && text_equal(argv[1], "fire")) {
        fire(argv + 2);
        return 0;
    }
    string_list hosts = {0};
    for (int i = 2; i < argc; i++)
        *LIST_PUSH(&arena, hosts) = argv[i];
    const char *problem =
        text_equal(argv[1], "requeue") ? requeue_ask(&arena, &hosts) : requeue_check(&arena);
    dprintf(STDOUT_FILENO, "answer: %s\n", problem ? problem : "fine");
    return 0;
}
