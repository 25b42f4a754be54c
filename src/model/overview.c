#include "model/overview.h"

const char *const occupation_names[] = {"unseen",  "starting",  "computing", "peers",
                                        "input",   "compiling", "saving",    "waiting",
                                        "stopped", "finished",  "failed",    NULL};
const char *const occupation_words[] = {
    "not seen",          "starting",  "computing", "waiting for peers",
    "waiting for input", "compiling", "saving",    "waiting",
    "stopped",           "finished",  "failed",    NULL};
_Static_assert(sizeof OCCUPATION_LETTERS == OCCUPATIONS + 1, "a letter for each");

static SCHEMA(rank_view, SCALAR(rank_view, rank), ENUM(rank_view, occupation, occupation_names),
              SCALAR(rank_view, has_step), SCALAR(rank_view, step), SCALAR(rank_view, device));
SCHEMA(device_view, SCALAR(device_view, model), SCALAR(device_view, index),
       SCALAR(device_view, busy), SCALAR(device_view, memory_used),
       SCALAR(device_view, memory_total));
static SCHEMA(host_view, SCALAR(host_view, name), RECORDS(host_view, ranks, rank_view),
              RECORDS(host_view, devices, device_view));
SCHEMA(expense, ENUM(expense, occupation, occupation_names), SCALAR(expense, share),
       RECORD(expense, place, place));
SCHEMA(overview, SCALAR(overview, time), SCALAR(overview, began), SCALAR(overview, command),
       SCALAR(overview, attempt), RECORD(overview, verdict, verdict),
       RECORDS(overview, hosts, host_view), RECORDS(overview, expenses, expense));
SCHEMA(holdup, SCALARS(holdup, ranks), SCALAR(holdup, host), SCALAR(holdup, pid),
       SCALAR(holdup, role), SCALAR(holdup, doing), RECORD(holdup, place, place),
       SCALAR(holdup, at_fault), SCALARS(holdup, waits_for));
static SCHEMA(stack_line, RECORD(stack_line, place, place), SCALAR(stack_line, user),
              SCALAR(stack_line, native));
SCHEMA(closeup, SCALAR(closeup, rank), SCALAR(closeup, host), SCALAR(closeup, note),
       RECORDS(closeup, stack, stack_line), RECORDS(closeup, chain, holdup));

size_t overview_ranks(const struct overview *overview) {
    size_t count = 0;
    FOR_EACH (host, overview->hosts)
        count += host->ranks.len;
    return count;
}

int rank_view_order(const void *a, const void *b) {
    return ORDER(((const struct rank_view *)a)->rank, ((const struct rank_view *)b)->rank);
}
