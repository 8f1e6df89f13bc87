"""Usage: tcp_cases.py CASE [PEER]. Each case prints what it saw as JSON. `sink` is the peer of some."""

import errno
import json
import os
import select
import socket
import struct
import sys
import tempfile
import time

TCP = socket.IPPROTO_TCP


def connected(port=9000, **options):
    own = socket.socket()
    for name, value in options.items():
        own.setsockopt(TCP if name.startswith("TCP") else socket.SOL_SOCKET, getattr(socket, name), value)
    own.connect((sys.argv[2], port))
    return own


def info(own):
    raw = own.getsockopt(TCP, socket.TCP_INFO, 232)
    return {
        "options": raw[5],
        "retransmitted": struct.unpack_from("I", raw, 100)[0],
        "acknowledged": struct.unpack_from("Q", raw, 120)[0],
        "unsent": struct.unpack_from("I", raw, 144)[0],
        "least_round_trip": struct.unpack_from("I", raw, 148)[0] / 1e6,
        "data_segments": struct.unpack_from("I", raw, 156)[0],
        "delivery_rate": struct.unpack_from("Q", raw, 160)[0] * 8,
        "limited_by_peer": struct.unpack_from("Q", raw, 176)[0] / 1e6,
        "marked": struct.unpack_from("I", raw, 196)[0],
    }


def sink():
    """Port 9000 reads everything, and port 9001 nothing."""
    deaf = socket.socket()
    deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 20_000)
    deaf.bind(("", 9001))
    deaf.listen()
    server = socket.create_server(("", 9000))
    while True:
        with server.accept()[0] as peer:
            while peer.recv(1 << 20):
                pass


def transfer(size=20_000_000):
    own = connected()
    own.sendall(bytes(size))
    own.shutdown(socket.SHUT_WR)
    own.recv(1)
    return info(own)


def fill():
    """How much each way of writing gets rid of while the peer reads nothing."""
    totals = []
    with tempfile.TemporaryFile() as file:
        file.truncate(1 << 20)
        for put in (
            lambda own: own.send(bytes(100)),
            lambda own: own.send(bytes(1 << 20)),
            lambda own: os.sendfile(own.fileno(), file.fileno(), 0, 1 << 20),
        ):
            own, total = connected(9001, SO_SNDBUF=50_000), 0
            own.setblocking(False)
            while select.select([], [own], [], 1)[1]:
                total += put(own)
            totals.append(total)
    return totals


def low_water_mark():
    own, most = connected(TCP_NOTSENT_LOWAT=10_000), 0
    for _ in range(3000):
        select.select([], [own], [])
        most = max(most, info(own)["unsent"])
        own.send(bytes(1000))
    return most


def outcome(act):
    start = time.monotonic()
    try:
        act()
    except OSError as error:
        return errno.errorcode[error.errno], round(time.monotonic() - start, 1)
    return "ok", round(time.monotonic() - start, 1)


def rebind():
    """The server closes first, so its port stays in TIME_WAIT."""
    results = []
    for port, reuses in ((7001, 0), (7002, 1)):

        def bound(port=port, reuses=reuses):
            own = socket.socket()
            own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, reuses)
            own.bind(("", port))
            return own

        with bound() as server:
            server.listen()
            with socket.create_connection(("127.0.0.1", port)) as client:
                server.accept()[0].close()
                client.recv(1)
        for pause in (59, 2):
            time.sleep(pause)
            results.append(outcome(lambda: bound().close())[0])
    return results


def call_twice():
    time.sleep(2)
    return [outcome(connected) for _ in range(2)]


def know_then_call():
    connected().close()
    return call_twice()


def datagrams():
    own, sent = socket.socket(type=socket.SOCK_DGRAM), 0
    peer = socket.gethostbyname(sys.argv[2]), 9
    own.setblocking(False)
    while outcome(lambda: own.sendto(bytes(1400), peer))[0] == "ok":
        sent += 1
    start = time.monotonic()
    select.select([], [own], [])
    return sent, time.monotonic() - start


def buffers():
    own = socket.socket()
    for name in (socket.SO_RCVBUF, socket.SO_SNDBUF):
        own.setsockopt(socket.SOL_SOCKET, name, 1 << 30)
    sizes = [own.getsockopt(socket.SOL_SOCKET, name) for name in (socket.SO_RCVBUF, socket.SO_SNDBUF)]
    return *sizes, own.getsockopt(TCP, socket.TCP_CONGESTION, 16).rstrip(b"\0").decode()


print(json.dumps(globals()[sys.argv[1]]()))
