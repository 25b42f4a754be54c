/* Two threads of a C program take two mutexes in opposite order.
 *
 * Setup: gcc -g -O1 -pthread $JOB -o server
 * Launch: ./server
 * Cue: evicting
 * State: stuck
 * Cause: lock-wait
 */
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER, pool = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

static void *evict(void *unused) {
    pthread_mutex_lock(&pool);
    fputs("evicting\n", stderr);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&table); // blame
    return unused;
}

int main(void) {
    pthread_t evictor;
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&evictor, NULL, evict, NULL);
    pthread_mutex_lock(&table);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&pool); // blame
    return pthread_join(evictor, NULL);
}
