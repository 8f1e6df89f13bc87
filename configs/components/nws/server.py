"""Asks the sensors in each period, keeps the series in /grid/work/nws.csv, and answers with forecasts."""

import os
import socketserver
import threading
import time
from collections import defaultdict
from typing import Any

from forecaster import Forecaster
from messages import SENSOR_PORT, SERVER_PORT, ask, serve

HOSTS = os.environ["HOSTS"].split()
PERIOD = float(os.environ["PERIOD"])
PATHS = [(source, host) for source in os.environ["SOURCES"].split() for host in HOSTS if host != source]
PATIENCE = 60

forecasters: dict[tuple[str, ...], Forecaster] = defaultdict(Forecaster)
lock = threading.Lock()
log = open("/grid/work/nws.csv", "w", buffering=1)
print("time,resource,host,peer,value", file=log)


def measure(hosts: tuple[str, ...], request: list[Any], if_silent: dict[str, float]) -> None:
    try:
        values = ask(hosts[0], SENSOR_PORT, request, PATIENCE) or if_silent
    except (OSError, ValueError):
        values = if_silent
    with lock:
        for resource, value in values.items():
            forecasters[resource, *hosts].add(value)
            print(f"{time.time():.3f}", resource, *(*hosts, "")[:2], f"{value:.6g}", sep=",", file=log)


def measure_host(host: str) -> None:
    measure((host,), ["cpu"], {"cpu": 0})


# One at a time, or the probes would measure each other.
def measure_paths() -> None:
    for path in PATHS:
        measure(path, ["path", path[1], round(float(os.environ["PROBE"]))], {"bandwidth": 0})


def repeat(host: str | None, measured: threading.Event) -> None:
    # After the first round, paths are probed between the requests for load, which would delay the probes.
    due = time.monotonic() - (0 if host else PERIOD / 2)
    while True:
        measure_host(host) if host else measure_paths()
        measured.set()
        due = max(due + PERIOD, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0))


def answer(request: list[Any], _: socketserver.StreamRequestHandler) -> Any:
    """A request is a resource and some hosts, which may be named without their sites."""
    resource, *names = request
    with lock:
        return [
            [*key[1:], *forecaster.forecast()]
            for key, forecaster in sorted(forecasters.items())
            if key[0] == resource
            and len(names) < len(key)
            and all(f"{host}.".startswith(f"{name}.") for host, name in zip(key[1:], names, strict=False))
        ]


first_rounds = {host: threading.Event() for host in [*HOSTS, None]}
for item in first_rounds.items():
    threading.Thread(target=repeat, args=item, daemon=True).start()
for event in first_rounds.values():
    event.wait()
serve(SERVER_PORT, answer)
