"""Results of a long measurement, kept so that it can be made in slices."""

from __future__ import annotations

import hashlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from paths import BUILD, UNSTALL

SLICE_MINUTES = 24  # With the trials that are under way by then, at most 30.


class Ledger:
    """A result for each key. Those of another binary are not counted."""

    def __init__(self, name):
        self.folder = BUILD / "proof" / name
        self.folder.mkdir(parents=True, exist_ok=True)
        binary = hashlib.sha256(UNSTALL.read_bytes()).hexdigest()[:12]
        self._path = self.folder / f"{binary}.jsonl"
        self._lock = threading.Lock()
        lines = self._path.read_text().split("\n")[:-1] if self._path.exists() else []
        self.results = dict(map(json.loads, lines))

    def add(self, key, result):
        with self._lock, self._path.open("a") as file:
            self.results[key] = result
            file.write(json.dumps([key, result]) + "\n")

    def fill(self, keys, trial, at_once, minutes=SLICE_MINUTES):
        """Add `trial(key)` for each key that has no result, beginning none after that long.

        Returns the results that these keys have by then.
        """
        deadline = time.monotonic() + 60 * minutes

        def attempt(key):
            if key not in self.results and time.monotonic() < deadline:
                self.add(key, trial(key))

        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(attempt, keys))
        return {key: self.results[key] for key in keys if key in self.results}
