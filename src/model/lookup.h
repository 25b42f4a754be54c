/* Questions to those of the catalog's tables whose cells are patterns. */
#pragma once

#include "model/snapshot.h"

/* Whether the text fits any cell of the table. */
bool lookup_fits(const char *table, const char *text);
/* In a table of rows `LABEL PATTERN...`: the label of the first row that fits, or NULL. */
const char *lookup_label(const char *table, const char *text);
/* Whether any frame fits a table of rows `FILE FUNCTION...`. */
bool lookup_frames(const char *table, const frame_list *frames);
/* A command's first word, or after an interpreter its script; without the folder. It takes NULL. */
const char *command_program(struct arena *arena, const char *command);
