#include "report/logs.h"

#include "base/text.h"
#include "report/report.h"

#include <string.h>

enum { MOST_CANDIDATES = 4, MOST_OTHERS = 2, MOST_QUOTES = 3 };

const struct quote *report_find_quote(struct arena *arena, const struct log_verdict *verdict,
                                      const char *evidence) {
    FOR_EACH (quote, verdict->quotes)
        if (text_equal(quote_text(arena, quote), evidence))
            return quote;
    return NULL;
}

const char *report_quote_place(struct arena *arena, const struct quote *quote) {
    return quote->line ? arena_printf(arena, "%s:%lld", quote->file, (long long)quote->line)
                       : quote->file;
}

/* The last `columns` of clean text. */
static const char *tail_of(const char *text, size_t columns) {
    size_t width = text_columns(text);
    for (; *text && (width > columns || !text_width(text, 1)); text++)
        width -= text_width(text, 1);
    return text;
}

/* The bytes of its first row, which ends with a word if that wastes little. */
static size_t row_size(const char *text, size_t columns) {
    size_t size = 0;
    while (text[size] && text_width(text, size + 1) <= columns)
        size++;
    const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;
    return space && (size_t)(space - text) > size * 2 / 3 ? (size_t)(space - text) : size;
}

/* A long line is shown from the message in it, without the logger's prefix. */
static const char *gist_of(struct arena *arena, const char *text, size_t room) {
    enum { SHORT_PREFIX = 40 };
    struct message_match match;
    size_t size = strlen(text);
    if (text_width(text, size) <= room || !messages_match(text, size, true, &match) ||
        match.begin <= SHORT_PREFIX)
        return text;
    const char *space = memrchr(text, ' ', match.begin);
    bool near = space && text + match.begin - space < SHORT_PREFIX;
    return arena_printf(arena, "...%s", near ? space : text + match.begin);
}

static void put_quote(struct arena *arena, struct buf *out, const struct quote *quote, int rows) {
    static const char margin[] = "    | ";
    size_t room = REPORT_COLUMNS - strlen(margin);
    const char *place = report_quote_place(arena, quote);
    const char *shown = tail_of(place, room);
    buf_printf(out, "  %s%s\n", shown == place ? "" : "...", shown);
    for (const char *text = gist_of(arena, quote->text, 2 * room);
         rows-- && *(text += strspn(text, " "));) {
        size_t size = row_size(text, room);
        buf_printf(out, "%s%s\n", margin,
                   rows ? arena_strndup(arena, text, size) : report_shorten(arena, text, room));
        text += size;
    }
}

static void put_place(struct arena *arena, struct buf *out, const struct place *place) {
    bool named = place->function && !text_equal(place->function, "<module>");
    const char *line = arena_printf(arena, "At %s%s%s%s%s", place_text(arena, place),
                                    named ? " in " : "", named ? place->function : "",
                                    place->text ? ": " : "", place->text ? place->text : "");
    buf_printf(out, "  %s\n", report_shorten(arena, line, REPORT_COLUMNS - 2));
}

static void put_evidence(struct arena *arena, struct buf *out, const struct log_verdict *verdict,
                         const struct finding *finding) {
    int quoted = 0, most = verdict->candidates.len ? MOST_QUOTES - 1 : MOST_QUOTES;
    if (finding->where.file)
        put_place(arena, out, &finding->where);
    FOR_EACH (evidence, finding->evidence) {
        const struct quote *quote = report_find_quote(arena, verdict, *evidence);
        if (!quote)
            report_paragraph(out, "  ", "  ", *evidence);
        else if (quoted++ < most)
            put_quote(arena, out, quote, quoted == 1 ? 3 : 2);
    }
}

static void put_candidates(struct arena *arena, struct buf *out, const candidate_list *list,
                           const char *title, size_t most) {
    if (list->len)
        buf_printf(out, "  %s\n", title);
    for (size_t i = 0; i < MIN(list->len, most); i++)
        report_paragraph(
            out, "    ", "      ",
            arena_printf(arena, "%s: %s", cause_names[list->at[i].cause], list->at[i].why));
}

