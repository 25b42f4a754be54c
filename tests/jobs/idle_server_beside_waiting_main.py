"""The main thread waits for ever on purpose, while a daemon thread serves.

Launch: timeout $PAUSE_SECONDS python $JOB; [ $? = 124 ]
Cue: serving
State: idle
"""

import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

server = HTTPServer(("127.0.0.1", 8000), SimpleHTTPRequestHandler)
print("serving")
threading.Thread(target=server.serve_forever, daemon=True).start()
threading.Event().wait()
