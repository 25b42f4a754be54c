/* A verdict as text. */
#include "report/report.h"

#include "base/text.h"

#include <string.h>

enum { MOST_ROWS = 10, MOST_FINDINGS = 3 };

static const struct heading {
    const char *word, *colour;
} headings[] = {
    [STATE_HEALTHY] = {"healthy", "32"}, [STATE_IDLE] = {"idle", "32"},
    [STATE_SLOW] = {"SLOW", "1;33"},     [STATE_STUCK] = {"STUCK", "1;31"},
    [STATE_FAILED] = {"FAILED", "1;31"}, [STATE_UNKNOWN] = {"NO PROGRESS", "1;33"},
};

static const struct heading *heading_of(const struct verdict *verdict) {
    static const struct heading ended = {"ended", "1"};
    return verdict->ended && verdict->state == STATE_HEALTHY ? &ended : &headings[verdict->state];
}

const char *report_state_word(const struct verdict *verdict) {
    return heading_of(verdict)->word;
}

const char *report_when(struct arena *arena, const struct verdict *verdict) {
    bool over = verdict->state == STATE_FAILED || verdict->ended;
    bool stands = verdict->stalled >= 1 && verdict->settled && verdict->state != STATE_FAILED &&
                  verdict->state != STATE_SLOW;
    return arena_printf(
        arena, "%s%s%s",
        stands ? arena_printf(arena, " for %s", text_duration(arena, verdict->stalled)) : "",
        verdict->has_step
            ? arena_printf(arena, " %s step %lld", over ? "after" : "at", (long long)verdict->step)
            : "",
        verdict->state == STATE_HEALTHY && verdict->step_time > 0
            ? arena_printf(arena, " (%.3g s a step)", verdict->step_time)
            : "");
}

void report_heading(struct arena *arena, struct buf *out, const struct verdict *verdict,
                    const char *word, bool colour) {
    static const char program[] = "unstall: ";
    const struct heading *heading = heading_of(verdict);
    word = word ? word : heading->word;
    const char *what = verdict->summary ? verdict->summary : "",
               *when = report_when(arena, verdict);
    if (verdict->hosts > 1 && verdict->state == STATE_HEALTHY)
        what = arena_printf(arena, "%s (%d hosts)", what, verdict->hosts);

    /* What has happened must stand whole on the first line, and matters more than when. */
    size_t needed = text_columns(program) + text_columns(word) + strlen(": ") + text_columns(what);
    bool apart = needed <= REPORT_COLUMNS && needed + text_columns(when) > REPORT_COLUMNS;
    SCOPED_BUF struct buf filled = {0};
    report_paragraph(&filled, program, "  ",
                     arena_printf(arena, "%s%s: %s", word, apart ? "" : when, what));
    if (apart)
        buf_printf(&filled, " %s\n", when);
    if (colour)
        buf_printf(out, "%s\033[%sm%s\033[0m%s", program, heading->colour, word,
                   filled.data + strlen(program) + strlen(word));
    else
        buf_puts(out, filled.data);
}

/* The function's name gives way first, then the start of the file's; the line number never does. */
static const char *place_cell(struct arena *arena, const struct place *place, size_t columns) {
    const char *text = place_text(arena, place);
    if (!place->line)
        return report_shorten(arena, text, columns);
    if (place->function && !text_equal(place->function, "<module>") &&
        text_columns(text) + strlen(" f...") <= columns)
        return report_shorten(arena, arena_printf(arena, "%s %s", text, place->function), columns);
    if (text_columns(text) <= columns)
        return text;
    while (text_columns(text) + strlen("...") > columns || !text_width(text, 1))
        text++;
    return arena_printf(arena, "...%s", text);
}

const char *report_advice_word(const struct finding *finding) {
    return finding->cause == CAUSE_UNKNOWN ? "Next" : "Fix";
}

const char *report_who(struct arena *arena, const int_list *ranks, int pid) {
    return ranks->len ? ranks_text(arena, ranks) : arena_printf(arena, "pid %d", pid);
}

const char *report_site(struct arena *arena, const struct place *place) {
    if (!place->file)
        return NULL;
    bool named = place->line && place->function && !text_equal(place->function, "<module>");
    const char *text = place_text(arena, place);
    return named ? arena_printf(arena, "%s in %s", text, place->function) : text;
}

struct cells {
    const char *who, *place, *code, *hosts;
};

static struct cells cells_of(struct arena *arena, const struct rank_row *row) {
    const struct place *place = &row->place;
    return (struct cells){
        .who = report_who(arena, &row->ranks, row->pid),
        .place = place->file ? place_cell(arena, place, REPORT_COLUMNS / 2) : "",
        .code = place->text ? place->text : "",
        .hosts = row->hosts.len ? hosts_text(arena, &row->hosts) : "",
    };
}

const char *report_doing(struct arena *arena, const struct rank_row *row) {
    return row->doing && row->ranks.len > 1
               ? arena_printf(arena, row->indirect ? "in each, %s" : "each %s", row->doing)
               : row->doing;
}

