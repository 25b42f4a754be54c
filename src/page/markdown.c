#include "page/page.h"

#include "base/text.h"
#include "model/signature.h"
#include "page/graph.h"
#include "page/markup.h"
#include "page/strips.h"
#include "page/traits.h"
#include "report/logs.h"
#include "report/report.h"

enum { MOST_ITEMS = 48, LINES_PER_ITEM = 4, MOST_VARIANTS = 8 };

struct draft {
    struct arena *arena;
    struct buf *out;
    const struct gist *gist;
    size_t most; /* Items of a list. */
};

static void put_rest(const struct draft *draft, size_t shown, size_t total, const char *things) {
    if (total > shown)
        markdown(draft->out, "\n*Not shown: %zu more %s.*\n", total - shown, things);
    markdown(draft->out, "\n");
}

/* Accepts NULL. */
static void put_paragraph(const struct draft *draft, const char *text) {
    if (text)
        markdown(draft->out, "%s\n\n", text);
}

/* Without its last bar. */
static void put_code_cell(const struct draft *draft, const char *text) {
    markdown(draft->out, "| ");
    markdown_code(draft->out, text, true);
    markdown(draft->out, " ");
}

static void put_place_cells(const struct draft *draft, const struct place *place) {
    put_code_cell(draft, report_site(draft->arena, place));
    put_code_cell(draft, place->text);
}

static const char *on_hosts(struct arena *arena, const char *who, const char *hosts) {
    return hosts && *hosts ? arena_printf(arena, "%s on %s", who, hosts) : who;
}

static void put_headline(const struct draft *draft) {
    const struct gist *gist = draft->gist;
    const struct casefile *casefile = gist->casefile;
    markdown(draft->out, "## %s: %s\n\n",
             arena_printf(draft->arena, "%s %s", gist->word, gist->when), gist->verdict->summary);
    FOR_EACH (fact, gist->facts)
        markdown(draft->out, "- **%s:** %s\n", fact->name, fact->value);
    if (gist->verdict->time > 0 && casefile->source != CASEFILE_LOGS)
        markdown(draft->out, "- **At:** %s UTC\n", moment_text(draft->arena, gist->verdict->time));
    if (casefile->timeline.command) {
        markdown(draft->out, "- **Command:** ");
        markdown_code(draft->out, casefile->timeline.command, false);
        markdown(draft->out, "\n");
    }
    markdown(draft->out, "\n");
}

static void put_rows(const struct draft *draft) {
    struct arena *arena = draft->arena;
    const struct verdict *verdict = draft->gist->verdict;
    if (!verdict->rows.len)
        return;
    markdown(draft->out, "| Who | Where | Line | Doing |\n|---|---|---|---|\n");
    FOR_SOME (row, verdict->rows, draft->most) {
        markdown(draft->out, "| %s ",
                 on_hosts(arena, report_who(arena, &row->ranks, row->pid),
                          hosts_text(arena, &row->hosts)));
        put_place_cells(draft, &row->place);
        markdown(draft->out, "| %s |\n", report_doing(arena, row));
    }
    put_rest(draft, draft->most, verdict->rows.len, "places");
}

/* A place, and what stands there. */
static void put_excerpt(const struct draft *draft, const char *place, const char *text) {
    markdown(draft->out, "At ");
    markdown_code(draft->out, place, false);
    markdown(draft->out, text ? ":\n\n" : ".\n\n");
    if (text)
        markdown_block(draft->out, text);
}

static void put_candidates(const struct draft *draft, const char *title,
                           const candidate_list *list) {
    if (!list->len)
        return;
    markdown(draft->out, "**%s:**\n\n", title);
    FOR_SOME (candidate, *list, draft->most)
        markdown(draft->out, "- %s: %s\n", cause_names[candidate->cause], candidate->why);
    put_rest(draft, draft->most, list->len, "causes");
}

/* All but the first have a label. */
static void put_finding(const struct draft *draft, const struct finding *finding,
                        const char *label) {
    bool first = !label;
    const struct log_verdict *logs = &draft->gist->casefile->logs;
    if (first)
        put_rows(draft);
    else
        markdown(draft->out, "### %s: %s\n\n", label, finding->summary);
    if (finding->where.file && !(first && gist_rows_show_line(draft->gist, draft->most)))
        put_excerpt(draft, report_site(draft->arena, &finding->where), finding->where.text);
    FOR_SOME (evidence, finding->evidence, draft->most) {
        const struct quote *quote = report_find_quote(draft->arena, logs, *evidence);
        if (quote)
            put_excerpt(draft, report_quote_place(draft->arena, quote), quote->text);
        else
            put_paragraph(draft, *evidence);
    }
    if (finding->evidence.len > draft->most)
        put_rest(draft, draft->most, finding->evidence.len, "pieces of evidence");
    if (first) {
        put_candidates(draft, "Candidates, the likeliest first", &logs->candidates);
        put_candidates(draft, "Ruled out", &logs->ruled_out);
    }
    if (finding->fix)
        markdown(draft->out, "**%s:** %s\n\n", report_advice_word(finding), finding->fix);
    if (first && logs->next) {
        markdown(draft->out, "**To decide it next time:**\n\n");
        markdown_block(draft->out, logs->next);
    }
}

