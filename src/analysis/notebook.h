/* A notebook's kernel runs one job after another, and between them waits for a person. */
#pragma once

#include "analysis/history.h"

/* Whether a process is a kernel that runs no cell, nor any of the user's callbacks. */
bool notebook_between_cells(const struct process *process);
/* Whether it has put a question under a cell, and waits for the answer. */
bool notebook_prompts(const struct process *process);
/* Lets the history forget the cells that are over. Called once the ranks are up to date. */
void notebook_update(struct history *history, const struct snapshot *snapshot);
