#include "check/judge/rules.h"

enum { MOST_NAMES = 512 };

void add_flaw(struct hearing *hearing, int host, enum grade grade, const char *check,
              const char *summary, const char *fix) {
    struct flaw *same = NULL;
    FOR_EACH (flaw, hearing->judgement.flaws)
        if (flaw->grade == grade && text_equal(flaw->summary, summary) &&
            text_equal(flaw->fix, fix))
            same = flaw;
    if (!same) {
        same = LIST_PUSH(hearing->arena, hearing->judgement.flaws);
        *same = (struct flaw){.check = check, .grade = grade, .summary = summary, .fix = fix};
    }
    int_list_add(hearing->arena, &same->hosts, host);
}

void add_gap(struct hearing *hearing, int host, bool doubt, const char *summary) {
    struct gap *same = NULL;
    FOR_EACH (gap, hearing->judgement.gaps)
        same = text_equal(gap->summary, summary) ? gap : same;
    if (!same) {
        same = LIST_PUSH(hearing->arena, hearing->judgement.gaps);
        *same = (struct gap){.summary = summary, .doubt = doubt};
    }
    int_list_add(hearing->arena, &same->hosts, host);
}

void add_name(struct arena *arena, string_list *names, const char *name) {
    if (name && names->len < MOST_NAMES && !string_list_has(names, name))
        *LIST_PUSH(arena, *names) = name;
}

const char *say_places(const struct hearing *hearing, const int_list *hosts) {
    return survey_name_hosts(hearing->arena, hearing->survey, hosts);
}

const char *say_occupant(const struct hearing *hearing, int pid, const char *command, double age) {
    return command ? SAY(hearing, "process %d (%s), started %s ago", pid, command,
                         text_duration(hearing->arena, age))
                   : SAY(hearing, "process %d", pid);
}

const char *say_others_have(const struct hearing *hearing, const struct norm *norm) {
    return norm->votes == 1 ? SAY(hearing, "%s has", name_of(hearing, norm->winner))
                            : SAY(hearing, "%zu others have", norm->votes);
}

const char *say_right_interface(const struct hearing *hearing, int host, enum library library) {
    const struct interface *right =
        facts_interface(facts_of(hearing, host), hearing->survey->hosts.at[host].reached_at);
    return right ? SAY(hearing, "set %s=%s there", library_variables[library], right->name)
                 : SAY(hearing, "set %s to the interface that the hosts share",
                       library_variables[library]);
}
