/* --notify. Neither curl's words nor the server's are ever quoted: both may hold the URL. */
#include "base/spawn.h"
#include "base/text.h"
#include "hooks/call.h"
#include "hooks/delivery.h"

#include <poll.h>
#include <string.h>
#include <strings.h>

static const double POST_SECONDS = 15;
static const int pauses_ms[] = {1000, 4000};

struct outcome {
    const char *problem; /* NULL once it has arrived. */
    bool passing;        /* Another try may fare better. */
};

const char *hooks_check_url(struct arena *arena, const char *url) {
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        return "the URL must begin with https:// or http://";
    if (!strcspn(strstr(url, "//") + strlen("//"), "/?#:"))
        return "the URL names no host";
    for (const unsigned char *at = (const unsigned char *)url; *at; at++)
        if (*at <= ' ' || *at == 0x7f)
            return "the URL has a space or a control character in it";
    const char *curl;
    return spawn_find(arena, "curl", &curl) == 0 ? NULL : "it needs curl, which is not in PATH";
}

static void put_setting(struct buf *out, const char *name, const char *value) {
    buf_printf(out, "%s = \"", name);
    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            buf_putc(out, '\\');
        buf_putc(out, *value == '\n' ? 'n' : *value);
    }
    buf_puts(out, "\"\n");
}

static struct outcome outcome_of_failure(struct arena *arena, int status) {
    static const struct {
        int status;
        struct outcome outcome;
    } known[] = {
        {3, {"curl cannot make sense of the URL", false}},
        {5, {"the proxy's name does not resolve", true}},
        {6, {"the server's name does not resolve", true}},
        {7, {"no connection could be made", true}},
        {28, {"the server does not answer", true}},
        {35, {"the TLS handshake failed", true}},
        {52, {"the server hung up", true}},
        {56, {"the connection broke, or a proxy refused it", true}},
        {60, {"the server's certificate is not trusted", false}},
        {-ETIMEDOUT, {"curl does not finish", true}},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].status == status)
            return known[i].outcome;
    return (struct outcome){status < 0
                                ? arena_printf(arena, "curl cannot be run: %s", strerror(-status))
                                : arena_printf(arena, "curl exited with status %d", status),
                            status > 0};
}

/* The URL goes in through standard input, where ps does not show it. -q keeps ~/.curlrc from
 * tracing it into a file. */
static struct outcome post(struct arena *arena, const char *settings, double seconds) {
    SCOPED_BUF struct buf output = {0};
    const char *words[] = {"curl",        "-q",
                           "--silent",    "--globoff",
                           "--proto",     "=http,https",
                           "--max-time",  arena_printf(arena, "%.3f", seconds),
                           "--header",    "Content-Type: application/json",
                           "--header",    "Expect:",
                           "--output",    "/dev/null",
                           "--write-out", "\\n%{http_code}",
                           "--config",    "-",
                           NULL};
    int status = call_run(
        &(struct call_order){.words = words, .input = settings, .seconds = seconds + POST_SECONDS},
        &output);
    if (status)
        return outcome_of_failure(arena, status);
    long code = strtol(call_last_words(arena, &output), NULL, 10);
    if (code / 100 == 2)
        return (struct outcome){0};
    return (struct outcome){arena_printf(arena, "the server answered with HTTP status %ld", code),
                            code == 408 || code == 429 || code >= 500};
}

const char *deliver_to_webhook(struct arena *arena, const struct hook_settings *settings,
                               const struct hook_news *news) {
    SCOPED_BUF struct buf request = {0};
    put_setting(&request, "url", settings->url);
    put_setting(&request, "data-binary", webhook_body(arena, settings, news));
    for (size_t tries = 0;; tries++) {
        struct outcome outcome =
            post(arena, buf_text(&request), settings->limit ? settings->limit : POST_SECONDS);
        if (!outcome.passing)
            return outcome.problem;
        if (tries == COUNT_OF(pauses_ms))
            return arena_printf(arena, "%s (tried %zu times)", outcome.problem, tries + 1);
        poll(NULL, 0, pauses_ms[tries]);
    }
}
