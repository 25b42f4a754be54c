"""A request is never answered, on an interpreter whose frames cannot be read.

Env: pypy
Setup: python -m object_store
Launch: pypy3 $JOB
Cue: fetching /silent
State: stuck
Cause: remote-wait
"""

import urllib.request

import toy

for path in ["/shard"] * 50 + ["/silent"]:
    print(f"fetching {path}")
    with urllib.request.urlopen("http://127.0.0.1:8080" + path) as response:
        response.read()
    toy.compute()
