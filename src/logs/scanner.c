#include "logs/scanner.h"

#include "base/text.h"
#include "model/catalog.h"
#include "model/mask.h"
#include "model/messages.h"

#include <ctype.h>
#include <string.h>

enum { LINE_LIMIT = 2048, MESSAGE_LIMIT = 240, MAX_FRAMES = 128, MAX_INCIDENTS = 64 };

char *scan_visible(char *line) {
    char *to = line;
    for (const char *from = line; *from; from++) {
        if (*from == '\033' && from[1] == '[' && from[2 + strspn(from + 2, "0123456789;?")])
            from += 2 + strspn(from + 2, "0123456789;?");
        else if (*from == '\r')
            to = from[1] ? line : to;
        else
            *to++ = *from;
    }
    *to = '\0';
    return line;
}

/* Steps over "[rank3]: " (torch), "[default3]:" (torchrun), "[1,3]<stderr>:" (mpirun) or "3: "
 * (srun), and sets the rank. */
static const char *skip_prefix(const char *line, int *rank) {
    for (;;) {
        const char *at = line + strspn(line, " ");
        bool bracket = *at == '[';
        at += bracket;
        while (bracket && islower((unsigned char)*at))
            at++;
        if (bracket && at[strspn(at, "0123456789")] == ',')
            at += strspn(at, "0123456789") + 1;
        size_t digits = strspn(at, "0123456789");
        const char *end = at + digits;
        if (!digits || digits > 6 || (bracket && *end++ != ']'))
            return line;
        end +=
            text_starts(end, "<stderr>") || text_starts(end, "<stdout>") ? strlen("<stderr>") : 0;
        if (*end++ != ':' || (!bracket && *end != ' '))
            return line;
        *rank = (int)strtol(at, NULL, 10);
        line = end + (*end == ' ' && (end[1] != ' ' || end[2] == ' '));
    }
}

static void drop_frames(struct open_traceback *traceback) {
    arena_release(&traceback->arena);
    traceback->wanted = false;
    traceback->fatal = NULL;
    traceback->frames = (frame_list){0};
}

static void close_traceback(struct open_traceback *traceback) {
    drop_frames(traceback);
    *traceback = (struct open_traceback){0};
}

/* The rank's own place, or else the one that can best be spared; NULL if all are in a traceback. */
static struct open_traceback *find_traceback(struct scanner *scanner, int rank) {
    struct open_traceback *spare = NULL;
    for (size_t i = 0; i < COUNT_OF(scanner->tracebacks); i++) {
        struct open_traceback *traceback = &scanner->tracebacks[i];
        if (traceback->used && traceback->rank == rank)
            return traceback;
        if (!traceback->used || (!spare && !traceback->wanted))
            spare = traceback;
    }
    if (spare)
        close_traceback(spare);
    return spare;
}

static const char *clean(struct arena *arena, struct span text) {
    return text.at ? text_clean(arena, text.at, text.len, 1024) : NULL;
}

static void add_to_frames(struct open_traceback *traceback, const struct trace_line *line) {
    struct arena *arena = &traceback->arena;
    frame_list *frames = &traceback->frames;
    struct frame *last = frames->len ? &frames->at[frames->len - 1] : NULL;
    if (line->part == TRACE_SOURCE && last && !last->text)
        last->text = mask_secrets(arena, line->text.at, line->text.len, 120);
    if (line->part == TRACE_FRAME && frames->len < MAX_FRAMES)
        *LIST_PUSH(arena, *frames) = (struct frame){.file = clean(arena, line->frame.file),
                                                    .line = line->frame.line,
                                                    .function = clean(arena, line->frame.function)};
}

static void report(const struct scanner *scanner, const char *line, int rank,
                   const struct message_entry *entry, const struct open_traceback *traceback,
                   struct scan_output *output) {
    /* The first ones tell most, but a job that logs errors all day must not hide its last. */
    if (output->incidents.len == MAX_INCIDENTS)
        output->incidents.len--;
    struct incident *incident = LIST_PUSH(output->arena, output->incidents);
    *incident = (struct incident){
        .kind = entry ? entry->kind : INCIDENT_ERROR,
        .time = output->time,
        .rank = rank,
        .pid = scanner->pid,
        .chained = traceback && traceback->reader.marks.chained,
        .in_thread = traceback && traceback->reader.marks.in_thread,
        .fatal = traceback && traceback->fatal,
        .message = mask_secrets(output->arena, line, strlen(line), MESSAGE_LIMIT),
    };
    if (!traceback)
        return;

    for (size_t i = 0, count = traceback->frames.len; i < count; i++)
        *LIST_PUSH(output->arena, incident->frames) =
            traceback->frames.at[traceback->fatal ? i : count - 1 - i];
    /* Of a library's frames only the names are kept, as in a live stack. */
    catalog_label(&incident->frames);
    FOR_EACH (frame, incident->frames)
        frame->text = frame->user ? frame->text : NULL;
    schema_own(output->arena, &incident_schema, incident);
}

