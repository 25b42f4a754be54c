#include "wrap/bell.h"

#include "base/scope.h"

#include <sys/eventfd.h>

int bell_create(void) {
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return bell < 0 ? last_error() : bell;
}

void bell_ring(int bell) {
    eventfd_write(bell, 1);
}

void bell_clear(int bell) {
    eventfd_t rings;
    eventfd_read(bell, &rings);
}
