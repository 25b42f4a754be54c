/* A process's claims to a rank. Children inherit such claims and launchers nest, so a claim proves
 * little alone: the analysis holds them against each other. */
#pragma once

#include "model/snapshot.h"

/* The value if it could be a rank or a count of ranks, else -1. */
int claims_number(int64_t value);
/* Sets the claim from that source, unless `rank` is negative. */
void claims_add(struct arena *arena, claim_list *claims, enum rank_source source, int rank,
                int world);
/* From raw "NAME=VALUE" entries. Also sets the coordinator's port. */
void claims_from_environment(struct arena *arena, const string_list *environment,
                             struct process *process);
/* The names of the variables that that looks at. */
string_list claims_variables(struct arena *arena);
/* Gives each process whose command line differs from its siblings' in just one number that number
 * as a claim. `arguments` runs parallel to the snapshot's processes. */
void claims_from_arguments(struct arena *arena, const string_list *const *arguments,
                           struct snapshot *snapshot);
/* Where two command lines differ in nothing but one such number, `a`'s; else -1. */
int claims_differing_number(const string_list *a, const string_list *b);
