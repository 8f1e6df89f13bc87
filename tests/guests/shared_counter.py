"""Usage: shared_counter.py FOLDER add|show

Adds 5 to three counters, each guarded in its own way, or shows them.
"""

import fcntl
import os
import sqlite3
import sys

os.chdir(sys.argv[1])
database = sqlite3.connect("counts.db", timeout=600, isolation_level=None)
database.execute("CREATE TABLE IF NOT EXISTS counts (one)")
guards = {os.open(lock.__name__, os.O_RDWR | os.O_CREAT): lock for lock in (fcntl.flock, fcntl.lockf)}


def value_of(file):
    return int(os.pread(file, 20, 0) or 0)


if sys.argv[2] == "show":
    print(*map(value_of, guards), *database.execute("SELECT count(*) FROM counts").fetchone())
for _ in range(5 if sys.argv[2] == "add" else 0):
    for file, lock in guards.items():
        lock(file, fcntl.LOCK_EX)
        os.pwrite(file, b"%d" % (value_of(file) + 1), 0)
        lock(file, fcntl.LOCK_UN)
    database.execute("INSERT INTO counts VALUES (1)")