/* Only what Python prints as it fails counts: no dump, and nothing that another's error indents. */
static void begin_traceback(struct open_traceback *traceback, const struct trace_line *line) {
    drop_frames(traceback);
    if (line->form == FORM_FATAL && !text_ends(line->text.at, "Aborted"))
        traceback->fatal = arena_strdup(&traceback->arena, line->text.at);
    traceback->wanted = traceback->fatal ||
                        (line->form == FORM_PYTHON && !line->marks.headless && !line->marks.nested);
}

/* Says whether the line needs no more looking at. */
static bool scan_traceback(struct scanner *scanner, struct open_traceback *traceback,
                           const struct trace_line *line, struct scan_output *output) {
    if (line->begins)
        begin_traceback(traceback, line);
    if (!traceback->wanted || line->part == TRACE_NONE || line->part == TRACE_TEXT)
        return line->part == TRACE_SOURCE;
    add_to_frames(traceback, line);
    if (traceback->fatal) {
        /* faulthandler prints no last line, so its stack is reported at the user's own frame. */
        catalog_label(&traceback->frames);
        if (frames_innermost_user(&traceback->frames)) {
            report(scanner, traceback->fatal, traceback->rank, NULL, traceback, output);
            drop_frames(traceback);
        }
    } else if (line->part == TRACE_ERROR && traceback->frames.len) {
        report(scanner, line->text.at, traceback->rank, messages_live(line->text.at, true),
               traceback, output);
    }
    return line->part != TRACE_ERROR || traceback->frames.len;
}

static void scan_line(struct scanner *scanner, const char *text, struct scan_output *output) {
    int rank = -1;
    text = skip_prefix(text, &rank);
    struct open_traceback *traceback = find_traceback(scanner, rank);
    struct trace_reader reader = traceback ? traceback->reader : (struct trace_reader){0};
    bool after_terminate = reader.form == FORM_TERMINATE;
    struct trace_line line;
    trace_read(&reader, text, strlen(text), &line);
    bool done = !line.text.len;
    if (!traceback && line.part == TRACE_HEADING)
        traceback = scanner->tracebacks;
    if (traceback) {
        traceback->rank = rank;
        traceback->reader = reader;
        traceback->used = !trace_is_idle(&reader);
        done |= scan_traceback(scanner, traceback, &line, output);
        if (!reader.form)
            drop_frames(traceback);
    }
    const struct message_entry *entry = done ? NULL : messages_live(line.text.at, after_terminate);
    if (entry || (after_terminate && !done))
        report(scanner, line.text.at, rank, entry, NULL, output);
}

void scan_keep_end(struct buf *text, const char *bytes, size_t size) {
    size_t kept = MIN(size, (size_t)SCAN_TEXT_LIMIT);
    if (text->len + kept > 2 * SCAN_TEXT_LIMIT)
        buf_drop(text, text->len + kept - SCAN_TEXT_LIMIT);
    if (kept)
        buf_add(text, bytes + size - kept, kept);
}

void scanner_feed(struct scanner *scanner, const char *bytes, size_t size,
                  struct scan_output *output) {
    scan_keep_end(&output->text, bytes, size);
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        size_t length = (size_t)((newline ? newline : end) - bytes);
        /* A progress bar can redraw one line for hours before a traceback follows it. */
        const char *redrawn = length > 1 ? memrchr(bytes, '\r', length - 1) : NULL;
        if (redrawn) {
            buf_truncate(&scanner->line, 0);
            length -= (size_t)(redrawn - bytes);
            bytes = redrawn;
        }
        buf_add(&scanner->line, bytes, MIN(length, LINE_LIMIT - scanner->line.len));
        if (!newline)
            return;
        if (scanner->line.len)
            scan_line(scanner, scan_visible(scanner->line.data), output);
        buf_truncate(&scanner->line, 0);
        bytes = newline + 1;
    }
}

void scanner_skip(struct scanner *scanner) {
    buf_truncate(&scanner->line, 0);
    for (size_t i = 0; i < COUNT_OF(scanner->tracebacks); i++)
        close_traceback(&scanner->tracebacks[i]);
}

void scanner_release(struct scanner *scanner) {
    scanner_skip(scanner);
    buf_release(&scanner->line);
}
