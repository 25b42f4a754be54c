#include "model/verdict.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

const char *const state_names[] = {"healthy", "idle", "slow", "stuck", "failed", "unknown", NULL};
const char *const confidence_names[] = {"low", "medium", "high", NULL};

SCHEMA(place, SCALAR(place, file), SCALAR(place, line), SCALAR(place, function),
       SCALAR(place, text));

SCHEMA(finding, ENUM(finding, cause, cause_names), ENUM(finding, confidence, confidence_names),
       SCALARS(finding, ranks), SCALARS(finding, pids), SCALARS(finding, hosts),
       RECORD(finding, where, place), SCALAR(finding, summary), SCALARS(finding, evidence),
       SCALAR(finding, fix), SCALAR(finding, error), SCALAR(finding, hardware),
       SCALAR(finding, rank_unsure));

static SCHEMA(rank_row, SCALARS(rank_row, ranks), SCALAR(rank_row, pid),
              RECORD(rank_row, place, place), SCALAR(rank_row, doing), SCALAR(rank_row, indirect),
              SCALAR(rank_row, follows), SCALARS(rank_row, hosts));

SCHEMA(verdict, SCALAR(verdict, time), SCALAR(verdict, host), SCALAR(verdict, hosts),
       ENUM(verdict, state, state_names), SCALAR(verdict, settled), SCALAR(verdict, pending),
       SCALAR(verdict, reminder), SCALAR(verdict, ended), SCALAR(verdict, limit),
       SCALAR(verdict, waiver), SCALAR(verdict, summary), SCALAR(verdict, stalled),
       SCALAR(verdict, has_step), SCALAR(verdict, step), SCALAR(verdict, step_time),
       RECORDS(verdict, findings, finding), RECORDS(verdict, rows, rank_row),
       SCALARS(verdict, notes));

bool finding_is_proven(const struct finding *finding) {
    return finding->confidence == CONFIDENCE_HIGH || finding->rank_unsure;
}

uint64_t verdict_identity(const struct verdict *verdict) {
    uint64_t hash = hash_number(0, verdict->state);
    if (!verdict->settled || !verdict->findings.len)
        return hash;
    const struct finding *first = &verdict->findings.at[0];
    hash = hash_number(hash_text(hash, cause_names[first->cause]), (uint64_t)first->where.line);
    if (verdict->state == STATE_SLOW) {
        hash = hash_number(hash, (uint64_t)verdict->reminder);
        FOR_EACH (finding, verdict->findings)
            hash = hash_text(hash, cause_names[finding->cause]);
    }
    FOR_EACH (rank, first->ranks)
        hash = hash_number(hash, (uint64_t)*rank);
    return hash_text(hash, first->where.file);
}

uint64_t verdict_revision(const struct verdict *verdict) {
    return hash_text(hash_text(verdict_identity(verdict), verdict->limit), verdict->waiver);
}

const char *ranks_text(struct arena *arena, const int_list *ranks) {
    enum { ENOUGH = 32 };
    SCOPED_BUF struct buf out = {0};
    buf_puts(&out, ranks->len == 1 ? "rank " : "ranks ");
    for (size_t first = 0, last; first < ranks->len; first = last + 1) {
        if (out.len > ENOUGH) {
            buf_printf(&out, ",... (%zu)", ranks->len);
            break;
        }
        for (last = first; last + 1 < ranks->len && ranks->at[last + 1] == ranks->at[last] + 1;)
            last++;
        buf_printf(&out, first ? ",%d" : "%d", ranks->at[first]);
        if (last > first)
            buf_printf(&out, "-%d", ranks->at[last]);
    }
    return arena_strdup(arena, buf_text(&out));
}

static size_t stem_length(const char *name) {
    size_t length = strlen(name);
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

static bool follows(const char *name, const char *before) {
    size_t stem = stem_length(name);
    int64_t number, previous;
    return stem && name[stem - 1] != ':' && stem == stem_length(before) &&
           !strncmp(name, before, stem) && text_to_int(name + stem, &number) == 0 &&
           text_to_int(before + stem, &previous) == 0 && number - 1 == previous;
}

const char *hosts_text(struct arena *arena, const string_list *hosts) {
    enum { ENOUGH = 36 };
    SCOPED_BUF struct buf out = {0};
    for (size_t first = 0, last; first < hosts->len; first = last + 1) {
        if (out.len > ENOUGH) {
            buf_printf(&out, " and %zu more", hosts->len - first);
            break;
        }
        for (last = first; last + 1 < hosts->len && follows(hosts->at[last + 1], hosts->at[last]);)
            last++;
        const char *name = hosts->at[first];
        int stem = (int)stem_length(name);
        buf_puts(&out, first ? ", " : "");
        if (last > first)
            buf_printf(&out, "%.*s[%s-%s]", stem, name, name + stem, hosts->at[last] + stem);
        else
            buf_puts(&out, name);
    }
    return arena_strdup(arena, buf_text(&out));
}

bool place_equal(const struct place *a, const struct place *b) {
    return a->line == b->line && text_equal(a->file, b->file);
}

const char *place_text(struct arena *arena, const struct place *place) {
    if (place->line)
        return arena_printf(arena, "%s:%d", text_basename(place->file), place->line);
    if (place->function)
        return arena_printf(arena, "%s() in %s", place->function, text_basename(place->file));
    return text_basename(place->file);
}
