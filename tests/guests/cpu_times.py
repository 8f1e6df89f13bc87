"""Scenes about CPU time and its limit. Each prints JSON."""

import ctypes
import json
import os
import resource
import signal
import sys
import time
from pathlib import Path

LIBC = ctypes.CDLL(None)
USER_CLOCK = ~0 << 3 | 1


def spin():
    lock = ctypes.c_int(0)
    LIBC.pthread_spin_init(ctypes.byref(lock), 0)
    while True:
        LIBC.pthread_spin_lock(ctypes.byref(lock))


def ending(pid):
    _, status, usage = os.wait4(pid, 0)
    return [os.WTERMSIG(status), usage.ru_utime + usage.ru_stime]


def limits():
    """A limit that passes through fork and exec, and one that is set on a process which already spins."""
    if (other := os.fork()) == 0:
        spin()
    time.sleep(1)
    resource.prlimit(other, resource.RLIMIT_CPU, (30, 40))
    line = Path(f"/proc/{other}/limits").read_text().splitlines()[1]
    seen = {"shown": line.split(), "soft": ending(other)}
    resource.setrlimit(resource.RLIMIT_CPU, (5, 8))
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGXCPU, signal.SIG_IGN)
        os.execv(sys.executable, [sys.executable, __file__, "spin"])
    time.sleep(6.5)
    return seen | {"raised": resource.prlimit(child, resource.RLIMIT_CPU), "hard": ending(child)}


def warnings():
    times = []
    signal.signal(signal.SIGXCPU, lambda *_: times.append(time.process_time()))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 100))
    while len(times) < 3:
        sum(range(1000))
    return times


def read_zeros():
    buffer = bytearray(8 << 20)
    with open("/dev/zero", "rb", buffering=0) as zeros:
        while time.process_time() < 0.5:
            zeros.readinto(buffer)


def compute():
    while time.process_time() < 0.5:
        sum(range(300_000))


def children():
    """The user and system time of a child that works in the kernel, and of one that does not."""
    seen = {}
    for work in (read_zeros, compute):
        if (child := os.fork()) == 0:
            work()
            os._exit(0)
        seen[work.__name__] = os.wait4(child, 0)[2][:2]
    return seen | {"sum": os.times()[2:4]}


def views():
    """User and system time by each way of asking, once ITIMER_VIRTUAL has counted a second."""
    fired = []
    signal.signal(signal.SIGVTALRM, lambda *_: fired.append(True))
    signal.setitimer(signal.ITIMER_VIRTUAL, 1 - time.clock_gettime(USER_CLOCK))
    while not fired:
        os.stat("/")
    own = Path("/proc/self/stat").read_text().split()
    host = Path("/proc/stat").read_text().split()
    return [
        os.times()[:2],
        resource.getrusage(resource.RUSAGE_SELF)[:2],
        resource.getrusage(resource.RUSAGE_THREAD)[:2],
        [int(own[13]) / 100, int(own[14]) / 100],
        [int(host[1]) / 100, int(host[3]) / 100],
        [time.clock_gettime(USER_CLOCK), time.process_time() - time.clock_gettime(USER_CLOCK)],
    ]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
