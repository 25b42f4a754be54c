#include "base/text.h"
#include "model/catalog.h"

#include <string.h>

static const char *const row_names[] = {"python", "native", "line", NULL};
static const char *const activity_names[] = {
    "collective", "send",     "receive",    "transport", "rendezvous", "backward", "device",
    "copy",       "compute",  "loader",     "queue",     "put",        "event",    "join",
    "child",      "lock",     "lock-poll",  "retry",     "prompt",     "debugger", "serve",
    "shutdown",   "farewell", "background", "worker",    "launcher",   "spawned",  "forked",
    "barrier",    "trainer",  "compile",    "callback",  "entry",      NULL};
static const char *const word_list_names[] = {
    "step",  "not-step",   "rank", "poll",       "file-call", "lock",      "connect", "clock",
    "batch", "checkpoint", "log",  "background", "secret",    "transient", NULL};

/* One line of a file. Each function here gives what is wrong with it, or NULL. */
struct line {
    struct arena *arena;
    struct catalog *catalog;
    const char *file;
    int number;
    string_list fields;
    size_t taken;
};

static bool is_gap(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r';
}

static bool is_visible(char letter) {
    return (unsigned char)letter > ' ' && letter != 0x7f;
}

/* Fields are bare or in double quotes, and # begins a comment. Every command waits for this, and
 * on fields so short strspn is several times slower than a loop. */
static const char *split(struct line *line, char *at) {
    for (;;) {
        while (is_gap(*at))
            at++;
        if (!*at || *at == '#')
            return NULL;
        bool quoted = *at == '"';
        *LIST_PUSH(line->arena, line->fields) = at += quoted;
        while (quoted ? *at != '"' && (is_visible(*at) || is_gap(*at)) : is_visible(*at))
            at++;
        if (*at && !is_visible(*at) && !is_gap(*at))
            return "there is a control character";
        if (quoted && !*at)
            return "a quote is not closed";
        if (quoted && at[1] && !is_gap(at[1]))
            return "a space must follow a closing quote";
        if (*at)
            *at++ = '\0';
    }
}

/* NULL at the end of the line. */
static const char *take(struct line *line) {
    return line->taken < line->fields.len ? line->fields.at[line->taken++] : NULL;
}

static const char *take_name(struct line *line, const char *const *names, const char *what,
                             int *ret) {
    const char *name = take(line);
    if (!name)
        return arena_printf(line->arena, "the %s is missing", what);
    *ret = enum_parse(names, name);
    return *ret < 0 ? arena_printf(line->arena, "there is no %s \"%s\"", what, name) : NULL;
}

static const char *parse_option(struct line *line, const char *option, struct catalog_row *row) {
    static const char *const keys[] = {"peer", "group", "thread", "lock",    "path",
                                       "rank", "world", "step",   "feeders", NULL};
    const char **values[] = {&row->peer, &row->group, &row->thread, &row->lock,   &row->path,
                             &row->rank, &row->world, &row->step,   &row->feeders};
    const char *equals = strchr(option, '=');
    if (!equals && row->label)
        return "there are two labels; one with spaces needs quotes";
    if (!equals) {
        row->label = text_clean_name(line->arena, option);
        return NULL;
    }
    const char *name = arena_strndup(line->arena, option, (size_t)(equals - option));
    int key = enum_parse(keys, name);
    if (key < 0)
        return arena_printf(line->arena, "there is no option \"%s\"", name);
    if (row->kind != ROW_PYTHON)
        return "only python rows have options";
    if (values[key] == &row->step && row->activity != ACT_TRAINER)
        return "only trainer rows have a step";
    *values[key] = equals + 1;
    return equals[1] ? NULL : arena_printf(line->arena, "%s= needs a variable", name);
}

static const char *parse_frames(struct line *line, enum row_kind kind) {
    int activity = 0;
    const char *problem = take_name(line, activity_names, "activity", &activity);
    if (problem)
        return problem;
    struct catalog_row row = {.kind = kind, .activity = (enum activity)activity};
    row.place = kind == ROW_LINE ? "*" : take(line);
    char *functions = arena_strdup(line->arena, take(line));
    if (!functions || !*functions || !*row.place)
        return "a pattern is missing";
    if (strchr(row.place, '|'))
        return "only a function may have alternatives; give each file or library a row";
    if (functions[0] == '|' || text_ends(functions, "|") || text_has(functions, "||"))
        return "an alternative is empty";
    if (kind == ROW_PYTHON && strchr(functions, '.'))
        return "a Python function is named without its class or module";
    if (kind == ROW_PYTHON)
        row.place =
            arena_printf(line->arena, "*%s%s", strchr("</", row.place[0]) ? "" : "/", row.place);
    for (const char *option; (option = take(line));)
        if ((problem = parse_option(line, option, &row)))
            return problem;
    while ((row.function = strsep(&functions, "|")))
        *LIST_PUSH(line->arena, line->catalog->rows) = row;
    return NULL;
}

static const char *parse_list(struct line *line, string_list *list) {
    if (line->taken == line->fields.len)
        return "the row lists nothing";
    if (!list->cap) {
        list->cap = line->fields.len - line->taken;
        list->at = ARENA_ARRAY(line->arena, const char *, list->cap);
    }
    for (const char *field; (field = take(line));)
        *LIST_PUSH(line->arena, *list) = field;
    return NULL;
}

