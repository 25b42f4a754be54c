/* A loader that has run out of shared memory. */
#include "analysis/rules/rule.h"

#include <signal.h>

bool shm_is_full(const struct scene *scene) {
    const struct memory *memory = &scene->history->memory;
    return memory->shm_size > 0 && memory->shm_free < memory->shm_size / 20;
}

void explain_shm(const struct scene *scene, struct diagnosis *diagnosis) {
    const struct memory *memory = &scene->history->memory;
    name_cause(diagnosis, CAUSE_SHM_EXHAUSTED, "shared memory (/dev/shm) has run out");
    if (memory->shm_size && !shm_is_full(scene))
        add_evidence(scene, diagnosis, "/dev/shm holds only %s in all.",
                     text_size(scene->arena, (double)memory->shm_size));
    else if (memory->shm_size)
        add_evidence(scene, diagnosis, "/dev/shm holds %s in all, of which %s is free now.",
                     text_size(scene->arena, (double)memory->shm_size),
                     text_size(scene->arena, (double)memory->shm_free));
    diagnosis->finding.fix =
        "enlarge /dev/shm (Docker: --shm-size; Kubernetes: an emptyDir with medium: Memory), or "
        "lower num_workers, prefetch_factor or the batch size.";
}

/* A worker that cannot hand a batch over only prints the error, and its parent waits for ever. */
RULE(chain, 180, rule_shm_exhausted);
bool rule_shm_exhausted(const struct scene *scene, const struct chain *chain,
                        struct diagnosis *diagnosis) {
    const struct incident *incident = recent_incident(scene, INCIDENT_SHM);
    if (chain->end->kind != WAIT_ITEM || (!incident && !shm_is_full(scene)))
        return false;
    const struct process_track *worker = dead_child(scene, chain->end->process->pid);
    if (worker && failure_signal(worker) == SIGBUS) {
        add_evidence(scene, diagnosis,
                     "Worker %d died of a bus error, as one does on touching shared memory that "
                     "cannot be had.",
                     pid_local(worker->pid));
        diagnosis->due = scene->brief / 2;
    }
    if (incident) {
        add_evidence(scene, diagnosis, "The job printed: %s",
                     incident->message ? incident->message : "");
        diagnosis->finding.confidence = CONFIDENCE_HIGH;
        diagnosis->due = scene->brief / 2;
    }
    explain_shm(scene, diagnosis);
    return true;
}
