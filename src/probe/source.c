#include "probe/source.h"

#include "base/text.h"
#include "model/catalog.h"
#include "model/mask.h"
#include "probe/expression.h"

#include <ctype.h>
#include <string.h>

enum { TEXT_LIMIT = 120 };

struct source {
    struct arena *arena;
    const char *text;
    statement_list statements;
    LIST(struct source_site) sites;
};

/* Copies a string literal, counting its lines. Gives what follows it. */
static const char *take_string(const char *at, struct buf *out, int *line) {
    size_t quotes = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
    const char *end = at + quotes;
    while (*end && strncmp(end, at, quotes) != 0 && (*end != '\n' || quotes == 3)) {
        end += *end == '\\' && end[1];
        *line += *end++ == '\n';
    }
    end += *end == *at ? quotes : 0;
    if (quotes == 3) /* Prose, mostly, whose words must not be taken for code. */
        buf_puts(out, "\"...\"");
    else
        buf_add(out, at, (size_t)(end - at));
    return end;
}

/* Copies one statement, counting its lines. Gives the newline or terminator that ends it. */
static const char *take_statement(const char *at, struct buf *out, int *line) {
    for (int depth = 0; *at && (*at != '\n' || depth > 0);) {
        if (*at == '"' || *at == '\'') {
            at = take_string(at, out, line);
        } else if (*at == '#' || *at == '\r') {
            at = strchrnul(at, '\n');
        } else if (*at == '\n' || (*at == '\\' && (at[1] == '\n' || at[1] == '\r'))) {
            at = strchrnul(at, '\n');
            at += *at == '\n';
            at += strspn(at, " \t");
            ++*line;
            if (out->len && !strchr("([{ ", out->data[out->len - 1]) && !strchr(")]}", *at))
                buf_putc(out, ' ');
        } else {
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
            buf_putc(out, *at++);
        }
    }
    while (out->len && isspace((unsigned char)out->data[out->len - 1]))
        buf_truncate(out, out->len - 1);
    return at;
}

struct source *source_parse(struct arena *arena, const char *text) {
    struct source *source = ARENA_NEW(arena, struct source);
    *source = (struct source){.arena = arena, .text = arena_strdup(arena, text)};
    SCOPED_BUF struct buf out = {0};
    for (int line = 1; *text; line++) {
        struct statement statement = {.first = line, .indent = (int)strspn(text, " \t")};
        buf_truncate(&out, 0);
        text = take_statement(text + statement.indent, &out, &line);
        text += *text == '\n';
        statement.last = line;
        statement.text = arena_strdup(arena, buf_text(&out));
        if (out.len)
            *LIST_PUSH(arena, source->statements) = statement;
    }
    return source;
}

bool source_mentions(const struct source *source, const char *text) {
    FOR_EACH (statement, source->statements)
        if (strcasestr(statement->text, text))
            return true;
    return false;
}

const char *source_line(struct arena *arena, const struct source *source, int line) {
    const char *at = source->text;
    for (; at && line > 1; line--)
        at = (at = strchr(at, '\n')) ? at + 1 : NULL;
    if (!at || line < 1)
        return NULL;
    at += strspn(at, " \t");
    return mask_secrets(arena, at, strcspn(at, "\r\n"), TEXT_LIMIT);
}

static size_t name_length(const char *text) {
    size_t length = 0;
    while (expression_in_name(text[length]))
        length++;
    return length;
}

static bool opens_with(const char *text, const char *keyword) {
    text += text_starts(text, "async ") ? strlen("async ") : 0;
    return text_starts(text, keyword) && !expression_in_name(text[strlen(keyword)]);
}

static bool leaves_loop(const char *text) {
    return opens_with(text, "break") || opens_with(text, "return") || text_ends(text, ": break") ||
           text_has(text, ": return");
}

/* Looks for a call such as exists("x"), glob(pattern) or marker.exists(). */
static void find_polled_path(struct arena *arena, const char *text, struct source_site *site) {
    for (const char *at = text; *at && !site->path && !site->path_name;
         at += MAX(name_length(at), 1)) {
        size_t length = name_length(at);
        const char *dot = memrchr(at, '.', length), *method = dot ? dot + 1 : at;
        const char *argument = at + length + 1;
        if (at[length] != '(' ||
            !catalog_words(WORDS_FILE_CALL, method, (size_t)(at + length - method)))
            continue;
        const char *closing =
            *argument == '"' || *argument == '\'' ? strchr(argument + 1, *argument) : NULL;
        if (closing && strchr(",)", closing[1]))
            site->path = arena_strndup(arena, argument + 1, (size_t)(closing - argument - 1));
        else if (name_length(argument) && strchr(",)", argument[name_length(argument)]))
            site->path_name = arena_strndup(arena, argument, name_length(argument));
        else if (dot && *argument == ')')
            site->path_name = arena_strndup(arena, at, (size_t)(dot - at));
    }
}

