"""Scenes about priorities and affinity. Each prints JSON."""

import ctypes
import errno
import json
import os
import resource
import signal
import struct
import sys
import time
from pathlib import Path

LIBC = ctypes.CDLL(None, use_errno=True)
SYS_SCHED_SETATTR, SYS_SCHED_GETATTR = 314, 315
NOBODY = 65534


def result_of(function, *arguments):
    try:
        return function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def call(*arguments):
    return errno.errorcode[ctypes.get_errno()] if LIBC.syscall(*arguments) < 0 else None


def set_policy(policy, priority=0, pid=0):
    return result_of(os.sched_setscheduler, pid, policy, os.sched_param(priority))


def set_nice(nice, pid=0):
    return result_of(os.setpriority, os.PRIO_PROCESS, pid, nice)


def set_attributes(policy, nice, size=48, flags=0):
    return call(SYS_SCHED_SETATTR, 0, struct.pack("IIQiI32x", size, policy, flags, nice, 0), 0)


def state():
    """The priority, nice value, real-time priority and policy in /proc, and what the calls say."""
    fields = Path("/proc/self/stat").read_text().rpartition(") ")[2].split()
    attributes = ctypes.create_string_buffer(48)
    call(SYS_SCHED_GETATTR, 0, attributes, 48, 0)
    return [
        [int(fields[number - 3]) for number in (18, 19, 40, 41)],
        [os.getpriority(os.PRIO_PROCESS, 0), os.sched_getparam(0).sched_priority, os.sched_getscheduler(0)],
        list(struct.unpack_from("IIQiI", attributes)),
    ]


def in_child(function):
    reader, writer = os.pipe()
    if os.fork() == 0:
        os.write(writer, json.dumps(function()).encode())
        os._exit(0)
    os.wait()
    return json.loads(os.read(reader, 4096))


def unprivileged():
    """Needs no privilege, so Linux itself can be asked."""
    resource.setrlimit(resource.RLIMIT_NICE, (0, 0))
    resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
    if os.getpgid(0) != os.getpid():
        os.setpgid(0, 0)
    return [
        [set_nice(15), set_nice(14), set_nice(99), state(), set_nice(0, 4_000_000)],
        [result_of(os.getpriority, 7, 0), os.getpriority(os.PRIO_PGRP, 0)],
        [os.getpriority(os.PRIO_PGRP, os.getpid()), result_of(os.getpriority, os.PRIO_USER, 4321)],
        [set_policy(os.SCHED_FIFO, 1), set_policy(os.SCHED_FIFO, 0), set_policy(os.SCHED_RR, 100)],
        [set_policy(os.SCHED_OTHER, 1), set_policy(4), set_policy(6), set_policy(os.SCHED_OTHER, 0, -1)],
        [set_attributes(os.SCHED_BATCH, 19), state(), set_attributes(os.SCHED_OTHER, 3)],
        [set_attributes(0, 19, size=8), set_attributes(0, 19, flags=1 << 20)],
        [set_policy(os.SCHED_IDLE | os.SCHED_RESET_ON_FORK), state(), in_child(state)],
        [set_policy(os.SCHED_IDLE), set_policy(os.SCHED_OTHER | os.SCHED_RESET_ON_FORK)],
        [result_of(os.sched_setparam, 0, os.sched_param(1)), result_of(os.sched_getscheduler, -1)],
    ]


def within_limits():
    resource.setrlimit(resource.RLIMIT_NICE, (25, 25))
    resource.setrlimit(resource.RLIMIT_RTPRIO, (10, 10))
    os.setuid(NOBODY)
    return [
        [set_nice(-5), set_nice(-6), set_policy(os.SCHED_FIFO, 10), set_policy(os.SCHED_FIFO, 11)],
        [set_nice(19, os.getppid()), result_of(os.sched_setaffinity, os.getppid(), {0})],
        result_of(resource.prlimit, os.getppid(), resource.RLIMIT_CPU),
        result_of(resource.prlimit, 0, resource.RLIMIT_NICE, (26, 26)),
    ]


def privileged():
    seen = {"limited": in_child(within_limits)}
    set_nice(-7)
    set_policy(os.SCHED_RR, 30)
    seen |= {"inherited": in_child(state)[0], "quantum": os.sched_rr_get_interval(0)}
    set_policy(os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, 30)
    return seen | {"reset": in_child(state)[0]}


def spinner():
    """A child that spins for ever."""
    if (pid := os.fork()) == 0:
        lock = ctypes.c_int(0)
        LIBC.pthread_spin_init(ctypes.byref(lock), 0)
        while True:
            LIBC.pthread_spin_lock(ctypes.byref(lock))
    return pid


def shares():
    """The parts of a core that two spinning processes get, as their parent changes them."""
    first, second = pids = spinner(), spinner()
    clocks = [~pid << 3 | 2 for pid in pids]

    def rates():
        before = [time.clock_gettime(clock) for clock in clocks]
        time.sleep(100)
        return [(time.clock_gettime(clock) - old) / 100 for clock, old in zip(clocks, before, strict=True)]

    time.sleep(1)
    seen = {"free": rates()}
    for pid in pids:
        os.sched_setaffinity(pid, {1})
    seen["pinned"] = rates()
    set_nice(5, second)
    seen["nice"] = rates()
    set_policy(os.SCHED_FIFO, 1, second)
    seen["real time"] = rates()
    set_policy(os.SCHED_FIFO, 1, first)
    seen["in line"] = rates()
    for pid in pids:
        set_policy(os.SCHED_RR, 1, pid)
    seen["round robin"] = rates()
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    return seen


def order():
    """In what order two SCHED_FIFO processes on one core write, without and with sched_yield."""
    set_policy(os.SCHED_FIFO, 1)
    seen = []
    for between in (lambda: None, os.sched_yield):
        with open("order", "w+b", buffering=0) as file:
            for letter in (b"a", b"b"):
                if os.fork() == 0:
                    for _ in range(3):
                        file.write(letter)
                        between()
                    os._exit(0)
            os.wait()
            os.wait()
        seen.append(Path("order").read_text())
    return seen


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
