"""Usage: echo.py tcp|udp [SERVER SIZE]. Serves echoes, or prints the seconds of five round trips."""

import socket
import sys
import time

stream = sys.argv[1] == "tcp"
own = socket.socket(type=socket.SOCK_STREAM if stream else socket.SOCK_DGRAM)
if len(sys.argv) == 2:
    own.bind(("", 7))
    if stream:
        own.listen()
        own, _ = own.accept()
    while True:
        data, sender = own.recvfrom(65536)
        if stream and not data:
            time.sleep(1e6)
        own.sendall(data) if stream else own.sendto(data, sender)

own.connect((sys.argv[2], 7))
for _ in range(5):
    start = time.monotonic()
    own.send(bytes(int(sys.argv[3])))
    own.recv(65536)
    print(time.monotonic() - start)
