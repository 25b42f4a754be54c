#include "top/panels.h"

#include "report/stack_groups.h"

static const char *name_of(struct arena *arena, const struct holdup *holdup) {
    return arena_printf(arena, "%s (%s)", report_who(arena, &holdup->ranks, holdup->pid),
                        holdup->role ? holdup->role : "a thread");
}

static void add_place(struct sheet *sheet, const struct place *place, bool user) {
    const char *file = stack_frame_file(&(struct frame){.file = place->file, .user = user});
    const char *function = place->function ? place->function : "?";
    if (user || !place->line)
        sheet_put(sheet, user ? INK_STRONG : INK_PLAIN, "%s", place_text(sheet->arena, place));
    else
        sheet_put(sheet, INK_PLAIN, "%s:%d", file ? file : "?", place->line);
    if (place->line)
        sheet_put(sheet, INK_PLAIN, " %s", function);
    if (place->text)
        sheet_put(sheet, user ? INK_PLAIN : INK_FAINT, "  %s", place->text);
}

static void add_holdup(struct sheet *sheet, const holdup_list *chain, const struct holdup *holdup) {
    struct arena *arena = sheet->arena;
    sheet_line(sheet);
    sheet_put(sheet, holdup->at_fault ? INK_BAD : INK_STRONG, "%c %s", holdup->at_fault ? '!' : ' ',
              name_of(arena, holdup));
    if (holdup->doing)
        sheet_fill(
            sheet, 4, 0,
            arena_printf(arena, " %s%s", holdup->ranks.len > 1 ? "each " : "", holdup->doing));
    if (holdup->place.file) {
        sheet_line(sheet);
        sheet_put(sheet, INK_PLAIN, "    at ");
        add_place(sheet, &holdup->place, true);
    }
    FOR_EACH (index, holdup->waits_for) {
        if ((size_t)*index >= chain->len)
            continue;
        const struct holdup *other = &chain->at[*index];
        sheet_line(sheet);
        sheet_put(sheet, INK_PLAIN, "    held up by %s",
                  other != holdup         ? name_of(arena, other)
                  : holdup->ranks.len > 1 ? "one of themselves"
                                          : "itself");
    }
}

static void add_title(struct sheet *sheet, const char *title) {
    sheet_line(sheet);
    sheet_line(sheet);
    sheet_put(sheet, INK_STRONG, "%s", title);
}

static void add_frames(struct sheet *sheet, const struct closeup *closeup, bool native,
                       const char *title) {
    FOR_EACH (frame, closeup->stack) {
        if (frame->native != native)
            continue;
        if (title)
            add_title(sheet, TAKE(title));
        sheet_line(sheet);
        sheet_put(sheet, INK_STRONG, "%c ", frame->user ? '>' : ' ');
        add_place(sheet, &frame->place, frame->user);
    }
}

void panel_closeup(struct sheet *sheet, const struct closeup *closeup) {
    if (closeup->note) {
        sheet_line(sheet);
        sheet_put(sheet, INK_STRONG, "Note: ");
        sheet_fill(sheet, 2, 0, closeup->note);
    }
    if (closeup->chain.len)
        add_title(sheet, "Chain of waits");
    FOR_EACH (holdup, closeup->chain)
        add_holdup(sheet, &closeup->chain, holdup);
    /* Native frames are the innermost, but would push the user's own lines off the screen. */
    add_frames(sheet, closeup, false, "Python stack, innermost first");
    add_frames(sheet, closeup, true, "Native stack, innermost first");
}
