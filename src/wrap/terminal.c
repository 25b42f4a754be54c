#include "wrap/terminal.h"

#include "base/scope.h"

#include <fcntl.h>
#include <string.h>
#include <termios.h>

int terminal_open_like(int real, int *ret_master, int *ret_slave) {
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    char path[64];
    SCOPED_FD int master = posix_openpt(flags);
    if (master < 0 || unlockpt(master) < 0 || ptsname_r(master, path, sizeof path) != 0)
        return last_error();
    SCOPED_FD int slave = open(path, flags);
    struct termios settings;
    if (slave < 0 || tcgetattr(real, &settings) < 0)
        return last_error();

    settings.c_oflag &= ~(tcflag_t)OPOST; /* The real terminal does that. */
    if (tcsetattr(slave, TCSANOW, &settings) < 0)
        return last_error();
    terminal_follow_size(real, master, &(struct winsize){0});

    *ret_master = take_fd(&master);
    *ret_slave = take_fd(&slave);
    return 0;
}

bool terminal_follow_size(int real, int master, struct winsize *known) {
    /* Looks again after each change, or keeper and relay could overtake each other. */
    bool changed = false;
    struct winsize size;
    while (ioctl(real, TIOCGWINSZ, &size) == 0 && memcmp(&size, known, sizeof size) != 0) {
        *known = size;
        changed = ioctl(master, TIOCSWINSZ, &size) == 0;
    }
    return changed;
}
