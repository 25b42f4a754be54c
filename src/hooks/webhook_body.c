/* What each kind of webhook is sent. Whatever came from the job is shown as it is, and can neither
 * call a channel's members nor pass for a link to somewhere else. */
#include "base/text.h"
#include "hooks/delivery.h"
#include "model/lookup.h"
#include "pod/self.h"
#include "report/report.h"

#include <string.h>

#define ZERO_WIDTH_SPACE "\xe2\x80\x8b"

/* In bytes. With all their marks, the lines stay within Discord's 2,000 characters. */
enum { LINE_LIMIT = 400, JOB_LIMIT = 200, BLOCK_LIMIT = 1900 };

/* By the URL's host and path. */
static const char *style_of(struct arena *arena, const char *url) {
    const char *start = strstr(url, "//");
    start = start ? start + strlen("//") : url;
    const char *path = start + strcspn(start, "/?#"),
               *user = memrchr(start, '@', (size_t)(path - start));
    start = user ? user + 1 : start;
    char *place = arena_printf(arena, "%.*s%.*s", (int)strcspn(start, ":/?#"), start,
                               (int)strcspn(path, "?#"), path);
    return lookup_label("webhook", text_lower(arena, place));
}

static void add_line(struct arena *arena, string_list *lines, const char *label, const char *text,
                     size_t limit) {
    if (text && *text)
        *LIST_PUSH(arena, *lines) =
            arena_printf(arena, "%s%s", label, text_clean(arena, text, strlen(text), limit));
}

static string_list lines_of(struct arena *arena, const struct hook_settings *settings,
                            const struct hook_news *news) {
    string_list lines = {0};
    add_line(arena, &lines, "", news->text, LINE_LIMIT);
    bool troubled = news->event != HOOK_FINISHED && news->verdict->settled;
    const struct finding *cause =
        troubled && news->verdict->findings.len ? news->verdict->findings.at : NULL;
    if (cause && cause->summary && !text_has(news->text, cause->summary))
        add_line(arena, &lines, "Cause: ", cause->summary, LINE_LIMIT);
    if (cause && cause->where.file)
        add_line(arena, &lines, "At: ", place_text(arena, &cause->where), JOB_LIMIT);
    add_line(arena, &lines, "Fix: ", cause ? cause->fix : NULL, LINE_LIMIT);
    add_line(arena, &lines, "Job: ", settings->job, JOB_LIMIT);
    add_line(arena, &lines, "Host: ", self_name(arena), JOB_LIMIT);
    return lines;
}

/* Slack has entities. Elsewhere a mention or a link is broken by a character that does not show. */
static const char *defused(char byte, bool entities) {
    switch (byte) {
    case '`':
        return "'";
    case '&':
        return entities ? "&amp;" : NULL;
    case '>':
        return entities ? "&gt;" : NULL;
    case '<':
        return entities ? "&lt;" : "<" ZERO_WIDTH_SPACE;
    case '@':
        return "@" ZERO_WIDTH_SPACE;
    default:
        return NULL;
    }
}

static const char *heading_of(struct arena *arena, const struct hook_news *news) {
    static const char *const headings[] = {[HOOK_STUCK] = "the job is stuck",
                                           [HOOK_RESTARTED] = "the job was restarted",
                                           [HOOK_GAVE_UP] = "gave up on the job",
                                           [HOOK_FINISHED] = "the job has finished"};
    return arena_printf(arena, "unstall: %s (attempt %d)", headings[news->event], news->attempt);
}

/* A heading, and the lines as a block of code, in which no chat looks for markup. */
static void put_chat_text(struct buf *out, const char *heading, const string_list *lines,
                          bool entities) {
    SCOPED_BUF struct buf text = {0};
    buf_printf(&text, "%s\n```\n", heading);
    FOR_EACH (line, *lines) {
        size_t before = text.len;
        for (const char *at = *line; *at; at++) {
            const char *safe = defused(*at, entities);
            buf_add(&text, safe ? safe : at, safe ? strlen(safe) : 1);
        }
        buf_putc(&text, '\n');
        if (text.len > BLOCK_LIMIT)
            buf_truncate(&text, before);
    }
    buf_puts(&text, "```");
    json_put_string(out, buf_text(&text));
}

/* An Adaptive Card's TextRun, unlike its TextBlock, is not read as Markdown. */
static void put_card(struct buf *out, const char *heading, const string_list *lines) {
    buf_puts(out, "{\"type\":\"message\",\"attachments\":[{\"contentType\":"
                  "\"application/vnd.microsoft.card.adaptive\",\"content\":{\"type\":"
                  "\"AdaptiveCard\",\"version\":\"1.2\",\"body\":[{\"type\":\"TextBlock\","
                  "\"weight\":\"bolder\",\"wrap\":true,\"text\":");
    json_put_string(out, heading);
    buf_putc(out, '}');
    FOR_EACH (line, *lines) {
        buf_puts(out, ",{\"type\":\"RichTextBlock\",\"inlines\":[{\"type\":\"TextRun\",\"text\":");
        json_put_string(out, *line);
        buf_puts(out, "}]}");
    }
    buf_puts(out, "]}}]}");
}

static void put_facts(struct arena *arena, struct buf *out, const struct hook_settings *settings,
                      const struct hook_news *news) {
    buf_printf(out, "\"schema\":%d,\"event\":\"%s\",\"attempt\":%d,\"message\":", REPORT_SCHEMA,
               hook_event_names[news->event], news->attempt);
    json_put_string(out, news->text);
    buf_puts(out, ",\"job\":");
    json_put_string(out, settings->job);
    buf_puts(out, ",\"host\":");
    json_put_string(out, self_name(arena));
    buf_puts(out, ",\"run_dir\":");
    json_put_string(out, text_clean_name(arena, settings->directory));
    buf_puts(out, ",\"verdict\":");
    report_json(out, news->verdict, NULL);
    buf_truncate(out, out->len - strlen("\n"));
}

const char *webhook_body(struct arena *arena, const struct hook_settings *settings,
                         const struct hook_news *news) {
    SCOPED_BUF struct buf body = {0};
    const char *style = style_of(arena, settings->url), *heading = heading_of(arena, news);
    string_list lines = lines_of(arena, settings, news);
    bool slack = text_equal(style, "slack"), discord = text_equal(style, "discord");
    if (text_equal(style, "card")) {
        put_card(&body, heading, &lines);
        return arena_strdup(arena, buf_text(&body));
    }
    buf_puts(&body, discord ? "{\"content\":" : "{\"text\":");
    put_chat_text(&body, heading, &lines, slack);
    if (slack) {
        buf_puts(&body, ",\"unfurl_links\":false,\"unfurl_media\":false");
    } else if (discord) {
        buf_puts(&body, ",\"allowed_mentions\":{\"parse\":[]}");
    } else if (!style) {
        buf_putc(&body, ',');
        put_facts(arena, &body, settings, news);
    }
    return arena_printf(arena, "%s}", buf_text(&body));
}
