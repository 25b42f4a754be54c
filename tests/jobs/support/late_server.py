"""An HTTP server on port 8081 that answers /N after N seconds, and /never never."""

import http.server
import os
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        threading.Event().wait(None if self.path == "/never" else int(self.path[1:]))
        self.send_response(200)
        self.end_headers()


server = http.server.ThreadingHTTPServer(("127.0.0.1", 8081), Handler)
if os.fork() == 0:
    server.serve_forever()