static void put_verdict(const struct draft *draft) {
    const struct gist *gist = draft->gist;
    FOR_SOME (finding, gist->verdict->findings, MIN(gist->findings, draft->most))
        put_finding(draft, finding, finding == gist->verdict->findings.at ? NULL : "Also");
    if (gist->findings > draft->most)
        put_rest(draft, draft->most, gist->findings, "findings");
    FOR_SOME (finding, gist->casefile->waste, MIN(gist->waste, draft->most))
        put_finding(draft, finding, "While it ran");
    FOR_SOME (note, gist->verdict->notes, draft->most)
        markdown(draft->out, "Note: %s\n\n", *note);
}

static void put_waits(const struct draft *draft) {
    struct graph graph = graph_of(&draft->gist->casefile->waits);
    int shown = (int)MIN((size_t)graph.count, draft->most);
    markdown(draft->out, "### Who waits for whom\n\n");
    put_paragraph(draft, gist_staleness(draft->arena, draft->gist));
    markdown(draft->out,
             "| | Who | Where | Line | Doing | Waits for |\n|---|---|---|---|---|---|\n");
    for (int from = 0; from < shown; from++) {
        const struct holdup *holdup = graph.nodes[from];
        markdown(draft->out, holdup->at_fault ? "| %d | **At fault:** %s " : "| %d | %s ", from + 1,
                 on_hosts(draft->arena, holdup_text(draft->arena, holdup),
                          holdup->ranks.len < 2 ? holdup->host : NULL));
        put_place_cells(draft, &holdup->place);
        markdown(draft->out, "| %s |", holdup->doing);
        int said = 0;
        for (int to = 0; to < graph.count; to++)
            if (graph.waits[from][to] && !graph.indirect[from][to])
                markdown(draft->out, said++ ? ", %d" : " %d", to + 1);
        if (graph.cut[from])
            markdown(draft->out, said ? " and others" : " others");
        markdown(draft->out, graph.reaches[from][from] ? " (a cycle) |\n" : " |\n");
    }
    put_rest(draft, (size_t)shown, draft->gist->casefile->waits.len, "waits");
}

static void put_timeline(const struct draft *draft) {
    const struct gist *gist = draft->gist;
    SCOPED_BUF struct buf strips = {0};
    size_t count = gist->casefile->milestones.len, shown = MIN(count, draft->most);
    strips_draw(&strips, gist);
    if (strips.len || count)
        markdown(draft->out, "### Timeline\n\n");
    if (strips.len) {
        put_paragraph(draft, gist_lanes_caveat(gist));
        markdown_block(draft->out, strips.data);
    }
    if (!count)
        return;
    markdown(draft->out, "| UTC | After | Event | |\n|---|---|---|---|\n");
    for (size_t i = count - shown; i < count; i++) {
        const struct milestone *milestone = &gist->casefile->milestones.at[i];
        markdown(draft->out, "| %s | %s | %s | %s |\n", moment_text(draft->arena, milestone->time),
                 offset_text(draft->arena, gist, milestone->time),
                 milestone_word(draft->arena, gist, milestone), milestone->text);
    }
    put_rest(draft, shown, count, "events before these");
}

static void put_steps(const struct draft *draft) {
    const struct gait *gait = &draft->gist->gait;
    const char *usual = gait_text(draft->arena, gait);
    if (usual || gait->expenses.len)
        markdown(draft->out, "### Step times\n\n");
    put_paragraph(draft, usual);
    if (!gait->expenses.len)
        return;
    markdown(draft->out, "| Spent | Share | Mostly at | Line |\n|---|--:|---|---|\n");
    FOR_SOME (expense, gait->expenses, draft->most) {
        markdown(draft->out, "| %s | %s ", occupation_words[expense->occupation],
                 share_text(draft->arena, expense->share));
        put_place_cells(draft, &expense->place);
        markdown(draft->out, "|\n");
    }
    put_rest(draft, draft->most, gait->expenses.len, "rows");
}

