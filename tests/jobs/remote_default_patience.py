"""A job with no counter at all waits for an answer, and is judged with no shortened time-out.

Setup: python -m object_store
Launch: python $JOB
Cue: fetching the index
Patience: default
State: stuck
Cause: remote-wait
"""

import json
import urllib.request

print("fetching the index")
index = json.load(urllib.request.urlopen("http://127.0.0.1:8080/silent"))  # blame
