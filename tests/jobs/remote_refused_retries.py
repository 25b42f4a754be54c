"""The reward server is down. The client counts its attempts and prints each one, for ever.

Launch: python $JOB
Cue: attempt 1:
State: stuck
Cause: remote-wait
"""

import socket
import time

import toy


def connect():
    attempt = 0
    while True:  # blame
        try:
            return socket.create_connection(("127.0.0.1", 8081))  # blame
        except OSError as error:  # blame
            attempt += 1  # blame
            print(f"attempt {attempt}: {error}")  # blame
            time.sleep(1)  # blame


for _ in range(50):
    toy.compute()
connect()
