"""A script starts its server thread and runs off its end, as many servers do.

Launch: timeout $PAUSE_SECONDS python $JOB; [ $? = 124 ]
Cue: serving
State: idle
"""

import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

server = HTTPServer(("127.0.0.1", 8000), SimpleHTTPRequestHandler)
print("serving")
threading.Thread(target=server.serve_forever).start()
