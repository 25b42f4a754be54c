"""filelock polls for a download lock that an old process, outside the job, still holds.

Env: frameworks
Setup: exec 9>model.lock; flock 9; sleep infinity &
Launch: python $JOB
Cue: loading the model
State: stuck
Cause: lock-wait
"""

import filelock

print("loading the model")
with filelock.FileLock("model.lock"):  # blame
    print("loaded")
