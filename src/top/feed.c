#include "top/feed.h"

#include "base/clock.h"
#include "base/signals.h"

#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

struct focus {
    bool wanted;
    int rank;
};

struct feed {
    struct top_source source;
    pthread_t thread;
    int ready;
    pthread_mutex_t lock; /* For all below. */
    pthread_cond_t changed;
    struct focus focus;
    bool refocused, closing;
    struct news news;
    int error;
};

void news_release(struct news *news) {
    arena_release(&news->overview_memory);
    arena_release(&news->closeup_memory);
}

void news_hand_over(struct news *to, struct news *from, bool overview, bool closeup) {
    if (overview && from->overview) {
        arena_release(&to->overview_memory);
        to->overview_memory = from->overview_memory;
        from->overview_memory = (struct arena){0};
        to->overview = TAKE(from->overview);
        to->came = from->came;
    }
    if (closeup && from->closeup) {
        arena_release(&to->closeup_memory);
        to->closeup_memory = from->closeup_memory;
        from->closeup_memory = (struct arena){0};
        to->closeup = TAKE(from->closeup);
    }
}

static void publish(struct feed *feed, struct news *news, int error) {
    pthread_mutex_lock(&feed->lock);
    news_hand_over(&feed->news, news, true, true);
    feed->error = error;
    pthread_mutex_unlock(&feed->lock);
    eventfd_write(feed->ready, 1);
}

/* Gives 1 if more may follow, 0 if not, or an error. */
static int fetch_overview(struct feed *feed) {
    SCOPED(news_release) struct news news = {0};
    struct overview *overview = ARENA_NEW(&news.overview_memory, struct overview);
    int error = feed->source.overview(feed->source.context, &news.overview_memory, overview);
    bool more = !error && !overview->verdict.ended && !feed->source.still;
    news.overview = error ? NULL : overview;
    news.came = clock_steady();
    publish(feed, &news, error);
    return error ? error : more;
}

static void fetch_closeup(struct feed *feed, int rank) {
    SCOPED(news_release) struct news news = {0};
    struct arena *arena = &news.closeup_memory;
    news.closeup = ARENA_NEW(arena, struct closeup);
    int error = feed->source.closeup(feed->source.context, arena, rank, news.closeup);
    if (error)
        news.closeup->note = error == -ESRCH
                                 ? "the job has ended"
                                 : arena_printf(arena, "it cannot be seen: %s", strerror(-error));
    news.closeup->rank = rank;
    publish(feed, &news, 0);
}

/* False once the feed is closing. Without `timed`, only a change of focus ends the wait. */
static bool await_turn(struct feed *feed, bool timed, double due, struct focus *ret) {
    struct timespec until = clock_timespec(due);
    pthread_mutex_lock(&feed->lock);
    for (int error = 0; !error && !feed->closing && !feed->refocused;)
        error = timed ? pthread_cond_timedwait(&feed->changed, &feed->lock, &until)
                      : pthread_cond_wait(&feed->changed, &feed->lock);
    bool open = !feed->closing;
    feed->refocused = false;
    *ret = feed->focus;
    pthread_mutex_unlock(&feed->lock);
    return open;
}

static void *work(void *given) {
    struct feed *feed = given;
    struct focus focus;
    int more = 1;
    for (double due = clock_steady(); more >= 0 && await_turn(feed, more, due, &focus);) {
        if (more && clock_steady() + 0.001 >= due) {
            due = clock_steady() + 1;
            more = fetch_overview(feed);
        }
        if (more >= 0 && focus.wanted)
            fetch_closeup(feed, focus.rank);
    }
    return NULL;
}

/* Signals are for the terminal's thread. */
static int start_thread(struct feed *feed) {
    sigset_t held = signals_but_crashes(), before;
    pthread_sigmask(SIG_BLOCK, &held, &before);
    int error = -pthread_create(&feed->thread, NULL, work, feed);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int feed_open(const struct top_source *source, struct feed **ret) {
    SCOPED_FD int ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (ready < 0)
        return last_error();
    SCOPED_FREE struct feed *feed = must_alloc(sizeof *feed);
    *feed = (struct feed){.source = *source, .ready = ready, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&feed->changed, &steady);
    pthread_condattr_destroy(&steady);
    int error = start_thread(feed);
    if (error)
        return error;
    (void)take_fd(&ready);
    *ret = TAKE(feed);
    return 0;
}

void feed_close(struct feed **pointer) {
    SCOPED_FREE struct feed *feed = TAKE(*pointer);
    if (!feed)
        return;
    pthread_mutex_lock(&feed->lock);
    feed->closing = true;
    pthread_cond_signal(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    pthread_join(feed->thread, NULL);
    pthread_cond_destroy(&feed->changed);
    news_release(&feed->news);
    close_fd(&feed->ready);
}

int feed_fd(const struct feed *feed) {
    return feed->ready;
}

void feed_focus(struct feed *feed, bool wanted, int rank) {
    pthread_mutex_lock(&feed->lock);
    feed->refocused |= wanted && (!feed->focus.wanted || feed->focus.rank != rank);
    feed->focus = (struct focus){wanted, rank};
    if (feed->refocused)
        pthread_cond_signal(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

int feed_take(struct feed *feed, struct news *news) {
    eventfd_t count;
    (void)eventfd_read(feed->ready, &count);
    pthread_mutex_lock(&feed->lock);
    news_hand_over(news, &feed->news, true, true);
    int error = feed->error;
    pthread_mutex_unlock(&feed->lock);
    return error;
}
