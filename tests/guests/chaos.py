"""Prints what differs between runs on Linux: ids, ports, addresses, random bytes and the order of races."""

import os
import random
import signal
import socket
import subprocess
import threading
import time

print(os.getpid(), id(object()), hash("text"), random.random(), os.urandom(8).hex(), time.time_ns())
with open("/dev/urandom", "rb") as source:
    print(source.read(8).hex())
door = socket.create_server(("", 0))
print(door.getsockname(), socket.create_connection(door.getsockname()).getsockname())

order = []


def race(name):
    for _ in range(10):
        order.append(name)
        # Long enough for several slices to end within it.
        sum(range(40000))
        time.sleep(0)


signal.signal(signal.SIGALRM, lambda *_: order.append("!"))
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
threads = [threading.Thread(target=race, args=(name,)) for name in "abc"]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
signal.setitimer(signal.ITIMER_REAL, 0)
print("".join(order), flush=True)
subprocess.run(
    "for i in 1 2 3; do (echo $i; touch f$i) & done; wait; stat -c '%i %d %y %z' f* /tmp; mktemp;"
    "cat /proc/sys/kernel/random/uuid /proc/self/stat /proc/uptime /proc/loadavg",
    shell=True,
)