static void put_first(struct arena *arena, struct buf *out, const struct log_verdict *verdict) {
    const struct finding *finding = verdict->verdict.findings.at;
    buf_putc(out, '\n');
    size_t before = out->len;
    put_evidence(arena, out, verdict, finding);
    if (out->len > before)
        buf_putc(out, '\n');
    put_candidates(arena, out, &verdict->candidates,
                   "Candidates, the likeliest first:", MOST_CANDIDATES);
    if (verdict->candidates.len)
        put_candidates(arena, out, &verdict->ruled_out, "Ruled out:", MOST_OTHERS);
    if (finding->fix)
        report_paragraph(out, "  Fix: ", "  ", finding->fix);
    if (verdict->next) {
        buf_puts(out, "  To decide it next time:\n");
        buf_printf(out, "    %s\n", verdict->next);
    }
    if (finding->cause != CAUSE_UNKNOWN)
        buf_printf(out, "  Confidence: %s. More: unstall explain %s\n",
                   confidence_names[finding->confidence], cause_names[finding->cause]);
}

static void put_other(struct arena *arena, struct buf *out, const struct log_verdict *verdict,
                      const struct finding *finding) {
    const struct quote *quote = NULL;
    for (size_t i = 0; !quote && i < finding->evidence.len; i++)
        quote = report_find_quote(arena, verdict, finding->evidence.at[i]);
    report_paragraph(out, "  Also: ", "  ",
                     quote && quote->line ? arena_printf(arena, "%s (%s:%lld).", finding->summary,
                                                         tail_of(quote->file, REPORT_COLUMNS / 2),
                                                         (long long)quote->line)
                                          : arena_printf(arena, "%s.", finding->summary));
}

void report_logs_text(struct buf *out, const struct log_verdict *verdict, bool colour) {
    SCOPED_ARENA struct arena arena = {0};
    const struct verdict *plain = &verdict->verdict;
    report_heading(&arena, out, plain, plain->state == STATE_UNKNOWN ? "UNDECIDED" : NULL, colour);
    if (plain->findings.len)
        put_first(&arena, out, verdict);
    for (size_t i = 1; i < MIN(plain->findings.len, (size_t)MOST_OTHERS + 1); i++)
        put_other(&arena, out, verdict, &plain->findings.at[i]);
    FOR_EACH (note, plain->notes)
        report_paragraph(out, "  Note: ", "  ", *note);
}

static void add_candidates(struct buf *out, const char *name, const candidate_list *list) {
    buf_printf(out, ",\"%s\":[", name);
    FOR_EACH (candidate, *list) {
        buf_printf(out, "%s{\"cause\":\"%s\"", candidate == list->at ? "" : ",",
                   cause_names[candidate->cause]);
        report_json_string(out, "why", candidate->why);
        buf_putc(out, '}');
    }
    buf_putc(out, ']');
}

void report_logs_json(struct buf *out, const struct log_verdict *verdict) {
    SCOPED_BUF struct buf extra = {0};
    buf_puts(&extra, "\"quotes\":[");
    FOR_EACH (quote, verdict->quotes) {
        buf_puts(&extra, quote == verdict->quotes.at ? "{\"file\":" : ",{\"file\":");
        json_put_string(&extra, quote->file);
        buf_printf(&extra, quote->line ? ",\"line\":%lld" : ",\"line\":null",
                   (long long)quote->line);
        report_json_string(&extra, "text", quote->text);
        buf_putc(&extra, '}');
    }
    buf_putc(&extra, ']');
    add_candidates(&extra, "candidates", &verdict->candidates);
    add_candidates(&extra, "ruled_out", &verdict->ruled_out);
    report_json_string(&extra, "next", verdict->next);
    report_json(out, &verdict->verdict, extra.data);
}
