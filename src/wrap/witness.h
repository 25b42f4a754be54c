/* A signal does not say whether it was sent to the keeper alone or to the job as well. The witness
 * tells: it has the job's parent, process group and command line, so whatever picks out the job
 * picks out the witness too, and `pkill unstall` picks neither. */
#pragma once

#include "wrap/shared.h"

/* The keeper's end and the witness's end of the line between them. */
int witness_open_line(int *ret_keeper_end, int *ret_witness_end);
/* Forks a witness, which counts its signals in `shared->sightings` and lives until the line is
 * closed. The caller must have all signals blocked. */
int witness_start(struct shared *shared, int witness_end, char *const *command);
/* Returns once every signal that the witness has got so far is counted, or it fails to answer. */
void witness_catch_up(const struct shared *shared, int keeper_end);
