/* What comes over a socket or a pipe: from agents, stewards, errands, watchers and clients. */
#include "wire/parsers.h"

#include "check/facts.h"
#include "job/control.h"

extern const struct schema scout_report_schema;

const struct parser parsers[] = {
    {'h', "a handshake", run_handshake, sow_handshake, .form = INPUT_BYTES},
    {'f', "the mesh's frames", run_frames, sow_frames, .form = INPUT_BYTES},
    {'c', "a card", run_card, sow_card, .form = INPUT_JSON},
    {'a', "agents' messages", run_agents, sow_agents, .form = INPUT_JSON,
     .schema = &posting_schema},
    {'s', "stewards' motions", run_stewards, sow_stewards, .form = INPUT_JSON,
     .schema = &sitting_schema},
    {'e', "an errand's frames", run_errand, sow_errand, .form = INPUT_BYTES},
    {'l', "a launch's message", run_launch, sow_launch, .form = INPUT_JSON},
    {'o', "scouts' reports", run_scout, sow_scout, .form = INPUT_JSON,
     .schema = &scout_report_schema},
    {'k', "the check's facts", run_facts, sow_facts, .form = INPUT_JSON, .schema = &facts_schema},
    {'q', "a request to a watcher", run_request, sow_request, .form = INPUT_BYTES},
    {'w', "a watcher's showing", run_showing, sow_showing, .form = INPUT_JSON,
     .schema = &showing_schema},
    {'m', "a request for metrics", run_http, sow_http, .form = INPUT_BYTES},
    {0},
};
