/* The parsers of fuzz_wire.c, whose headers cannot all stand in one file. */
#pragma once

#include "fuzz.h"

/* link.c */
PARSER(handshake);
PARSER(frames);
PARSER(card);
/* agents.c */
PARSER(agents);
extern const struct schema posting_schema;
/* stewards.c */
PARSER(stewards);
extern const struct schema sitting_schema;
/* errands.c */
PARSER(errand);
PARSER(launch);
/* scouts.c */
PARSER(scout);
/* facts.c */
PARSER(facts);
/* sockets.c */
PARSER(request);
PARSER(showing);
PARSER(http);
