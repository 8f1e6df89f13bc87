"""Usage: tcp_probe.py WHAT [SERVER]. Tries one thing on a wide-area connection and prints what it saw."""

import errno
import socket
import struct
import sys
import time


def serve():
    door = socket.create_server(("", 9000))
    kept = []
    while True:
        connection, _ = door.accept()
        kept.append(connection)
        if connection.recv(1) == b"r":
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.close()


def refused(own):
    own.connect((sys.argv[2], 1))


def unanswered(own):
    own.connect((sys.argv[2], 9000))


def reset(own):
    own.connect((sys.argv[2], 9000))
    own.send(b"r")
    own.recv(1)


def keep_alive(own, probes):
    own.connect((sys.argv[2], 9000))
    own.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in ((socket.TCP_KEEPIDLE, 10), (socket.TCP_KEEPINTVL, 2), (socket.TCP_KEEPCNT, probes)):
        own.setsockopt(socket.IPPROTO_TCP, name, value)
    own.settimeout(100000)
    own.recv(1)


def answered_probes(own):
    keep_alive(own, 3)


def one_probe(own):
    keep_alive(own, 1)


def ask_later(own):
    own.connect((sys.argv[2], 9000))
    own.send(b"?")
    time.sleep(start + 10 - time.monotonic())
    own.send(b"?")
    own.recv(1)


def listen_only(own):
    own.connect((sys.argv[2], 9000))
    own.settimeout(1000)
    own.recv(1)


def stuck(own):
    own.connect((sys.argv[2], 9000))
    own.sendall(bytes(64 << 20))


def info(own):
    own.connect((sys.argv[2], 9000))
    own.send(bytes(100))
    time.sleep(1)
    fields = struct.unpack("8B24I", own.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 104))
    print("mss", fields[10], "rtt", fields[23], "cwnd", fields[26])


if len(sys.argv) == 2:
    serve()
start = time.monotonic()
try:
    globals()[sys.argv[1]](socket.socket())
except OSError as error:
    print(errno.errorcode.get(error.errno, "quiet"), time.monotonic() - start)
