#include "page/sections.h"

#include "report/logs.h"
#include "report/report.h"

#include <string.h>

enum { LONG_SUMMARY = 110, MOST_ROWS = 24, MOST_FINDINGS = 8 };

void html_headline(struct arena *arena, struct buf *out, const struct gist *gist) {
    const struct verdict *verdict = gist->verdict;
    html(out, "<header class=\"is-%s\"><p class=\"state\"><b>%s</b> <span>%s</span>",
         state_names[verdict->state], gist->word, gist->when);
    if (verdict->time > 0 && gist->casefile->source != CASEFILE_LOGS)
        html(out, " <time>%s UTC</time>", moment_text(arena, verdict->time));
    html(out, strlen(gist->summary) > LONG_SUMMARY ? "</p>\n<h1 class=\"long\">" : "</p>\n<h1>");
    html_prose(out, gist->summary);
    html(out, "</h1>\n");
    if (gist->casefile->timeline.command)
        html(out, "<p class=\"command\"><code>%s</code></p>\n", gist->casefile->timeline.command);
    html(out, "<dl>");
    FOR_EACH (fact, gist->facts)
        html(out, "<div><dt>%s</dt><dd>%s</dd></div>", fact->name, fact->value);
    html(out, "</dl></header>\n");
}

static void put_source(struct arena *arena, struct buf *out, const struct place *place) {
    if (place->file)
        html(out, "<div class=\"source\"><span title=\"%s\">%s</span><code>%s</code></div>",
             place->file, report_site(arena, place), place->text);
}

static void put_rows(struct arena *arena, struct buf *out, const struct gist *gist) {
    const struct verdict *verdict = gist->verdict;
    const struct finding *first = verdict->findings.at;
    FOR_SOME (row, verdict->rows, MOST_ROWS) {
        bool at_fault = row->ranks.len ? int_lists_meet(&row->ranks, &gist->culprits)
                                       : int_list_has(&first->pids, row->pid);
        html(out, "<div class=\"row%s\"><div><b>%s</b>", at_fault ? " fault" : "",
             report_who(arena, &row->ranks, row->pid));
        if (at_fault)
            html(out, " <em class=\"tag\">at fault</em>");
        if (row->hosts.len)
            html(out, "<small>%s</small>", hosts_text(arena, &row->hosts));
        html(out, "</div><div>");
        put_source(arena, out, &row->place);
        html(out, "<p>");
        html_prose(out, as_sentence(arena, report_doing(arena, row)));
        html(out, "</p></div></div>\n");
    }
    html_rest(out, MOST_ROWS, verdict->rows.len, "places");
}

static void put_paragraph(struct buf *out, const char *style, const char *label, const char *text) {
    html(out, "<p class=\"%s\">", style);
    if (label)
        html(out, "<b>%s</b> ", label);
    html_prose(out, text);
    html(out, "</p>\n");
}

static void put_evidence(struct arena *arena, struct buf *out, const struct gist *gist,
                         const struct finding *finding) {
    FOR_EACH (evidence, finding->evidence) {
        const struct quote *quote = report_find_quote(arena, &gist->casefile->logs, *evidence);
        if (!quote) {
            put_paragraph(out, "evidence", NULL, *evidence);
            continue;
        }
        html(out, "<blockquote class=\"source\"><span>%s</span><code>%s</code></blockquote>\n",
             report_quote_place(arena, quote), quote->text);
    }
}

static void put_candidates(struct arena *arena, struct buf *out, const char *title,
                           const candidate_list *list) {
    if (!list->len)
        return;
    html(out, "<h3>%s</h3><table class=\"candidates\">", title);
    FOR_EACH (candidate, *list) {
        html(out, "<tr><th>%s</th><td>", cause_names[candidate->cause]);
        html_prose(out, as_sentence(arena, candidate->why));
        html(out, "</td></tr>\n");
    }
    html(out, "</table>\n");
}

static void put_advice(struct arena *arena, struct buf *out, const struct finding *finding) {
    if (finding->fix)
        put_paragraph(out, "fix", report_advice_word(finding), as_sentence(arena, finding->fix));
    if (finding->cause == CAUSE_UNKNOWN)
        return;
    /* The reader may not have unstall, to ask it. */
    struct cause_page page = cause_page(arena, finding->cause);
    html(out, "<details class=\"cause\"><summary>About %s: %s</summary><pre>%s</pre></details>\n",
         cause_names[finding->cause], page.title, page.body);
}

static void put_first(struct arena *arena, struct buf *out, const struct gist *gist) {
    const struct finding *finding = gist->verdict->findings.at;
    const struct log_verdict *logs = &gist->casefile->logs;
    put_rows(arena, out, gist);
    if (finding->where.file && !gist_rows_show_line(gist, MOST_ROWS)) {
        html(out, "<div class=\"row fault\"><div><b>The line</b></div><div>");
        put_source(arena, out, &finding->where);
        html(out, "</div></div>\n");
    }
    put_evidence(arena, out, gist, finding);
    put_candidates(arena, out, "Candidates, the likeliest first", &logs->candidates);
    put_candidates(arena, out, "Ruled out", &logs->ruled_out);
    if (logs->next)
        html(out, "<p class=\"fix\"><b>To decide it next time</b> <code>%s</code></p>\n",
             logs->next);
    put_advice(arena, out, finding);
}

static void put_other(struct arena *arena, struct buf *out, const struct gist *gist,
                      const char *label, const struct finding *finding) {
    html(out, "<div class=\"also\"><h3>%s: ", label);
    html_prose(out, finding->summary);
    html(out, " <small>%s confidence</small></h3>\n", confidence_names[finding->confidence]);
    put_source(arena, out, &finding->where);
    put_evidence(arena, out, gist, finding);
    put_advice(arena, out, finding);
    html(out, "</div>\n");
}

void html_verdict(struct arena *arena, struct buf *out, const struct gist *gist) {
    size_t shown = MIN(gist->findings, (size_t)MOST_FINDINGS);
    if (shown)
        put_first(arena, out, gist);
    for (size_t i = 1; i < shown; i++)
        put_other(arena, out, gist, "Also", &gist->verdict->findings.at[i]);
    html_rest(out, shown, gist->findings, "findings");
    FOR_SOME (finding, gist->casefile->waste, MIN(gist->waste, (size_t)MOST_FINDINGS))
        put_other(arena, out, gist, "While it ran", finding);
    FOR_EACH (note, gist->verdict->notes)
        put_paragraph(out, "aside", "Note:", *note);
}
