#include "top/panels.h"

#include "report/report.h"

#include <string.h>

static enum ink ink_of_state(enum state state) {
    return !is_alarm(state)                                ? INK_GOOD
           : state == STATE_STUCK || state == STATE_FAILED ? INK_BAD
                                                           : INK_WARY;
}

static void add_remark(struct sheet *sheet, const char *label, size_t lines, const char *text) {
    sheet_line(sheet);
    sheet_put(sheet, INK_STRONG, "  %s: ", label);
    sheet_fill(sheet, 2, lines, text);
}

static void add_culprit(struct sheet *sheet, const struct finding *finding) {
    struct arena *arena = sheet->arena;
    const struct place *where = &finding->where;
    if (!finding->ranks.len && !finding->hosts.len && !where->file)
        return;
    sheet_line(sheet);
    if (finding->ranks.len || finding->hosts.len)
        sheet_put(sheet, INK_STRONG, "  %s",
                  finding->ranks.len ? ranks_text(arena, &finding->ranks)
                                     : hosts_text(arena, &finding->hosts));
    if (where->file)
        sheet_put(sheet, INK_PLAIN, "  %s  %s", place_text(arena, where),
                  where->text ? where->text : "");
}

void panel_verdict(struct sheet *sheet, const struct verdict *verdict, bool full) {
    sheet_line(sheet);
    sheet_put(sheet, ink_of_state(verdict->state), "%s", report_state_word(verdict));
    sheet_fill(sheet, 2, 2,
               arena_printf(sheet->arena, "%s: %s", report_when(sheet->arena, verdict),
                            verdict->summary ? verdict->summary : ""));
    const struct finding *finding = verdict->findings.at;
    if (full && verdict->settled && verdict->findings.len) {
        add_culprit(sheet, finding);
        if (finding->fix)
            add_remark(sheet, report_advice_word(finding), 3, finding->fix);
    }
    if (full && verdict->notes.len)
        add_remark(sheet, "Note", 1, verdict->notes.at[verdict->notes.len - 1]);
}

void panel_whole_verdict(struct sheet *sheet, const struct verdict *verdict) {
    SCOPED_BUF struct buf text = {0};
    report_text(&text, verdict, false);
    for (const char *at = buf_text(&text); *at;) {
        size_t size = strcspn(at, "\n");
        sheet_line(sheet);
        sheet_fill(sheet, strspn(at, " "), 0, arena_strndup(sheet->arena, at, size));
        at += size + (at[size] != '\0');
    }
}
