"""Rank 3 meets a record with no text. The others die in turn of EOFError, and say so at length.

Launch: slurm-tasks 4 python $JOB
Cue: KeyError
Attach: no
State: failed | stuck
Cause: rank-crashed
Ranks: 3
"""

import os

import toy


def tokenize(record):
    return record["text"].split()  # blame


task = int(os.environ["SLURM_PROCID"])
group = toy.Group(task, int(os.environ["SLURM_NTASKS"]), notices_after=2)
records = [{"text": "a b"}] * 1000
if task == 3:
    records[50] = {"content": "a b"}
for record in records:
    group.mean(len(tokenize(record)) * toy.compute())