static const char *parse_words(struct line *line) {
    int list = 0;
    const char *problem = take_name(line, word_list_names, "list of words", &list);
    for (size_t i = line->taken; !problem && i < line->fields.len; i++)
        if (strpbrk(line->fields.at[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            return "words are written in lower case";
    return problem ? problem : parse_list(line, &line->catalog->words[list]);
}

static const char *parse_rank_variable(struct line *line) {
    int source = 0;
    const char *problem = take_name(line, source_names, "source of ranks", &source);
    if (problem)
        return problem;
    const char *rank = take(line), *world = take(line);
    if (!rank || take(line))
        return "it takes the rank's variable, and perhaps the world size's";
    *LIST_PUSH(line->arena, line->catalog->rank_variables) =
        (struct rank_variable){(enum rank_source)source, rank, world};
    return NULL;
}

static const char *parse_message(struct line *line, bool raised) {
    int kind = 0;
    string_list texts = {0};
    const char *problem = take_name(line, incident_names, "kind of message", &kind);
    if (problem || (problem = parse_list(line, &texts)))
        return problem;
    FOR_EACH (text, texts)
        if (!(*text)[strspn(*text, " \t\r")])
            return "an empty text would fit every line";
    struct message_entry *entry = LIST_PUSH(line->arena, line->catalog->entries);
    *entry = entries_from_row(line->arena, (enum incident_kind)kind, &texts, raised);
    entry->origin = arena_printf(line->arena, "%s:%d", line->file, line->number);
    return NULL;
}

static const char *parse_table(struct line *line, bool heading) {
    struct table_row row = {.table = take(line), .file = line->file, .line = line->number};
    const char *problem = row.table ? parse_list(line, &row.cells) : "the table's name is missing";
    if (!problem && heading)
        *LIST_PUSH(line->arena, line->catalog->columns) = row;
    else if (!problem)
        *LIST_PUSH(line->arena, line->catalog->tables) = row;
    return problem;
}

static const char *parse_line(struct line *line) {
    struct catalog *catalog = line->catalog;
    const char *kind = take(line);
    if (!kind)
        return NULL;
    int row_kind = enum_parse(row_names, kind);
    if (row_kind >= 0)
        return parse_frames(line, (enum row_kind)row_kind);
    if (text_equal(kind, "package"))
        return parse_list(line, &catalog->packages);
    if (text_equal(kind, "source"))
        return parse_list(line, &catalog->sources);
    if (text_equal(kind, "library"))
        return parse_list(line, &catalog->libraries);
    if (text_equal(kind, "runtime"))
        return parse_list(line, &catalog->runtimes);
    if (text_equal(kind, "words"))
        return parse_words(line);
    if (text_equal(kind, "rank"))
        return parse_rank_variable(line);
    if (text_equal(kind, "exception") || text_equal(kind, "message"))
        return parse_message(line, text_equal(kind, "exception"));
    if (text_equal(kind, "table") || text_equal(kind, "columns"))
        return parse_table(line, text_equal(kind, "columns"));
    return arena_printf(line->arena, "there is no kind of row \"%s\"", kind);
}

static bool put_off(struct arena *arena, struct catalog *catalog, const char *line) {
    if (!catalog->puts_off_tables)
        return false;
    if (!text_starts(line, CATALOG_TABLE_WORD))
        return text_starts(line, "columns ");
    *LIST_PUSH(arena, catalog->unparsed) = line;
    return true;
}

void catalog_parse(struct arena *arena, struct catalog_file file, struct catalog *catalog,
                   string_list *problems) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *rest = file.text;
    string_list fields = {0};
    rest += text_starts(rest, byte_order_mark) ? strlen(byte_order_mark) : 0;
    struct entry_reader reader = {
        .arena = arena, .entries = &catalog->entries, .problems = problems, .file = file.name};
    for (int number = 1; *rest; number++) {
        const char *start = rest, *end = strchrnul(rest, '\n');
        rest = end + (*end != '\0');
        if (start == end || *start == '#' || put_off(arena, catalog, start))
            continue;
        char *text = arena_strndup(arena, start, (size_t)(end - start));
        if (entries_take(&reader, text, number))
            continue;
        struct line line = {.arena = arena,
                            .catalog = catalog,
                            .file = file.name,
                            .number = number,
                            .fields = {fields.at, 0, fields.cap}};
        const char *problem = split(&line, text);
        fields = line.fields;
        /* An indented line that is not understood may be a misspelt part of the entry. */
        if (line.fields.len && line.fields.at[0] == text)
            entries_finish(&reader);
        if (problem || (problem = parse_line(&line)))
            *LIST_PUSH(arena, *problems) =
                arena_printf(arena, "%s:%d: %s", file.name, number, problem);
    }
    entries_finish(&reader);
}

static const char *misfit(struct arena *arena, const struct catalog *catalog,
                          const struct table_row *row) {
    FOR_EACH (heading, catalog->columns) {
        if (!text_equal(heading->table, row->table))
            continue;
        size_t needed = 0;
        const char *names = "";
        FOR_EACH (column, heading->cells) {
            needed += **column != '[';
            names = arena_printf(arena, "%s %s", names, *column);
        }
        return row->cells.len >= needed
                   ? NULL
                   : arena_printf(arena, "too few cells for `table %s%s`", row->table, names);
    }
    return arena_printf(arena, "nothing reads a table \"%s\"", row->table);
}

void catalog_check_tables(struct arena *arena, struct catalog *catalog, string_list *problems) {
    FOR_EACH (row, catalog->tables) {
        const char *problem = misfit(arena, catalog, row);
        if (!problem)
            continue;
        *LIST_PUSH(arena, *problems) =
            arena_printf(arena, "%s:%d: %s", row->file, row->line, problem);
        row->table = NULL;
    }
    LIST_FILTER(row, catalog->tables, row->table != NULL);
}
