#include "check/show.h"

#include "base/text.h"
#include "report/report.h"

#include <string.h>

/* Past MOST_FLAWS, the first of each check stands for the rest. */
enum { MOST_FLAWS = 8, MOST_GAPS = 3 };

static size_t count_grade(const struct judgement *judgement, enum grade grade) {
    size_t count = 0;
    FOR_EACH (flaw, judgement->flaws)
        count += flaw->grade == grade;
    return count;
}

static const char *say_count(struct arena *arena, size_t count, const char *thing) {
    return arena_printf(arena, "%zu %s%s", count, thing, count == 1 ? "" : "s");
}

static void put_heading(struct arena *arena, struct buf *out, const struct survey *survey,
                        const struct judgement *judgement, bool colour) {
    static const char *const words[][2] = {[CHECK_CLEAN] = {"ready", "32"},
                                           [CHECK_WARNS] = {"CAUTION", "1;33"},
                                           [CHECK_UNSURE] = {"NOT SURE", "1;33"},
                                           [CHECK_FAILS] = {"NOT READY", "1;31"}};
    const char *const *word = words[judgement->outcome];
    const char *hosts = say_count(arena, survey->hosts.len, "host");
    size_t errors = count_grade(judgement, GRADE_ERROR),
           warnings = count_grade(judgement, GRADE_WARNING);
    if (colour)
        buf_printf(out, "unstall: \033[%sm%s\033[0m: ", word[1], word[0]);
    else
        buf_printf(out, "unstall: %s: ", word[0]);
    if (errors)
        buf_printf(
            out, "%s would break a launch on %s%s\n", say_count(arena, errors, "fault"), hosts,
            warnings ? arena_printf(arena, "; %s", say_count(arena, warnings, "warning")) : "");
    else if (warnings)
        buf_printf(out, "%s for a launch on %s\n", say_count(arena, warnings, "warning"), hosts);
    else
        buf_printf(out, "no fault found on %s%s\n", hosts,
                   judgement->outcome == CHECK_UNSURE ? ", but not all could be checked" : "");
}

static const char *say_hosts(struct arena *arena, const struct survey *survey,
                             const int_list *hosts) {
    return hosts->len > 2 && hosts->len == survey->hosts.len
               ? "every host"
               : survey_name_hosts(arena, survey, hosts);
}

/* A flaw, and the hosts of those that it stands for. */
struct entry {
    const struct flaw *flaw;
    int_list others;
};

static void put_entry(struct arena *arena, struct buf *out, const struct survey *survey,
                      const struct entry *entry, bool colour) {
    const struct flaw *flaw = entry->flaw;
    SCOPED_BUF struct buf text = {0};
    const char *likewise = entry->others.len
                               ? arena_printf(arena, " More of the kind on %s.",
                                              say_hosts(arena, survey, &entry->others))
                               : "";
    report_paragraph(&text, "    ", "    ",
                     arena_printf(arena, "%s: %s%s%s", say_hosts(arena, survey, &flaw->hosts),
                                  flaw->summary, text_ends(flaw->summary, ".") ? "" : ".",
                                  likewise));
    buf_printf(out, "  %s %s", check_mark(flaw->grade, colour), text.data + strlen("    "));
    report_paragraph(out, "    Fix: ", "    ", arena_printf(arena, "%s.", flaw->fix));
}

static void put_flaws(struct arena *arena, struct buf *out, const struct survey *survey,
                      const struct judgement *judgement, enum grade least, bool colour) {
    LIST(struct entry) entries = {0};
    size_t total = 0, hidden = 0;
    FOR_EACH (flaw, judgement->flaws)
        total += flaw->grade >= least;
    for (size_t i = 0; i < total; i++) {
        const struct flaw *flaw = &judgement->flaws.at[i];
        struct entry *alike = NULL;
        FOR_EACH (entry, entries)
            if (total > MOST_FLAWS && entry->flaw->grade == flaw->grade &&
                text_equal(entry->flaw->check, flaw->check))
                alike = entry;
        hidden += alike || entries.len == MOST_FLAWS;
        if (alike)
            FOR_EACH (host, flaw->hosts)
                int_list_add(arena, &alike->others, *host);
        else if (entries.len < MOST_FLAWS)
            LIST_PUSH(arena, entries)->flaw = flaw;
    }
    buf_puts(out, entries.len ? "\n" : "");
    FOR_EACH (entry, entries)
        put_entry(arena, out, survey, entry, colour);
    if (hidden)
        buf_printf(out, "  ... and %zu more; `unstall check --json` has them all\n", hidden);
}

static void put_gaps(struct arena *arena, struct buf *out, const struct survey *survey,
                     const struct judgement *judgement) {
    buf_puts(out, judgement->gaps.len ? "\n" : "");
    for (size_t i = 0; i < MIN(judgement->gaps.len, (size_t)MOST_GAPS); i++) {
        const struct gap *gap = &judgement->gaps.at[i];
        report_paragraph(
            out, "  Not checked ", "    ",
            arena_printf(arena, "on %s: %s.", say_hosts(arena, survey, &gap->hosts), gap->summary));
    }
    if (judgement->gaps.len > MOST_GAPS)
        buf_printf(out, "  ... and %zu more that could not be checked\n",
                   judgement->gaps.len - MOST_GAPS);
}

void check_show_text(struct buf *out, const struct survey *survey,
                     const struct judgement *judgement, bool whole, bool colour) {
    SCOPED_ARENA struct arena arena = {0};
    put_heading(&arena, out, survey, judgement, colour);
    buf_putc(out, '\n');
    check_show_table(out, survey, judgement, colour);
    put_flaws(&arena, out, survey, judgement, whole ? GRADE_NOTE : GRADE_WARNING, colour);
    put_gaps(&arena, out, survey, judgement);
}
