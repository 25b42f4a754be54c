#include "model/entries.h"

#include "base/text.h"
#include "model/pattern.h"

#include <string.h>

static const char spaces[] = " \t\r";
static const char *const role_names[] = {"cause", "echo", "hint", "noise", NULL};
static const char *const detail_names[] = {"match", "sample", "says", "fix", NULL};
enum detail { DETAIL_MATCH, DETAIL_SAMPLE, DETAIL_SAYS, DETAIL_FIX };

/* Each function here that gives text gives what is wrong, or NULL. */

static const char *parse_causes(struct arena *arena, char *names, cause_list *causes) {
    for (const char *name; (name = strsep(&names, ","));) {
        int cause = enum_parse(cause_names, name);
        if (cause < 0)
            return arena_printf(arena, "there is no cause \"%s\"", name);
        *LIST_PUSH(arena, *causes) = (enum cause)cause;
    }
    return NULL;
}

static const char *parse_setting(struct arena *arena, const char *name, char *value,
                                 struct message_entry *entry) {
    if (text_equal(name, "rules-out"))
        return parse_causes(arena, value, &entry->rules_out);
    if (text_equal(name, "repeats")) {
        int64_t repeats = 0;
        if (text_to_int(value, &repeats) < 0 || repeats < 1 || repeats > 1000000)
            return "repeats= needs a number from 1 to 1000000";
        entry->repeats = (int)repeats;
        return NULL;
    }
    if (!text_equal(name, "live") && !text_equal(name, "live-raised"))
        return arena_printf(arena, "there is no option \"%s=\"", name);
    int kind = enum_parse(incident_names, value);
    if (kind < 0)
        return arena_printf(arena, "there is no kind of message \"%s\"", value);
    entry->live = true;
    entry->live_raised = text_equal(name, "live-raised");
    entry->kind = (enum incident_kind)kind;
    return NULL;
}

static const char *parse_option(struct arena *arena, char *option, struct message_entry *entry) {
    static const char *const names[] = {"raised",   "survivable", "waits",    "start", "launcher",
                                        "finished", "progress",   "hardware", "whole", NULL};
    bool *flags[] = {&entry->raised,   &entry->survivable, &entry->waits,
                     &entry->start,    &entry->launcher,   &entry->finished,
                     &entry->progress, &entry->hardware,   &entry->whole};
    const char *name = strsep(&option, "=");
    if (option)
        return parse_setting(arena, name, option, entry);
    int flag = enum_parse(names, name), confidence = enum_parse(confidence_names, name);
    if (flag >= 0)
        *flags[flag] = true;
    else if (text_equal(name, "live-only"))
        entry->live_only = true;
    else if (confidence >= 0)
        entry->confidence = (enum confidence)confidence;
    else
        return arena_printf(arena, "there is no option \"%s\"", name);
    return NULL;
}

static const char *parse_heading(struct arena *arena, char *rest, struct message_entry *entry) {
    rest[strcspn(rest, "#")] = '\0';
    char *word = strtok_r(rest, spaces, &rest);
    if (!word)
        return "the causes are missing; write - for none";
    const char *problem = text_equal(word, "-") ? NULL : parse_causes(arena, word, &entry->causes);
    while (!problem && (word = strtok_r(NULL, spaces, &rest)))
        problem = parse_option(arena, word, entry);
    if (!problem && entry->role == SAYS_CAUSE && !entry->causes.len)
        return "a cause entry must name a cause";
    return problem;
}

static const char *check_pattern(struct arena *arena, const char *text, bool whole) {
    SCOPED_ARENA struct arena scratch = {0};
    struct pattern pattern;
    const char *problem = pattern_compile(&scratch, text, &pattern);
    if (!problem && pattern.longest < (whole ? 1 : PATTERN_ANCHOR))
        return "a pattern needs a run of 6 plain characters";
    return arena_strdup(arena, problem);
}

