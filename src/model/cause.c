#include "model/cause.h"

#include <string.h>

extern const char data_causes[];

const char *const cause_names[] = {CAUSE_NAMES, NULL};

/* A page is a line "== NAME: TITLE", an empty line, and its body. */
struct cause_page cause_page(struct arena *arena, enum cause cause) {
    const char *heading = arena_printf(arena, "== %s: ", cause_names[cause]);
    const char *title = strstr(data_causes, heading);
    if (!title)
        return (struct cause_page){"", ""};
    title += strlen(heading);
    const char *title_end = strchrnul(title, '\n');
    const char *body = title_end + strspn(title_end, "\n");
    const char *next = strstr(body, "\n== ");
    return (struct cause_page){
        .title = arena_strndup(arena, title, (size_t)(title_end - title)),
        .body = arena_strndup(arena, body, next ? (size_t)(next + 1 - body) : strlen(body)),
    };
}
