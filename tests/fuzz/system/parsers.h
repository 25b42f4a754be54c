/* The parsers of fuzz_system.c, whose headers cannot all stand in one file. */
#pragma once

#include "fuzz.h"

/* kernel.c */
PARSER(process);
PARSER(thread);
PARSER(files);
PARSER(maps);
PARSER(sockets);
PARSER(network);
/* devices.c */
PARSER(sysfs);
PARSER(smi);
PARSER(ras_report);
void sow_ras_json(void);
PARSER(ras_query);
/* tools.c */
PARSER(metadata);
PARSER(slurm);
PARSER(pod_json);
PARSER(complaint);
/* python.c */
PARSER(source);
PARSER(packages);
