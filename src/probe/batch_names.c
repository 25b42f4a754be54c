#include "probe/batch_names.h"

#include "base/text.h"
#include "model/lookup.h"
#include "probe/expression.h"

#include <ctype.h>
#include <string.h>

enum { MAX_STATEMENTS = 96, MAX_NAMES = 16 };

static void add(struct arena *arena, string_list *names, const char *name) {
    if (!string_list_has(names, name))
        *LIST_PUSH(arena, *names) = name;
}

static string_list names_in(struct arena *arena, const char *text, size_t length) {
    string_list names = {0};
    for (struct mention next = {.rest = arena_strndup(arena, text, length)};
         expression_next(arena, next.rest, &next);)
        add(arena, &names, next.name);
    return names;
}

/* What an assignment or the header of a `for` binds. */
static string_list targets_of(struct arena *arena, const char *text) {
    const char *in = text_starts(text, "for ") ? strstr(text + strlen("for"), " in ") : NULL;
    if (in)
        return names_in(arena, text + strlen("for"), (size_t)(in - text) - strlen("for"));
    string_list names = names_in(arena, text, strcspn(text, "="));
    LIST_FILTER(name, names, expression_assigned(text, *name));
    return names;
}

/* Whether the text speaks of the variable, or of a part of it. */
static bool mentions(struct arena *arena, const char *text, const char *name) {
    size_t length = strlen(name);
    for (struct mention next = {.rest = text}; expression_next(arena, next.rest, &next);)
        if (text_starts(next.name, name) && (!next.name[length] || next.name[length] == '.'))
            return true;
    return false;
}

static bool mentions_any(struct arena *arena, const char *text, const string_list *names) {
    FOR_EACH (name, *names)
        if (mentions(arena, text, *name))
            return true;
    return false;
}

/* The variables in an argument that reach the callee with their shapes as they are. */
static void add_plain(struct arena *arena, const char *argument, string_list *names) {
    for (struct mention next = {.rest = argument}; expression_next(arena, next.rest, &next);) {
        const char *name = next.name, *dot = strrchr(name, '.'), *bracket = next.rest;
        if (*bracket == '(' &&
            (lookup_fits("pure-name", name) || lookup_label("consumer-call", name)))
            continue;
        if (*bracket == '(' || *bracket == '[')
            (void)expression_items(arena, bracket, &next.rest);
        if (*bracket == '(' &&
            (lookup_fits("moving-method", dot) || lookup_fits("pure-method", dot)))
            name = arena_strndup(arena, name, (size_t)(dot - name));
        else if (*bracket == '(' || (*bracket == '[' && bracket[1] != '"' && bracket[1] != '\''))
            continue;
        if (*name && *name != '.' && !lookup_fits("no-batch", name))
            add(arena, names, name);
    }
}

static void add_arguments(struct arena *arena, const struct mention *call, string_list *names) {
    /* The second bracket is that of `grad(loss)(params, batch)`. */
    for (const char *rest = call->rest; *rest == '(';) {
        string_list arguments = expression_items(arena, rest, &rest);
        FOR_EACH (argument, arguments)
            add_plain(arena, *argument, names);
    }
}

struct reading {
    struct arena *arena;
    block script;
    struct model_test test;
    struct batch_names found;
    string_list bound;   /* So far in a round. */
    string_list state;   /* What is carried from round to round, or is overwritten by a step. */
    string_list results; /* Of a step, and what has been made of them. */
};

/* Whether the statement runs the model. */
static bool read_calls(struct reading *r, const struct statement *statement) {
    bool trains = script_reaches(r->script, (block){statement, 1}, "training", "training-call");
    bool runs = trains;
    for (struct mention call = {.rest = statement->text};
         expression_next(r->arena, call.rest, &call);) {
        if (*call.rest != '(' || call.name[0] == '.' || lookup_fits("pure-name", call.name) ||
            lookup_fits("moving-method", strrchr(call.name, '.')) ||
            !(trains || r->test.is_model(r->test.context, call.name)))
            continue;
        string_list names = {0};
        add_arguments(r->arena, &call, &names);
        FOR_EACH (name, names)
            if (!string_list_has(&r->results, *name))
                add(r->arena, &r->found.handed, *name);
        r->found.folded |= script_maker(r->script, call.name) != NULL;
        runs = true;
    }
    return runs;
}

static bool fetches(struct arena *arena, const char *text) {
    for (struct mention call = {.rest = text}; expression_next(arena, call.rest, &call);) {
        const char *dot = strrchr(call.name, '.');
        if (*call.rest == '(' && lookup_fits("batch-maker", dot ? dot + 1 : call.name))
            return true;
    }
    return lookup_fits("batch-fetch", text);
}

