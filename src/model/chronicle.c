#include "model/chronicle.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/lanes.h"

#include <math.h>
#include <string.h>

/* Nobody has watched during a longer wait for an overview. */
static const double LONGEST_GAP = 30;
/* What an overview with no other before it stands for. */
static const double FIRST_SECONDS = 0.25;
static const double SHORTEST_SPELL = 0.75;
/* How many times longer other neighbours must be, before those that differ so are joined. */
static const double PAUSE_WORTH = 16, STATE_WORTH = 1e3, ATTEMPT_WORTH = 1e9;

enum { MOST_PLACES = 256 };

/* A spell, in a form that can be added to. */
struct draft {
    struct spell spell; /* Without its lists, its timing and its devices. */
    bool stepping;
    struct lanes lanes;
    struct lap lap;
    double busy, measured; /* Percent times seconds, and those seconds. */
    const struct place *places[OCCUPATIONS];
};

struct chronicle {
    struct arena arena; /* Holds the command and the places. */
    const char *command;
    LIST(const struct place *) places;

    struct arena roll_memory;
    struct timeline roll; /* Only its lodgings and makeups. */
    uint64_t lodged;

    bool watching; /* It has had an overview. */
    double skew;   /* By how much the clock has been set back. */
    struct stepometer meter;
    size_t count;
    struct draft drafts[TIMELINE_SPELLS + 1]; /* The last is still growing. */
};

static const struct place *keep_place(struct chronicle *chronicle, const struct place *place) {
    if (!place->file)
        return NULL;
    FOR_EACH (kept, chronicle->places)
        if (place_equal(*kept, place))
            return *kept;
    if (chronicle->places.len == MOST_PLACES)
        return NULL;
    struct place *copy = ARENA_NEW(&chronicle->arena, struct place);
    *copy = *place;
    schema_own(&chronicle->arena, &place_schema, copy);
    return *LIST_PUSH(&chronicle->arena, chronicle->places) = copy;
}

static void keep_roll(struct chronicle *chronicle, struct timeline roll) {
    SCOPED_ARENA struct arena old = chronicle->roll_memory;
    chronicle->roll_memory = (struct arena){0};
    chronicle->roll = (struct timeline){.lodgings = roll.lodgings, .makeups = roll.makeups};
    schema_own(&chronicle->roll_memory, &timeline_schema, &chronicle->roll);
}

static struct draft draft_of_spell(struct chronicle *chronicle, const struct spell *spell) {
    struct draft draft = {.spell = *spell,
                          .stepping = spell->step_time > 0 || spell->paused,
                          .lanes = lanes_of_spell(spell),
                          .lap = {.steps = spell->steps, .seconds = spell->timed},
                          .measured = spell->device_busy < 0 ? 0 : spell->seconds};
    draft.busy = spell->device_busy * draft.measured;
    FOR_EACH (expense, spell->expenses) {
        draft.lap.costs[expense->occupation] =
            expense->share * (spell->steps ? spell->timed : spell->seconds);
        draft.places[expense->occupation] = keep_place(chronicle, &expense->place);
    }
    memset(&draft.spell.bands, 0, sizeof draft.spell.bands);
    draft.spell.expenses = (expense_list){0};
    return draft;
}

static double draft_end(const struct draft *draft) {
    return draft->spell.began + draft->spell.seconds;
}

/* What is lost by joining them, as a factor: 1 if nothing but detail. */
static double difference(const struct draft *first, const struct draft *second) {
    if (first->spell.attempt != second->spell.attempt)
        return ATTEMPT_WORTH;
    if (first->spell.state != second->spell.state)
        return STATE_WORTH;
    bool gap = second->spell.began > draft_end(first) + SHORTEST_SPELL;
    return gap || first->stepping != second->stepping || first->spell.paused != second->spell.paused
               ? PAUSE_WORTH
               : 1;
}

/* The second is used up. */
static void join(struct draft *first, struct draft *second) {
    struct spell *spell = &first->spell;
    const struct spell *later = &second->spell;
    if (later->seconds > spell->seconds) {
        spell->state = later->state;
        spell->paused = later->paused;
        first->stepping = second->stepping;
    }
    spell->seconds = MAX(spell->seconds, draft_end(second) - spell->began);
    if (later->has_step) {
        spell->first_step = spell->has_step ? spell->first_step : later->first_step;
        spell->last_step = later->last_step;
        spell->step_time = later->step_time;
        spell->has_step = true;
    }
    for (int i = 0; i < OCCUPATIONS; i++)
        if (second->places[i] && (!first->places[i] || second->lap.costs[i] > first->lap.costs[i]))
            first->places[i] = second->places[i];
    lap_add(&first->lap, &second->lap);
    first->busy += second->busy;
    first->measured += second->measured;
    lanes_add(&first->lanes, &second->lanes);
    lanes_release(&second->lanes);
}