static const char *parse_part(struct entry_reader *reader, enum detail part, const char *text) {
    struct arena *arena = reader->arena;
    struct message_entry *entry = &reader->entry;
    if (!reader->open)
        return arena_printf(arena, "`%s` must follow a cause, echo, hint or noise line",
                            detail_names[part]);
    if (!*text)
        return arena_printf(arena, "`%s` needs a text", detail_names[part]);
    if (part == DETAIL_MATCH) {
        *LIST_PUSH(arena, entry->patterns) = text;
        return reader->trusted ? NULL : check_pattern(arena, text, entry->whole);
    }
    if (part == DETAIL_SAMPLE) {
        if (!entry->patterns.len)
            return "a sample must follow its `match`";
        *LIST_PUSH(arena, entry->samples) = text;
        *LIST_PUSH(arena, entry->sampled) = (int)entry->patterns.len - 1;
        return NULL;
    }
    const char **sentence = part == DETAIL_SAYS ? &entry->says : &entry->fix;
    if (*sentence)
        return arena_printf(arena, "there are two `%s` lines", detail_names[part]);
    *sentence = reader->trusted ? text : text_clean(arena, text, strlen(text), 1000);
    return NULL;
}

static bool has_control(const char *text) {
    for (; *text; text++)
        if (((unsigned char)*text < ' ' && *text != '\t') || *text == '\177')
            return true;
    return false;
}

void entries_finish(struct entry_reader *reader) {
    if (reader->open && !reader->spoilt && !reader->entry.patterns.len)
        *LIST_PUSH(reader->arena, *reader->problems) =
            arena_printf(reader->arena, "%s: the entry has no `match`", reader->entry.origin);
    else if (reader->open && !reader->spoilt)
        *LIST_PUSH(reader->arena, *reader->entries) = reader->entry;
    reader->open = reader->spoilt = false;
}

static void open_entry(struct entry_reader *reader, enum message_role role, int number) {
    entries_finish(reader);
    reader->open = true;
    reader->entry = (struct message_entry){
        .origin = arena_printf(reader->arena, "%s:%d", reader->file, number),
        .role = role,
        .confidence = CONFIDENCE_MEDIUM,
        .repeats = 1,
    };
}

static char *trimmed(char *text) {
    text += strspn(text, spaces);
    for (char *end = text + strlen(text); end > text && strchr(spaces, end[-1]);)
        *--end = '\0';
    return text;
}

static void complain_of(struct entry_reader *reader, int number, const char *problem) {
    *LIST_PUSH(reader->arena, *reader->problems) =
        arena_printf(reader->arena, "%s:%d: %s", reader->file, number, problem);
    reader->spoilt = true;
}

bool entries_take(struct entry_reader *reader, char *line, int number) {
    char word[8] = "";
    line += strspn(line, spaces);
    size_t length = strcspn(line, spaces);
    memcpy(word, line, MIN(length, sizeof word - 1));
    int part = enum_parse(detail_names, word), role = part < 0 ? enum_parse(role_names, word) : -1;
    if (part < 0 && role < 0)
        return false;
    if (role >= 0)
        open_entry(reader, (enum message_role)role, number);
    char *rest = trimmed(line + length);
    const char *problem = !reader->trusted && has_control(rest) ? "there is a control character"
                          : role >= 0 ? parse_heading(reader->arena, rest, &reader->entry)
                                      : parse_part(reader, (enum detail)part, rest);
    if (problem)
        complain_of(reader, number, problem);
    return true;
}

void entries_read(struct entry_reader *reader, struct span text) {
    char *rest = arena_strndup(reader->arena, text.at, text.len);
    for (int number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        line += strspn(line, spaces);
        if (*line && *line != '#' && !entries_take(reader, line, number))
            complain_of(reader, number, "the line is no part of an entry");
    }
    entries_finish(reader);
}

static const char *escaped(struct arena *arena, const char *text) {
    char *pattern = arena_alloc(arena, 2 * strlen(text) + 1);
    for (char *to = pattern; *text; text++)
        if ((*to++ = *text) == '{')
            *to++ = '{';
    return pattern;
}