/* Whether anything but a `with` or `try` lies between the statement and its loop. */
static bool is_nested(block body, const struct statement *statement) {
    int indent = statement->indent;
    for (const struct statement *at = statement; at-- > body.at;) {
        if (at->indent >= indent)
            continue;
        if (!text_starts(at->text, "with ") && !text_starts(at->text, "try:"))
            return true;
        indent = at->indent;
    }
    return false;
}

static void read_statement(struct reading *r, block body, const struct statement *statement) {
    const char *text = statement->text;
    string_list targets = targets_of(r->arena, text);
    const char *value = targets.len ? expression_assigned(text, targets.at[0]) : NULL;
    size_t handed = r->found.handed.len;
    bool nested = is_nested(body, statement), runs = read_calls(r, statement);
    bool fetch = value && !runs && fetches(r->arena, text);
    bool augmented = value && strchr("+-*/", value[-2]);
    bool made = runs || (value && mentions_any(r->arena, value, &r->results));
    r->found.repeated |= nested && r->found.handed.len > handed;
    FOR_EACH (name, targets) {
        if (runs || (!string_list_has(&r->bound, *name) && value &&
                     (augmented || mentions(r->arena, value, *name))))
            add(r->arena, &r->state, *name);
        if (made)
            add(r->arena, &r->results, *name);
        if (fetch && !nested)
            add(r->arena, &r->found.fetched, *name);
        if (!nested && augmented && value[-2] == '+' && text_equal(value + (*value == ' '), "1"))
            add(r->arena, &r->found.counters, *name);
        add(r->arena, &r->bound, *name);
    }
}

static void read_header(struct reading *r, const char *header) {
    const char *items = text_starts(header, "for ") ? strstr(header, " in ") : NULL;
    if (!items)
        return;
    string_list targets = targets_of(r->arena, header);
    bool counts = false;
    for (struct mention call = {.rest = items}; expression_next(r->arena, call.rest, &call);) {
        size_t arguments = *call.rest == '(' ? expression_items(r->arena, call.rest, NULL).len : 0;
        counts |= *call.rest == '(' &&
                  (text_equal(call.name, "enumerate") ||
                   (text_ends(call.name, "range") && arguments < 3) ||
                   ((text_equal(call.name, "count") || text_equal(call.name, "itertools.count")) &&
                    arguments < 2));
    }
    FOR_EACH (name, targets) {
        add(r->arena, counts && name == targets.at ? &r->found.counters : &r->found.fetched, *name);
        add(r->arena, &r->bound, *name);
    }
}

struct batch_names batch_names_find(struct arena *arena, block script, block body,
                                    struct model_test test) {
    struct reading r = {.arena = arena, .script = script, .test = test};
    if (body.at > script.at)
        read_header(&r, body.at[-1].text);
    r.found.repeated = body.len > MAX_STATEMENTS;
    body.len = MIN(body.len, (size_t)MAX_STATEMENTS);
    FOR_EACH (statement, body)
        read_statement(&r, body, statement);
    LIST_FILTER(name, r.found.handed, !string_list_has(&r.state, *name));
    LIST_FILTER(name, r.found.fetched,
                !string_list_has(&r.state, *name) && !lookup_fits("no-batch", *name));
    /* Beside what each round makes anew, the rest are masks, tables and weights. */
    bool fresh = r.found.fetched.len;
    FOR_EACH (name, r.found.handed)
        fresh |= string_list_has(&r.bound, *name);
    LIST_FILTER(name, r.found.handed, !fresh || string_list_has(&r.bound, *name));
    r.found.handed.len = MIN(r.found.handed.len, (size_t)MAX_NAMES);
    r.found.fetched.len = MIN(r.found.fetched.len, (size_t)MAX_NAMES);
    return r.found;
}

/* `batch["x"]`, `batch[0]` of a tuple and `batch[:, 1:]` keep all the samples. */
static bool keeps_samples(const char *bracket) {
    return bracket[1] == '"' || bracket[1] == '\'' || text_starts(bracket, "[:,") ||
           text_starts(bracket, "[...") ||
           (isdigit((unsigned char)bracket[1]) && bracket[2] == ']');
}

bool batch_names_altered(block body, const char *name) {
    SCOPED_ARENA struct arena scratch = {0};
    FOR_EACH (statement, body) {
        const char *text = statement->text, *value = expression_assigned(text, name);
        if ((value && mentions(&scratch, value, name) && lookup_fits("batch-reshaping", text)) ||
            (mentions(&scratch, value ? value : text, name) && lookup_fits("batch-cutting", text)))
            return true;
        for (struct mention next = {.rest = text}; expression_next(&scratch, next.rest, &next);)
            if (text_equal(next.name, name) && *next.rest == '[' && !keeps_samples(next.rest))
                return true;
    }
    return false;
}
