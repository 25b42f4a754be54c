/* Follows a program's waits to their end. */
#pragma once

#include "analysis/graph.h"

struct chain {
    LIST(const struct node *) path; /* From the main thread to the end; never empty. */
    const struct node *start, *end;
    const struct process_track *culprit; /* The rank, or main program, that the end belongs to. */
    /* The path only guesses that a wait for a result is for another thread, and not for peers. */
    bool guessed;
    int weight; /* How well the end explains a stall; of two chains the heavier is the cause. */
};

/* Where a thread could be waiting for any of several others, one that works ends the chain; failing
 * that, the one whose own wait is the likeliest to be the fault. */
struct chain chain_follow(struct arena *arena, const struct history *history,
                          const struct graph *graph, const struct node *start);
/* The first node on the path with that kind of wait, or NULL. */
const struct node *chain_find(const struct chain *chain, enum wait_kind kind);
/* The innermost user frame of the end, or else of the nearest thread before it that has one. */
const struct frame *chain_user_frame(const struct chain *chain);
/* The end is work, or a sleep that the program asked for. */
bool chain_excused(const struct chain *chain);
/* The end waits for other ranks, or for a result that may need them. */
bool chain_waits_for_peers(const struct chain *chain);
/* It does, is not on its way out, and that rank may be among those that it waits for. */
bool chain_needs_rank(const struct chain *chain, int rank);
