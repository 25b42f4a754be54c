"""An HTTP server on port 8080 that goes into the background once it listens.

/trickle comes slowly, /cut stops half-way, /silent is never answered, and the rest come at once.
"""

import http.server
import os
import threading
import time

import toy


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/silent":
            threading.Event().wait()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(bytes(4096))
        if self.path == "/cut":
            threading.Event().wait()
        if self.path == "/trickle":
            for _ in toy.for_a_while():
                self.wfile.write(bytes(300))
                time.sleep(1.5)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 8080), Handler)
if os.fork() == 0:
    server.serve_forever()