static const char *say_doing(struct arena *arena, const struct rank_row *row, const char *hosts) {
    const char *doing = report_doing(arena, row);
    if (!*hosts)
        return doing;
    return arena_printf(arena, "on %s%s%s", hosts, doing ? ": " : "", doing ? doing : "");
}

/* rank 2     train.py:9 report_spike  dist.barrier()
 *              waits in barrier                      */
static void put_rows(struct arena *arena, struct buf *out, const struct verdict *verdict) {
    size_t count = MIN(verdict->rows.len, (size_t)MOST_ROWS), who = 0, place = 0;
    struct cells *cells = ARENA_ARRAY(arena, struct cells, count);
    for (size_t i = 0; i < count; i++) {
        cells[i] = cells_of(arena, &verdict->rows.at[i]);
        who = MAX(who, text_columns(cells[i].who));
        place = MAX(place, text_columns(cells[i].place));
    }
    const char *margin = arena_printf(arena, "  %*s    ", (int)who, "");
    size_t used = 2 + who + 2 + place + 2;
    for (size_t i = 0; i < count; i++) {
        bool same = i && text_equal(cells[i].who, cells[i - 1].who) &&
                    text_equal(cells[i].hosts, cells[i - 1].hosts);
        const char *lead = arena_printf(arena, "  %-*s  ", (int)who, same ? "" : cells[i].who);
        if (*cells[i].place) {
            bool fits = used + text_columns(cells[i].code) <= REPORT_COLUMNS;
            int gap = fits && *cells[i].code ? (int)(place - text_columns(cells[i].place)) + 2 : 0;
            buf_printf(out, "%s%s%*s%s\n", lead, cells[i].place, gap, "",
                       fits ? cells[i].code : "");
            if (!fits && *cells[i].code)
                buf_printf(out, "%s%s\n", margin,
                           report_shorten(arena, cells[i].code,
                                          REPORT_COLUMNS -
                                              MIN(strlen(margin), (size_t)REPORT_COLUMNS / 2)));
        }
        const char *doing = say_doing(arena, &verdict->rows.at[i], same ? "" : cells[i].hosts);
        if (doing)
            report_paragraph(out, *cells[i].place ? margin : lead, margin, doing);
    }
    if (verdict->rows.len > count)
        buf_printf(out, "  ... and %zu more places; `unstall stacks` shows them all\n",
                   verdict->rows.len - count);
}

/* A word that no line can hold, such as a build's path in an error, keeps only its end. */
static const char *shorten_words(struct arena *arena, const char *text) {
    const size_t most = REPORT_COLUMNS - strlen("  ");
    SCOPED_BUF struct buf out = {0};
    for (text = text ? text : ""; *text;) {
        const char *end = text + strcspn(text, " ");
        if (text_width(text, (size_t)(end - text)) > most) {
            buf_puts(&out, "...");
            while (text_width(text, (size_t)(end - text)) > most - strlen("...") ||
                   !text_width(text, 1))
                text++;
        }
        end += *end == ' ';
        buf_add(&out, text, (size_t)(end - text));
        text = end;
    }
    return arena_strndup(arena, buf_text(&out), out.len);
}

static void put_finding(struct arena *arena, struct buf *out, const struct finding *finding,
                        bool first) {
    buf_putc(out, '\n');
    if (!first)
        report_paragraph(out, "  Also: ", "  ",
                         arena_printf(arena, "%s.", finding->summary ? finding->summary : ""));
    FOR_EACH (evidence, finding->evidence)
        report_paragraph(out, "  ", "  ", shorten_words(arena, *evidence));
    if (first && finding->evidence.len)
        buf_putc(out, '\n');
    if (finding->fix)
        report_paragraph(out, arena_printf(arena, "  %s: ", report_advice_word(finding)), "  ",
                         finding->fix);
    buf_printf(out, "  Confidence: %s. More: unstall explain %s\n",
               confidence_names[finding->confidence], cause_names[finding->cause]);
}

void report_text(struct buf *out, const struct verdict *verdict, bool colour) {
    SCOPED_ARENA struct arena arena = {0};
    size_t findings = verdict->settled ? verdict->findings.len : 0;
    report_heading(&arena, out, verdict, NULL, colour);
    if (findings && verdict->rows.len) {
        buf_putc(out, '\n');
        put_rows(&arena, out, verdict);
    }
    for (size_t i = 0; i < MIN(findings, (size_t)MOST_FINDINGS); i++)
        put_finding(&arena, out, &verdict->findings.at[i], i == 0);
    if (findings > MOST_FINDINGS)
        buf_printf(out, "\n  ... and %zu more findings; `unstall why --json` has them all\n",
                   findings - MOST_FINDINGS);
    FOR_EACH (note, verdict->notes)
        report_paragraph(out, "  Note: ", "  ", *note);
}
