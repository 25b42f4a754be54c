#include "model/workload.h"

SCHEMA(argument, SCALAR(argument, name), SCALAR(argument, shape), SCALAR(argument, value));

static SCHEMA(feed, SCALAR(feed, expression), SCALAR(feed, consumer), SCALAR(feed, hash),
              SCALAR(feed, elements), SCALAR(feed, file), SCALAR(feed, function),
              SCALAR(feed, text), SCALAR(feed, line));

const char *const scope_names[] = {"unknown", "rank", "job", NULL};

static SCHEMA(batch_array, SCALAR(batch_array, name), SCALARS(batch_array, shape));

static SCHEMA(batch, SCALAR(batch, loop), RECORDS(batch, arrays, batch_array),
              SCALAR(batch, samples), ENUM(batch, scope, scope_names), SCALARS(batch, counters));

SCHEMA(workload, SCALAR(workload, compiled), RECORDS(workload, arguments, argument),
       SCALAR(workload, training_loop), SCALAR(workload, exchanges), SCALAR(workload, parallel),
       SCALAR(workload, reads_rank), RECORDS(workload, feeds, feed),
       RECORD(workload, batch, batch));
