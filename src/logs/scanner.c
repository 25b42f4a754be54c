#include "logs/scanner.h"

#include "base/text.h"
#include "model/catalog.h"
#include "model/mask.h"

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

static struct open_traceback *find_traceback(struct scanner *scanner, int rank, bool open) {
    for (size_t i = 0; i < COUNT_OF(scanner->tracebacks); i++) {
        struct open_traceback *traceback = &scanner->tracebacks[i];
        if (traceback->open == open && (!open || traceback->rank == rank))
            return traceback;
    }
    return NULL;
}

static void close_traceback(struct open_traceback *traceback) {
    arena_release(&traceback->arena);
    *traceback = (struct open_traceback){0};
}

/* `  File "train.py", line 9, in main`, or the source line beneath one. */
static void add_traceback_line(struct open_traceback *traceback, const char *line) {
    static const char opening[] = "File \"", middle[] = "\", line ", function[] = " in ";
    frame_list *frames = &traceback->frames;
    line += strspn(line, " ");
    const char *file_end = text_starts(line, opening) ? strstr(line, middle) : NULL;
    if (!file_end) {
        if (frames->len && !frames->at[frames->len - 1].text)
            frames->at[frames->len - 1].text =
                mask_secrets(&traceback->arena, line, strlen(line), 120);
        return;
    }
    if (frames->len == MAX_FRAMES || traceback->elsewhere)
        return;
    char *rest;
    line += strlen(opening);
    long number = strtol(file_end + strlen(middle), &rest, 10);
    rest += *rest == ',';
    *LIST_PUSH(&traceback->arena, *frames) = (struct frame){
        .file = text_clean(&traceback->arena, line, (size_t)MAX(file_end - line, 0), 1024),
        .line = number > 0 && number < 100000000 ? (int)number : 0,
        .function = text_starts(rest, function)
                        ? text_clean_name(&traceback->arena, rest + strlen(function))
                        : NULL,
    };
}

static void report(const struct scanner *scanner, const char *line, int rank,
                   const struct message_row *row, const struct open_traceback *traceback,
                   struct scan_output *output) {
    /* The first ones tell most, but a job that logs errors all day must not hide its last. */
    if (output->incidents.len == MAX_INCIDENTS)
        output->incidents.len--;
    struct incident *incident = LIST_PUSH(output->arena, output->incidents);
    *incident = (struct incident){
        .kind = row ? row->kind : INCIDENT_ERROR,
        .time = output->time,
        .rank = rank,
        .pid = scanner->pid,
        .chained = traceback && traceback->chained,
        .in_thread = traceback && traceback->in_thread,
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

/* "ValueError: ...", or a bare "KeyboardInterrupt". Anything else is another writer's line. */
static bool names_exception(const char *line) {
    size_t length = 0, last_part = 0;
    for (; isalnum((unsigned char)line[length]) || line[length] == '_' || line[length] == '.';
         length++)
        last_part = line[length] == '.' ? length + 1 : last_part;
    return length && (last_part || isupper((unsigned char)line[0])) &&
           (!line[length] || line[length] == ':');
}

static struct open_traceback *open_traceback(struct scanner *scanner, int rank) {
    struct open_traceback *traceback = find_traceback(scanner, rank, true);
    traceback = traceback ? traceback : find_traceback(scanner, rank, false);
    traceback = traceback ? traceback : scanner->tracebacks;
    close_traceback(traceback);
    *traceback = (struct open_traceback){.open = true, .rank = rank};
    return traceback;
}

/* faulthandler prints no last line, so its stack is reported at the user's own frame. */
static void scan_fatal(struct scanner *scanner, struct open_traceback *traceback, const char *line,
                       struct scan_output *output) {
    if (line[0] != ' ') {
        traceback->elsewhere = text_starts(line, "Thread ");
        return;
    }
    add_traceback_line(traceback, line);
    catalog_label(&traceback->frames);
    if (frames_innermost_user(&traceback->frames)) {
        report(scanner, traceback->fatal, traceback->rank, NULL, traceback, output);
        close_traceback(traceback);
    }
}

static void scan_line(struct scanner *scanner, const char *line, struct scan_output *output) {
    int rank = -1;
    line = skip_prefix(line, &rank);
    if (!*line)
        return;
    if (text_starts(line, "  | ")) /* The margin of an ExceptionGroup. */
        line += strlen("  | ");
    bool after_chain_notice = scanner->after_chain_notice;
    scanner->after_chain_notice = text_starts(line, "During handling of the above exception") ||
                                  text_starts(line, "The above exception was the direct cause");
    struct open_traceback *traceback = find_traceback(scanner, rank, true);
    bool after_thread_notice = scanner->after_thread_notice,
         after_terminate = scanner->after_terminate;
    scanner->after_thread_notice =
        text_starts(line, "Exception in thread") || text_starts(line, "Exception ignored");
    scanner->after_terminate = text_starts(line, "terminate called after throwing");

    if (text_ends(line, "Traceback (most recent call last):") && !text_starts(line, "    | ")) {
        traceback = open_traceback(scanner, rank);
        traceback->in_thread = after_thread_notice;
        traceback->chained = after_chain_notice;
    } else if (text_starts(line, "Fatal Python error: ") && !text_ends(line, "Aborted")) {
        traceback = open_traceback(scanner, rank);
        traceback->fatal = arena_strdup(&traceback->arena, line);
    } else if (traceback && traceback->fatal &&
               (text_starts(line, "  File ") || text_ends(line, "first):"))) {
        scan_fatal(scanner, traceback, line, output);
    } else if (traceback && !traceback->fatal && line[0] == ' ') {
        add_traceback_line(traceback, line);
    } else if (traceback && !traceback->fatal && traceback->frames.len && names_exception(line)) {
        report(scanner, line, rank, catalog_message(line, true), traceback, output);
        close_traceback(traceback);
    } else {
        const struct message_row *row = catalog_message(line, after_terminate);
        if (row || after_terminate)
            report(scanner, line + strspn(line, " "), rank, row, NULL, output);
    }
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
