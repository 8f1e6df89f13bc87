"""Measures its host when the server asks, as a new process there would find it."""

import json
import socket
import socketserver
import time
from typing import Any

from messages import SENSOR_PORT, serve

# Seconds of CPU time. The cores of a virtual host are shared evenly over any time, however short.
CPU_PROBE = 0.001
PATIENCE = 30


def free_cpu() -> float:
    """The share of a core that one more thread gets."""
    start, used = time.monotonic(), time.thread_time()
    while time.thread_time() - used < CPU_PROBE:
        pass
    return min((time.thread_time() - used) / (time.monotonic() - start), 1)


def measure_path(host: str, size: int) -> dict[str, float]:
    """The bandwidth is that of a transfer of this size on a new connection, in bit/s."""
    start = time.monotonic()
    with socket.create_connection((host, SENSOR_PORT), PATIENCE) as connection:
        round_trip = time.monotonic() - start
        connection.sendall(json.dumps(["receive", size]).encode() + b"\n" + bytes(size))
        seconds = json.loads(connection.makefile("rb").readline())
    return {"latency": round_trip, "bandwidth": 8 * size / seconds}


def answer(request: list[Any], handler: socketserver.StreamRequestHandler) -> Any:
    if request[0] == "cpu":
        return {"cpu": free_cpu()}
    if request[0] == "path":
        try:
            return measure_path(*request[1:])
        except (OSError, ValueError):
            return None
    start = time.monotonic()
    handler.rfile.read(request[1])
    return time.monotonic() - start


serve(SENSOR_PORT, answer)