/* What each kind of incident is as an entry. */
static const struct {
    enum message_role role;
    enum cause cause;
} meanings[] = {
    [INCIDENT_ERROR] = {SAYS_CAUSE, CAUSE_RANK_CRASHED},
    [INCIDENT_ECHO] = {SAYS_ECHO, CAUSE_RANK_CRASHED},
    [INCIDENT_TIMEOUT] = {SAYS_ECHO, CAUSE_UNKNOWN},
    [INCIDENT_INTERRUPT] = {SAYS_ECHO, CAUSE_UNKNOWN},
    [INCIDENT_LAUNCHER] = {SAYS_ECHO, CAUSE_RANK_CRASHED},
    [INCIDENT_MEMORY] = {SAYS_CAUSE, CAUSE_OUT_OF_MEMORY},
    [INCIDENT_SHM] = {SAYS_CAUSE, CAUSE_SHM_EXHAUSTED},
    [INCIDENT_MISMATCH] = {SAYS_CAUSE, CAUSE_COLLECTIVE_MISMATCH},
    [INCIDENT_PORT] = {SAYS_CAUSE, CAUSE_PORT_IN_USE},
    [INCIDENT_UNREACHABLE] = {SAYS_CAUSE, CAUSE_UNREACHABLE},
    [INCIDENT_CONFIG] = {SAYS_CAUSE, CAUSE_CONFIG_MISMATCH},
    [INCIDENT_VERSION] = {SAYS_CAUSE, CAUSE_VERSION_MISMATCH},
    [INCIDENT_DEVICE_BUSY] = {SAYS_CAUSE, CAUSE_DEVICE_BUSY},
    [INCIDENT_DEVICE] = {SAYS_CAUSE, CAUSE_DEVICE_HANG},
    [INCIDENT_FALLBACK] = {SAYS_CAUSE, CAUSE_CPU_FALLBACK},
    [INCIDENT_PREEMPTED] = {SAYS_CAUSE, CAUSE_PREEMPTED},
    [INCIDENT_AT_EXIT] = {SAYS_HINT, CAUSE_RANK_EXITED},
};

struct message_entry entries_from_row(struct arena *arena, enum incident_kind kind,
                                      const string_list *texts, bool raised) {
    struct message_entry entry = {.role = meanings[kind].role,
                                  .confidence = CONFIDENCE_MEDIUM,
                                  .raised = raised,
                                  .waits = kind == INCIDENT_TIMEOUT,
                                  .launcher = kind == INCIDENT_LAUNCHER,
                                  .hardware = kind == INCIDENT_DEVICE,
                                  .repeats = 1,
                                  .live = true,
                                  .row = true,
                                  .kind = kind};
    if (meanings[kind].cause != CAUSE_UNKNOWN)
        *LIST_PUSH(arena, entry.causes) = meanings[kind].cause;
    FOR_EACH (text, *texts)
        *LIST_PUSH(arena, entry.patterns) = escaped(arena, *text);
    return entry;
}

void entries_make_live(struct message_entry *entry) {
    if (entry->live || (entry->role != SAYS_CAUSE && entry->role != SAYS_ECHO))
        return;
    entry->live = true;
    entry->kind = entry->role == SAYS_CAUSE ? INCIDENT_ERROR
                  : entry->launcher         ? INCIDENT_LAUNCHER
                  : entry->waits            ? INCIDENT_TIMEOUT
                                            : INCIDENT_ECHO;
    /* A line that may be harmless is only ever quoted. */
    if (entry->role != SAYS_CAUSE || entry->survivable || entry->repeats > 1)
        return;
    for (size_t kind = 0; kind < COUNT_OF(meanings); kind++)
        if (meanings[kind].role == SAYS_CAUSE && meanings[kind].cause == entry->causes.at[0])
            entry->kind = (enum incident_kind)kind;
}
