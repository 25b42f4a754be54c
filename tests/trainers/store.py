"""A data server, and its client. `python store.py` serves until it is ended."""

import http.server
import os
import pathlib
import time
import urllib.request

import numpy as np

PORT = 8082


def fetch(rank):
    """One sample. Each call leaves a mark, by which a test finds the rank and sees it advance."""
    with open(f"rank{rank}.pids", "a") as marks:
        print(os.getpid(), file=marks)
    with urllib.request.urlopen(f"http://{os.environ['STORE']}:{PORT}/") as reply:
        return np.frombuffer(reply.read(), np.uint8).astype(np.float32) / 256


def compute(*_, **_named):
    """Stands for the time that a batch spends on an accelerator."""
    time.sleep(0.2)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(os.urandom(8))

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = http.server.ThreadingHTTPServer(("", PORT), Handler)
    pathlib.Path("serving").touch()
    server.serve_forever()
