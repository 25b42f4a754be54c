"""Attach to the process whose id appears in the given file, and leave it at the prompt."""

import ctypes
import signal
import sys
import time
from pathlib import Path

PTRACE_ATTACH = 16

pid_file = Path(sys.argv[1])
while not (pid_file.exists() and pid_file.read_text()):
    time.sleep(0.1)
ptrace = ctypes.CDLL(None, use_errno=True).ptrace
for task in Path("/proc", pid_file.read_text(), "task").iterdir():
    if ptrace(PTRACE_ATTACH, int(task.name), None, None) != 0:
        print(f"cannot attach to {task.name}: errno {ctypes.get_errno()}")
signal.pause()
