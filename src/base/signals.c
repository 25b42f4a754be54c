#include "base/signals.h"

#include <stddef.h>

sigset_t signals_heeded(const int *numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (; *numbers; numbers++) {
        struct sigaction action;
        if (sigaction(*numbers, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, *numbers);
    }
    return set;
}

sigset_t signals_but_crashes(void) {
    static const int crashes[] = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, 0};
    sigset_t set;
    sigfillset(&set);
    for (const int *number = crashes; *number; number++)
        sigdelset(&set, *number);
    return set;
}

void signals_die_of(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}
