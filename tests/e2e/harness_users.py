"""Commands that run with fewer rights than root's, and what this kernel then lets them read."""

import os
import shutil
from pathlib import Path

import pytest
from paths import UNSTALL

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")

_DOCKER_CAPABILITIES = (
    "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+net_bind_service,"
    "+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap"
)


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def confined_to(capabilities):
    return ["setpriv", f"--bounding-set={capabilities}", "--inh-caps=-all", "--no-new-privs"]


AS_NOBODY = as_user(65534)
AS_STRANGER = as_user(54321)
POWERLESS = confined_to("-all")
IN_DOCKER = confined_to(_DOCKER_CAPABILITIES)
IN_DOCKER_WITH_PTRACE = confined_to(_DOCKER_CAPABILITIES + ",+sys_ptrace")

_SCOPE_FILE = Path("/proc/sys/kernel/yama/ptrace_scope")
YAMA_SCOPE = int(_SCOPE_FILE.read_text()) if _SCOPE_FILE.exists() else 0


def open_to_all(sandbox):
    """Let any user work in the sandbox, and return an unstall that they can run."""
    sandbox.folder.chmod(0o777)
    (sandbox.folder / "tmp").chmod(0o1777)
    (sandbox.folder / "support/python").symlink_to("/usr/bin/python3")
    sandbox.environment["PATH"] = f"{sandbox.folder}/support:/usr/bin:/bin:/usr/sbin:/sbin"
    return shutil.copy(UNSTALL, sandbox.folder)


def close_every_python(sandbox):
    """Make them not dumpable, which closes more than Yama does, and on any kernel."""
    code = (
        "import ctypes\nPR_SET_DUMPABLE = 4\nctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)\n"
    )
    (sandbox.folder / "support/sitecustomize.py").write_text(code)
