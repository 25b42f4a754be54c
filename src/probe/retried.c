#include "probe/retried.h"

#include "base/text.h"

#include <string.h>

enum { MAX_LINES = 40, MAX_VARIABLES = 100 };

struct search {
    struct interpreter *in;
    struct arena *scratch;
    const char *found;
    bool ambiguous;
};

static void consider(struct search *search, struct endpoint_text endpoint) {
    if (!endpoint.host)
        return;
    const char *text = endpoint.port
                           ? endpoint_format(search->scratch, endpoint.host, endpoint.port)
                           : endpoint.host;
    search->ambiguous |= search->found && !text_equal(search->found, text);
    search->found = text;
}

static void consider_url(struct search *search, const char *text) {
    if (text_starts(text, "http://") || text_starts(text, "https://") ||
        text_starts(text, "tcp://") || text_starts(text, "grpc://") ||
        text_starts(text, "redis://"))
        consider(search, endpoint_parse(search->scratch, text));
}

static void consider_pair(struct search *search, const char *host, int64_t port) {
    if ((text_has(host, ".") || text_equal(host, "localhost")) && port > 0 && port <= UINT16_MAX)
        consider(search, endpoint_parse(search->scratch,
                                        endpoint_format(search->scratch, host, (int)port)));
}

/* "http://host:80/path" and ("host", 80) */
static void search_literals(struct search *search, const char *line) {
    for (const char *open = line, *close;
         (open = strpbrk(open, "\"'")) && (close = strchr(open + 1, *open)); open = close + 1) {
        const char *text = arena_strndup(search->scratch, open + 1, (size_t)(close - open - 1));
        consider_url(search, text);
        if (open > line && open[-1] == '(' && close[1] == ',')
            consider_pair(search, text, strtol(close + 2, NULL, 10));
    }
}

static void search_variables(struct search *search, const struct py_frame *frame,
                             const char *lines) {
    struct py_reader *reader = search->in->reader;
    py_variable_list variables = {0};
    (void)py_variables(reader, frame, 1, MAX_VARIABLES, &variables);
    FOR_EACH (variable, variables) {
        const struct py_value *value = &variable->value;
        struct py_value host, port;
        if (!text_has_word(lines, SIZE_MAX, variable->name))
            continue;
        if (value->kind == PY_STR)
            consider_url(search, py_text(reader, value));
        else if (value->kind == PY_SEQUENCE && value->integer == 2 &&
                 py_get(reader, value, "0", &host) == 0 && py_get(reader, value, "1", &port) == 0 &&
                 port.kind == PY_INT)
            consider_pair(search, py_text(reader, &host), port.integer);
    }
}

const char *retried_read(struct interpreter *in, const struct py_thread *from,
                         const struct thread *thread) {
    const struct frame *frame = frames_innermost_user(&thread->python);
    if (!frame || thread->call.kind != CALL_SLEEP || !frame->loop.catches || !frame->loop.connects)
        return NULL;
    const struct py_frame *raw = &from->frames.at[frame - thread->python.at];
    struct source *source;
    if (sources_get(in->sources, in->process->pid, in->process->age, raw->file, &source) < 0)
        return NULL;
    SCOPED_ARENA struct arena scratch = {0};
    SCOPED_BUF struct buf lines = {0};
    struct search search = {.in = in, .scratch = &scratch};
    for (int line = frame->loop.first; line <= MIN(frame->loop.last, frame->loop.first + MAX_LINES);
         line++) {
        const char *text = source_line(&scratch, source, line);
        search_literals(&search, text ? text : "");
        buf_printf(&lines, "%s\n", text ? text : "");
    }
    search_variables(&search, raw, buf_text(&lines));
    return search.ambiguous ? NULL : arena_strdup(in->arena, search.found);
}
