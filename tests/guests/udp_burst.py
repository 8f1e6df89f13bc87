"""Usage: udp_burst.py [RECEIVER COUNT]. Sends full datagrams back to back, or counts those that come."""

import socket
import sys

own = socket.socket(type=socket.SOCK_DGRAM)
if len(sys.argv) > 1:
    own.connect((sys.argv[1], 9))
    for _ in range(int(sys.argv[2])):
        own.send(bytes(1472))
    sys.exit()

own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
own.bind(("", 9))
own.settimeout(5)
count = 0
try:
    while own.recv(2000):
        count += 1
except TimeoutError:
    print(count)