static void describe_loop(struct source *source, const struct statement *header,
                          struct source_site *site) {
    const struct statement *end = source->statements.at + source->statements.len;
    struct loop *loop = &site->loop;
    bool is_while = opens_with(header->text, "while");
    loop->first = header->first;
    loop->header = mask_secrets(source->arena, header->text, strlen(header->text), TEXT_LIMIT);
    loop->header_polls = is_while && catalog_mentions(WORDS_POLL, header->text);
    /* The body may be on the header's line: `while True: time.sleep(1)`. */
    bool timed =
        catalog_mentions(WORDS_CLOCK, header->text) && !text_starts(header->text, "while True:");
    loop->open_ended = is_while ? loop->header_polls || !timed : text_has(header->text, "count(");
    for (const struct statement *at = header;
         at < end && (at == header || at->indent > header->indent); at++) {
        loop->last = at->last;
        loop->open_ended |= leaves_loop(at->text);
        loop->catches |= opens_with(at->text, "except");
        if (opens_with(at->text, "print"))
            continue;
        loop->polls |= catalog_mentions(WORDS_POLL, at->text) != 0;
        loop->connects |= catalog_mentions(WORDS_CONNECT, at->text) != 0;
        /* Entering a lock is not trying for it. */
        loop->locks |= !opens_with(at->text, "with") && catalog_mentions(WORDS_LOCK, at->text);
        find_polled_path(source->arena, at->text, site);
    }
    /* Rounds that carry no item, and look for a file each time, are a poll with a limit. */
    loop->open_ended |=
        text_starts(header->text, "for _ in") && loop->polls && (site->path || site->path_name);
}

/* Adds the plain names that a `with` statement enters. */
static void add_entered(struct arena *arena, const char *text, string_list *names) {
    for (text = strstr(text, "with") + strlen("with"); text; text = strchr(text, ',')) {
        text += strspn(text, ", (");
        size_t length = name_length(text);
        if (length && text[length] != '(' && text[length] != '[')
            *LIST_PUSH(arena, *names) = arena_strndup(arena, text, length);
    }
}

static void find_awaited(struct arena *arena, const char *text, struct source_site *site) {
    const char *acquire = strstr(text, ".acquire("), *name = acquire;
    if (acquire) {
        while (name > text && expression_in_name(name[-1]))
            name--;
        site->awaited = arena_strndup(arena, name, (size_t)(acquire - name));
    } else if (opens_with(text, "with")) {
        add_entered(arena, text, &site->held);
        if (site->held.len)
            site->awaited = site->held.at[--site->held.len];
    }
}

static void describe(struct source *source, const struct statement *statement,
                     struct source_site *site) {
    site->text = mask_secrets(source->arena, statement->text, strlen(statement->text), TEXT_LIMIT);
    find_awaited(source->arena, statement->text, site);
    int indent = statement->indent + 1;
    for (size_t i = (size_t)(statement - source->statements.at) + 1; i-- > 0 && indent > 0;) {
        const struct statement *block = &source->statements.at[i];
        const char *text = block->text;
        if (block->indent >= indent)
            continue;
        indent = block->indent;
        if (opens_with(text, "def") || opens_with(text, "class"))
            break;
        if (opens_with(text, "for") || opens_with(text, "while")) {
            site->loop.outermost = block->first;
            if (site->loop.depth++ == 0)
                describe_loop(source, block, site);
        } else if (opens_with(text, "with") && block != statement) {
            add_entered(source->arena, text, &site->held);
        } else if (!site->loop.depth && block != statement && !text_has(text, "__name__")) {
            site->in_branch |= opens_with(text, "if") || opens_with(text, "elif") ||
                               opens_with(text, "else") || opens_with(text, "except");
        }
    }
}

const struct source_site *source_site(struct source *source, int line) {
    FOR_EACH (site, source->sites)
        if (site->line == line)
            return site;
    FOR_EACH (statement, source->statements) {
        if (statement->first <= line && line <= statement->last) {
            struct source_site *site = LIST_PUSH(source->arena, source->sites);
            site->line = line;
            describe(source, statement, site);
            return site;
        }
    }
    return NULL;
}

const statement_list *source_statements(const struct source *source) {
    return &source->statements;
}
