"""Many errors are logged and survived, and the fatal one is the last of a chain.

Launch: python $JOB
Cue: no such option
Attach: no
State: failed
Cause: rank-crashed
"""

import logging

import toy

for step in range(70):
    toy.compute()
    try:
        raise OSError(f"bad image {step}")
    except OSError:
        logging.exception("skipped")
try:
    {}["schedule"]
except KeyError as error:
    raise ValueError("no such option") from error  # blame
