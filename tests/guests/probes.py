"""Tries connections between hosts, and says what became of each. It runs on vgrid and on Linux alike.

probes.py serve NAME   answers on each port with who it is, and who seems to be calling
probes.py try TARGET…  prints a line for each address, protocol and port
"""

import errno
import selectors
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

PORTS = (22, 80, 2811, 5000)
# Nothing listens on this one.
CLOSED = 5001
# Linux may report an ICMP error only when the SYN is sent again, after a second.
PATIENCE = struct.pack("ll", 2, 500_000)


def serve(name):
    selector = selectors.DefaultSelector()
    for port in PORTS:
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
            server = socket.socket(socket.AF_INET6, kind)
            server.bind(("::", port))
            if kind == socket.SOCK_STREAM:
                server.listen(256)
            selector.register(server, selectors.EVENT_READ, port)
    print("listening", flush=True)
    while True:
        for key, _ in selector.select():
            server, is_stream = key.fileobj, key.fileobj.type == socket.SOCK_STREAM
            peer, address = server.accept() if is_stream else server.recvfrom(1)
            answer = f"{name}:{key.data} saw {address[0]}".encode()
            try:
                peer.send(answer) if is_stream else server.sendto(answer, address)
            except OSError:
                pass
            if is_stream:
                peer.close()


def probe(target):
    address, protocol, port = target
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM) as client:
        # With Python's own timeouts, it would matter whether an error came just before `connect` ended.
        for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
            client.setsockopt(socket.SOL_SOCKET, option, PATIENCE)
        try:
            client.connect((address, port))
            if protocol == "udp":
                client.send(b"?")
            outcome = client.recv(100).decode()
        except BlockingIOError:
            outcome = f"silence, with error {client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)}"
        except OSError as error:
            outcome = errno.errorcode[error.errno]
    return f"{address} {protocol} {port}: {outcome}"


if sys.argv[1] == "serve":
    serve(sys.argv[2])
targets = [
    (each, kind, port) for each in sys.argv[2:] for kind in ("tcp", "udp") for port in (*PORTS, CLOSED)
]
with ThreadPoolExecutor(len(targets)) as pool:
    print("\n".join(pool.map(probe, targets)))