static void join_cheapest(struct chronicle *chronicle) {
    struct draft *drafts = chronicle->drafts, *cheapest = drafts;
    double least = INFINITY;
    for (struct draft *draft = drafts; draft + 2 < drafts + chronicle->count; draft++) {
        double cost = (draft_end(draft + 1) - draft->spell.began) * difference(draft, draft + 1);
        if (cost < least) {
            least = cost;
            cheapest = draft;
        }
    }
    join(cheapest, cheapest + 1);
    lanes_narrow(&cheapest->lanes);
    size_t later = --chronicle->count - (size_t)(cheapest + 1 - drafts);
    memmove(cheapest + 1, cheapest + 2, later * sizeof *drafts);
}

struct chronicle *chronicle_open(const struct timeline *past) {
    struct chronicle *chronicle = must_alloc(sizeof *chronicle);
    if (!past)
        return chronicle;
    chronicle->command = arena_strdup(&chronicle->arena, past->command);
    keep_roll(chronicle, *past);
    FOR_EACH (spell, past->spells) {
        chronicle->drafts[chronicle->count++] = draft_of_spell(chronicle, spell);
        if (chronicle->count > TIMELINE_SPELLS)
            join_cheapest(chronicle);
    }
    return chronicle;
}

void chronicle_close(struct chronicle **pointer) {
    SCOPED_FREE struct chronicle *chronicle = TAKE(*pointer);
    if (!chronicle)
        return;
    for (size_t i = 0; i < chronicle->count; i++)
        lanes_release(&chronicle->drafts[i].lanes);
    arena_release(&chronicle->roll_memory);
    arena_release(&chronicle->arena);
}

static void append(struct chronicle *chronicle, struct draft *draft) {
    if (chronicle->count) {
        struct draft *last = &chronicle->drafts[chronicle->count - 1];
        double age = draft->spell.began - chronicle->drafts[0].spell.began;
        if (last->spell.seconds < MAX(SHORTEST_SPELL, age / TIMELINE_SPELLS / 2) &&
            difference(last, draft) == 1) {
            join(last, draft);
            return;
        }
        lanes_narrow(&last->lanes);
    }
    chronicle->drafts[chronicle->count++] = *draft;
    if (chronicle->count > TIMELINE_SPELLS)
        join_cheapest(chronicle);
}

static void note_lodgings(struct chronicle *chronicle, const struct overview *overview) {
    uint64_t hash = 0;
    size_t ranks = 0, known = 0;
    FOR_EACH (host, overview->hosts) {
        hash = hash_text(hash, host->name);
        FOR_EACH (rank, host->ranks) {
            hash = hash_number(hash, (uint64_t)rank->rank);
            ranks += rank->rank >= 0;
        }
    }
    if (hash == chronicle->lodged)
        return;
    /* A job that is starting or ending shows only some of them, and a member only its own. */
    FOR_EACH (lodging, chronicle->roll.lodgings)
        FOR_EACH (rank, lodging->ranks)
            known += *rank >= 0;
    if (ranks < known)
        return;
    SCOPED_ARENA struct arena arena = {0};
    struct timeline roll = {.makeups = chronicle->roll.makeups};
    FOR_EACH (host, overview->hosts) {
        struct lodging *lodging = LIST_PUSH(&arena, roll.lodgings);
        lodging->host = host->name ? host->name : "";
        FOR_EACH (rank, host->ranks)
            *LIST_PUSH(&arena, lodging->ranks) = rank->rank;
    }
    keep_roll(chronicle, roll);
    chronicle->lodged = hash;
}

static void note_devices(struct draft *draft, const struct overview *overview) {
    double sum = 0, count = 0;
    FOR_EACH (host, overview->hosts) {
        FOR_EACH (device, host->devices) {
            sum += device->busy < 0 ? 0 : MIN(device->busy, 100);
            count += device->busy >= 0;
        }
    }
    draft->measured = count > 0 ? draft->spell.seconds : 0;
    draft->busy = count > 0 ? sum / count * draft->measured : 0;
}

