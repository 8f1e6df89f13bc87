"""Usage: clock_changes.py HOW. Changes its host's clock, and prints what follows from that."""

import ctypes
import os
import sys
import threading
import time

libc = ctypes.CDLL(None, use_errno=True)


def pair(*numbers):
    return (ctypes.c_long * len(numbers))(*numbers)


def waits():
    """The seconds after which each of four waits for 100 s ends, if the date jumps by 60 s after 10 s."""
    start, date = time.monotonic(), int(time.time())
    ends = {}

    def timer(flags):
        fd = libc.timerfd_create(time.CLOCK_REALTIME, 0)
        libc.timerfd_settime(fd, flags, pair(0, 0, date + 100, 0), None)
        libc.read(fd, pair(0), 8)

    ways = {
        "span": lambda: libc.clock_nanosleep(time.CLOCK_REALTIME, 0, pair(100, 0), None),
        "date": lambda: libc.clock_nanosleep(time.CLOCK_REALTIME, 1, pair(date + 100, 0), None),
        "timer": lambda: timer(1),
        "cancelled": lambda: timer(3),
    }

    def wait(name):
        ways[name]()
        ends[name] = round(time.monotonic() - start)

    threads = [threading.Thread(target=wait, args=(name,)) for name in ways]
    for thread in threads:
        thread.start()
    time.sleep(10)
    time.clock_settime(time.CLOCK_REALTIME, time.time() + 60)
    for thread in threads:
        thread.join()
    print(*(ends[name] for name in ways))


def slews():
    """The milliseconds that the date has gained on the oscillator, 10 s and 100 s into a slew of 20 ms."""
    start = time.time() - time.clock_gettime(time.CLOCK_MONOTONIC_RAW)
    libc.adjtime(pair(0, 20_000), None)
    for seconds in (10, 90):
        time.sleep(seconds)
        print(round(1000 * (time.time() - time.clock_gettime(time.CLOCK_MONOTONIC_RAW) - start), 1))


def refused():
    os.setuid(1)
    print(libc.clock_settime(time.CLOCK_REALTIME, pair(2**31, 0)), os.strerror(ctypes.get_errno()))


globals()[sys.argv[1]]()
