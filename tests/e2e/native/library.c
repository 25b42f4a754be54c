/* A shared library with one exported function and one hidden one. */
#include <unistd.h>

__attribute__((noinline)) static void hidden_wait(void) {
    pause();
    __asm__ volatile("");
}

void library_wait(void) {
    hidden_wait();
    __asm__ volatile("");
}
