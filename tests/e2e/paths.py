"""Where the tests find the build and their Python environments."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("UNSTALL_BUILD", "build")
ENVS = Path(os.environ.get("UNSTALL_TEST_ENVS", Path.home() / ".cache" / "unstall-test"))
UNSTALL = BUILD / "unstall"
