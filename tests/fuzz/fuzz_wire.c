/* What comes over a socket or a pipe: from agents, stewards, errands, watchers and clients. */
#include "wire/parsers.h"

#include "check/facts.h"
#include "job/control.h"

extern const struct schema scout_report_schema;

const struct parser parsers[] = {
    {"a handshake", run_handshake, sow_handshake, .key = 'h', .form = INPUT_BYTES},
    {"the mesh's frames", run_frames, sow_frames, .key = 'f', .form = INPUT_BYTES},
    {"a card", run_card, sow_card, .key = 'c', .form = INPUT_JSON},
    {"agents' messages", run_agents, sow_agents, .key = 'a', .form = INPUT_JSON,
     .schema = &posting_schema},
    {"stewards' motions", run_stewards, sow_stewards, .key = 's', .form = INPUT_JSON,
     .schema = &sitting_schema},
    {"an errand's frames", run_errand, sow_errand, .key = 'e', .form = INPUT_BYTES},
    {"a launch's message", run_launch, sow_launch, .key = 'l', .form = INPUT_JSON},
    {"scouts' reports", run_scout, sow_scout, .key = 'o', .form = INPUT_JSON,
     .schema = &scout_report_schema},
    {"the check's facts", run_facts, sow_facts, .key = 'k', .form = INPUT_JSON,
     .schema = &facts_schema},
    {"a request to a watcher", run_request, sow_request, .key = 'q', .form = INPUT_BYTES},
    {"a watcher's showing", run_showing, sow_showing, .key = 'w', .form = INPUT_JSON,
     .schema = &showing_schema},
    {"a request for metrics", run_http, sow_http, .key = 'm', .form = INPUT_BYTES},
    {0},
};
