"""The main thread takes its work from a queue that a server thread fills.

Launch: timeout $PAUSE_SECONDS python $JOB; [ $? = 124 ]
Cue: serving
State: idle
"""

import queue
import socket
import threading

requests = queue.Queue()


def listen():
    with socket.create_server(("127.0.0.1", 8000)) as server:
        print("serving")
        while True:
            requests.put(server.accept()[0])


threading.Thread(target=listen, daemon=True).start()
while True:
    requests.get().close()