static void note_steps(struct chronicle *chronicle, struct draft *draft,
                       const struct overview *overview, struct tick tick) {
    struct stepometer *meter = &chronicle->meter;
    struct spell *spell = &draft->spell;
    bool runs = spell->state == STATE_HEALTHY || spell->state == STATE_SLOW;
    double costs[OCCUPATIONS] = {0};
    lanes_total(&draft->lanes, costs);
    for (int i = 0; i < OCCUPATIONS; i++)
        costs[i] = occupation_takes_time(i) ? costs[i] : 0;
    spell->has_step = tick.has_step;
    spell->first_step = meter->last.has_step ? meter->last.step : tick.step;
    spell->last_step = tick.step;
    tick.has_step &= runs && !overview->verdict.ended;
    draft->lap = stepometer_read(meter, tick, costs);
    draft->stepping = meter->changed > 0;
    spell->paused = meter->paused;
    spell->step_time = draft->stepping && !spell->paused ? MAX(tick.step_time, 0) : 0;
    /* A loop with no counter that can be called its step still has its expenses. */
    if (runs && !spell->has_step && overview->expenses.len && !overview->verdict.ended)
        memcpy(draft->lap.costs, costs, sizeof costs);
    FOR_EACH (expense, overview->expenses)
        draft->places[expense->occupation] = keep_place(chronicle, &expense->place);
}

void chronicle_add(struct chronicle *chronicle, const struct overview *overview, struct tick tick) {
    const struct draft *last = chronicle->count ? &chronicle->drafts[chronicle->count - 1] : NULL;
    double end = last ? draft_end(last) : 0, now = overview->time + chronicle->skew;
    if (!(now > FIRST_SECONDS && now < 1e12) || (now <= end && now > end - LONGEST_GAP))
        return;
    if (now < end) {
        chronicle->skew += end + FIRST_SECONDS - now;
        now = end + FIRST_SECONDS;
    }
    bool follows = last && chronicle->watching && now < end + LONGEST_GAP &&
                   last->spell.attempt == overview->attempt;
    if (!follows)
        chronicle->meter = (struct stepometer){0};
    chronicle->watching = true;
    double began = follows ? end : MAX(end, now - FIRST_SECONDS);
    struct draft draft = {.spell = {.began = began,
                                    .seconds = now - began,
                                    .attempt = overview->attempt,
                                    .state = overview->verdict.state},
                          .lanes = lanes_of_overview(overview, now - began)};
    note_steps(chronicle, &draft, overview, tick);
    note_devices(&draft, overview);
    append(chronicle, &draft);
    note_lodgings(chronicle, overview);
    if (!chronicle->command)
        chronicle->command = arena_strdup(&chronicle->arena, overview->command);
}

static bool has_makeup(const makeup_list *makeups, const struct makeup *makeup) {
    uint64_t identity = makeup_identity(makeup);
    FOR_EACH (known, *makeups)
        if (makeup->hosts.len == 1 && makeup_identity(known) == identity)
            FOR_EACH (host, known->hosts)
                if (text_equal(*host, makeup->hosts.at[0]))
                    return true;
    return false;
}

void chronicle_note_makeups(struct chronicle *chronicle, const makeup_list *makeups) {
    FOR_EACH (makeup, *makeups)
        makeups_put(&chronicle->roll_memory, &chronicle->roll.makeups, makeup);
    keep_roll(chronicle, chronicle->roll);
}

void chronicle_note_makeup(struct chronicle *chronicle, const struct makeup *makeup) {
    struct makeup copy = *makeup;
    if (makeup->traits.len && !has_makeup(&chronicle->roll.makeups, makeup))
        chronicle_note_makeups(chronicle, &(makeup_list){&copy, 1, 1});
}

/* Takes in like neighbours on both sides, until there is enough to tell it well. */
static double step_time_around(const struct chronicle *chronicle, const struct draft *draft) {
    const struct draft *low = draft, *high = draft,
                       *last = &chronicle->drafts[chronicle->count - 1];
    struct lap lap = draft->lap;
    for (bool grew = draft->stepping && !draft->spell.paused; grew;) {
        if (lap.steps && lap.seconds >= timeline_window(lap.seconds / lap.steps))
            break;
        bool down = low > chronicle->drafts && difference(low - 1, low) == 1;
        bool up = high < last && difference(high, high + 1) == 1;
        if (down)
            lap_add(&lap, &(--low)->lap);
        if (up)
            lap_add(&lap, &(++high)->lap);
        grew = down || up;
    }
    return lap.steps ? lap.seconds / lap.steps : draft->spell.step_time;
}

struct timeline chronicle_tell(struct arena *arena, const struct chronicle *chronicle) {
    struct timeline timeline = chronicle->roll;
    timeline.command = chronicle->command;
    for (size_t i = 0; i < chronicle->count; i++) {
        const struct draft *draft = &chronicle->drafts[i];
        struct spell *spell = LIST_PUSH(arena, timeline.spells);
        *spell = draft->spell;
        spell->step_time = step_time_around(chronicle, draft);
        spell->steps = draft->lap.steps;
        spell->timed = draft->lap.seconds;
        spell->device_busy = draft->measured > 0 ? (int)lround(draft->busy / draft->measured) : -1;
        spell->expenses = expenses_of(arena, draft->lap.costs, draft->places);
        lanes_to_bands(arena, &draft->lanes, spell);
    }
    return timeline;
}
