/* What the hosts tell `unstall check`, through to its report. */
#include "check/show.h"
#include "wire/parsers.h"

#include <string.h>

/* Each line is a host's. */
bool run_facts(const char *bytes, size_t size) {
    enum { HOSTS = 4 };
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    struct survey survey = {.plan.patience = 4};
    for (const char *end; survey.hosts.len < HOSTS && (end = memchr(bytes, '\n', size));
         bytes = end + 1) {
        const char *name = arena_printf(&arena, "node%zu", survey.hosts.len);
        struct surveyed *host = LIST_PUSH(&arena, survey.hosts);
        size_t length = (size_t)(end - bytes);
        size -= length + 1;
        host->name = host->address = name;
        host->state = facts_read(&arena, bytes, length, &host->facts) ? HOST_SILENT : HOST_SEEN;
    }
    if (!survey.hosts.len)
        return false;
    survey_add_paths(&arena, &survey);
    size_t turn = survey.hosts.at->facts.machine;
    FOR_EACH (path, survey.paths)
        FOR_EACH (dial, path->dials)
            dial->outcome = DIAL_REACHED + turn++ / 3 % DIAL_ASTRAY;
    struct judgement judgement = check_judge(&arena, &survey);
    check_show_text(&out, &survey, &judgement, true, false);
    check_show_json(&out, &survey, &judgement);
    return survey.paths.len && judgement.flaws.len;
}

void sow_facts(void) {
    seed_files("tests/fuzz/seeds/facts.jsonl");
}
