#include "recovery/reading.h"

#include "base/text.h"

#include <string.h>

SCHEMA(tally, SCALAR(tally, starting), SCALAR(tally, compiling), SCALAR(tally, training),
       SCALAR(tally, stuck), SCALAR(tally, idle), SCALAR(tally, redoing), SCALAR(tally, has_step),
       SCALAR(tally, first_step), SCALAR(tally, last_step), SCALAR(tally, step_time),
       SCALAR(tally, epochs), SCALAR(tally, unseen_before), SCALAR(tally, unseen_after));
static SCHEMA(reading, SCALAR(reading, attempt), SCALAR(reading, sampled),
              RECORD(reading, verdict, verdict), RECORD(reading, tally, tally),
              SCALAR(reading, advancing), SCALAR(reading, suspended), SCALAR(reading, terminated),
              SCALAR(reading, ended), SCALAR(reading, saved), SCALARS(reading, ports));

enum { MOST_KEPT = 4096, LEAST_TEXT = 200 };

static void cut_text(struct arena *arena, const char **text, size_t kept) {
    if (*text && strlen(*text) > kept + LEAST_TEXT)
        *text = text_clean(arena, *text, strlen(*text), kept + LEAST_TEXT);
}

static void cut_texts(struct arena *arena, string_list *texts, size_t count, size_t kept) {
    texts->len = MIN(texts->len, count);
    FOR_EACH (text, *texts)
        cut_text(arena, text, kept);
}

/* Who is at fault matters most, so those lists stay the longest. */
static void cut_verdict(struct arena *arena, struct verdict *verdict, size_t kept) {
    size_t few = kept / 256 + 1;
    verdict->findings.len = MIN(verdict->findings.len, few);
    cut_text(arena, &verdict->summary, kept);
    cut_texts(arena, &verdict->notes, few, kept);
    FOR_EACH (finding, verdict->findings) {
        finding->ranks.len = MIN(finding->ranks.len, kept);
        finding->pids.len = MIN(finding->pids.len, few);
        cut_texts(arena, &finding->hosts, kept, kept);
        cut_texts(arena, &finding->evidence, few, kept);
        const char **texts[] = {&finding->summary, &finding->fix, &finding->where.file,
                                &finding->where.function, &finding->where.text};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            cut_text(arena, texts[i], kept);
    }
}

static bool write_within(struct buf *out, const struct reading *reading, size_t start,
                         size_t limit) {
    buf_truncate(out, start);
    schema_write(out, &reading_schema, reading);
    return out->len - start <= limit;
}

void reading_write(struct buf *out, const struct reading *reading, size_t limit) {
    size_t start = out->len;
    struct reading cut = *reading;
    while (!write_within(out, &cut, start, limit) && cut.verdict.rows.len)
        cut.verdict.rows.len /= 4;
    if (out->len - start <= limit)
        return;
    SCOPED_ARENA struct arena arena = {0};
    schema_own(&arena, &verdict_schema, &cut.verdict);
    for (size_t kept = MOST_KEPT; kept && out->len - start > limit; kept /= 2) {
        cut_verdict(&arena, &cut.verdict, kept);
        write_within(out, &cut, start, limit);
    }
}

int reading_read(struct arena *arena, const struct buf *bytes, struct reading *ret) {
    const char *problem;
    struct reading reading = {0};
    int error =
        schema_read(arena, &reading_schema, buf_text(bytes), bytes->len, &reading, &problem);
    if (!error)
        *ret = reading;
    return error;
}
