/* The diagnosis rules, one to a file, and what they have in common. */
#pragma once

#include "analysis/describe.h"
#include "analysis/failure.h"
#include "analysis/track.h"
#include "base/text.h"

/* A suspicion explains a time-out if it was held this shortly before. */
#define SUSPICION_SECONDS 15.0
/* A finding lists no more absent ranks than this, whatever size a process claims for its job. */
enum { MOST_MISSING = 1 << 17 };

struct diagnosis {
    enum state state;
    struct finding finding;
    double age; /* For how long it has been so. */
    double due; /* The age at which it is said aloud. */
    bool proof; /* It holds even while other ranks are at work. */
};

/* Declares a rule of the type KIND_rule, and gives it a place of three digits among those of its
 * kind, which are asked from the lowest up. The build gathers these lines into the lists below,
 * each of which ends in NULL. To see the order:
 *
 *     grep -rh ^RULE src/analysis | sort
 */
#define RULE(kind, place, name) kind##_rule name

/* A rule about the job as a whole. True if it applies; it has then filled the diagnosis. The first
 * that applies has the word, and no chain rule is asked. */
typedef bool job_rule(const struct scene *scene, struct diagnosis *ret);
extern job_rule *const job_rules[];

/* A rule about one chain of waits. The diagnosis comes filled for a `stuck` of `medium` confidence
 * after the scene's patience, at the chain's end; the first that applies adds the rest, and changes
 * what differs. */
typedef bool chain_rule(const struct scene *scene, const struct chain *chain,
                        struct diagnosis *diagnosis);
extern chain_rule *const chain_rules[];

/* A rule that knows better why a process failed. The diagnosis comes filled for a plain crash. */
typedef bool crash_rule(const struct scene *scene, const struct failure *failure,
                        struct diagnosis *diagnosis);
extern crash_rule *const crash_rules[];

/* These are asked only when nothing is stuck, and at every depth: so perhaps without chains. Each
 * holds for as long as it says so. A cause comes before those that it can bring about. */
typedef job_rule waste_rule;
extern waste_rule *const waste_rules[];

/* So are these, which read the profile. They apply on suspicion, with an age of 0 until sure. */
typedef job_rule profile_rule;
extern profile_rule *const profile_rules[];

/* A limit of the user's asks this one too. */
waste_rule rule_slow_compile;

/* Asks a rule about one host's own devices or memory on each host in turn. The first finding
 * stands, with the ranks of every host that has the same. */
bool on_some_host(job_rule *rule, const struct scene *scene, struct diagnosis *ret);
/* Sets the cause, and the summary that follows "STUCK: ". */
void name_cause(struct diagnosis *diagnosis, enum cause cause, const char *summary);
void add_evidence(const struct scene *scene, struct diagnosis *diagnosis, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Waiting cannot help: `high` confidence, and said within seconds. */
void mark_proven(const struct scene *scene, const struct chain *chain, struct diagnosis *diagnosis);
/* Makes a process the one at fault. */
void blame(const struct scene *scene, const struct process_track *process,
           struct diagnosis *diagnosis);
/* Whether any rank but the chain's own waits for its peers. */
bool is_awaited(const struct scene *scene, const struct chain *chain);
/* The longest that one of them has been in its present wait. */
double awaited_for(const struct scene *scene, const struct chain *chain);
/* Whether another thread of its process listens for requests, which is then what it waits for. */
bool serves_beside(const struct node *node);
/* Adds a sentence on the ranks that wait for their peers, if any do. */
void add_waiters(const struct scene *scene, struct diagnosis *diagnosis);
/* Adds one on each step of a cycle of waits that begins at `node`. */
void add_cycle(const struct scene *scene, const struct node *node, struct diagnosis *diagnosis);
/* The latest incident of a kind since the job last advanced, or NULL. */
const struct incident *recent_incident(const struct scene *scene, enum incident_kind kind);
/* The latest child of a process that has come to a bad end, or NULL. */
const struct process_track *dead_child(const struct scene *scene, int parent);

/* Shared by a cause's rule for waits and the rule for exits. `victim` may be NULL. */
void explain_oom_kill(const struct scene *scene, const struct process_track *victim,
                      struct diagnosis *diagnosis);
void explain_shm(const struct scene *scene, struct diagnosis *diagnosis);
bool shm_is_full(const struct scene *scene);
