"""An embedded console has shown an error, and the program sleeps on.

Launch: python $JOB
Cue: ZeroDivisionError
State: healthy
"""

import code
import threading
import time

import toy

code.InteractiveInterpreter().runsource("1 / 0")
stop = threading.Event()
end = time.monotonic() + toy.PAUSE
while not stop.wait(1) and time.monotonic() < end:
    pass