static void put_stacks(const struct draft *draft) {
    const struct casefile *casefile = draft->gist->casefile;
    SCOPED_BUF struct buf text = {0};
    report_stacks(&text, casefile->history, casefile->snapshot, &(string_list){0},
                  (struct stacks_style){0});
    size_t lines = 0, shown = LINES_PER_ITEM * draft->most, kept = 0;
    for (size_t i = 0; i < text.len; i++)
        if (text.data[i] == '\n' && lines++ < shown)
            kept = i;
    if (!lines)
        return;
    buf_truncate(&text, kept);
    markdown(draft->out, "<details><summary>Stacks</summary>\n\n");
    put_paragraph(draft, gist_staleness(draft->arena, draft->gist));
    markdown_block(draft->out, text.data);
    if (lines > shown)
        put_rest(draft, shown, lines, "lines");
    markdown(draft->out, "</details>\n\n");
}

static void put_differences(const struct draft *draft, const trait_table *table, size_t count) {
    markdown(draft->out,
             "### Differences between hosts\n\n| Name | Value | Hosts |\n|---|---|---|\n");
    FOR_SOME (row, *table, MIN(count, draft->most))
        FOR_SOME (variant, row->variants, MIN(draft->most, (size_t)MOST_VARIANTS)) {
            put_code_cell(draft, variant == row->variants.at ? row->name : NULL);
            if (variant->value)
                put_code_cell(draft, variant->value);
            markdown(draft->out, variant->value ? "| %s |\n" : "| *none* | %s |\n",
                     hosts_text(draft->arena, &variant->hosts));
        }
    put_rest(draft, draft->most, count, "differences");
}

static void put_traits(const struct draft *draft) {
    trait_table table = trait_table_of(draft->arena, &draft->gist->casefile->timeline.makeups);
    size_t differing = 0, most = 2 * draft->most;
    FOR_EACH (row, table)
        differing += row->variants.len > 1;
    if (differing)
        put_differences(draft, &table, differing);
    LIST_FILTER(row, table, row->variants.len == 1);
    if (!table.len)
        return;
    markdown(draft->out, "<details><summary>Versions and settings</summary>\n\n"
                         "| | Name | Value |\n|---|---|---|\n");
    FOR_SOME (row, table, most) {
        markdown(draft->out, "| %s ",
                 row == table.at || row->kind != row[-1].kind ? trait_row_group(row) : "");
        put_code_cell(draft, row->name);
        put_code_cell(draft, row->variants.at->value);
        markdown(draft->out, "|\n");
    }
    put_rest(draft, most, table.len, "rows");
    markdown(draft->out, "</details>\n\n");
}

static void put_ending(const struct draft *draft, const char *version) {
    const struct casefile *casefile = draft->gist->casefile;
    if (casefile->output && *casefile->output) {
        markdown(draft->out, "<details><summary>The end of the output</summary>\n\n");
        markdown_block(draft->out, last_lines(casefile->output, draft->most));
        markdown(draft->out, "</details>\n\n");
    }
    if (draft->gist->absences.len || casefile->problems.len) {
        markdown(draft->out, "Not in this report:\n\n");
        FOR_EACH (absence, draft->gist->absences)
            markdown(draft->out, "- %s. %s\n", absence->name, absence->value);
        FOR_SOME (problem, casefile->problems, draft->most)
            markdown(draft->out, "- %s\n", *problem);
        put_rest(draft, draft->most, casefile->problems.len, "problems");
    }
    markdown(draft->out, "Made by unstall %s from %s, ", version, draft->gist->source);
    markdown_code(draft->out, casefile->name, false);
    markdown(draft->out, ". What looked like a secret reads `***`.\n");
}

void page_markdown(struct buf *out, const struct casefile *casefile, const char *version) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf text = {0};
    struct gist gist = gist_of(&arena, casefile);
    struct draft draft = {&arena, &text, &gist, MOST_ITEMS};
    /* With one item in each list it always fits, since markup.c bounds each text. */
    do {
        buf_truncate(&text, 0);
        markdown(&text, REPORT_SIGNATURE);
        put_headline(&draft);
        put_verdict(&draft);
        if (gist.has_waits)
            put_waits(&draft);
        put_timeline(&draft);
        put_steps(&draft);
        put_traits(&draft);
        if (casefile->snapshot)
            put_stacks(&draft);
        put_ending(&draft, version);
    } while (text_width(text.data, text.len) > PAGE_MARKDOWN_LIMIT && (draft.most /= 2));
    buf_add(out, text.data, text.len);
}
