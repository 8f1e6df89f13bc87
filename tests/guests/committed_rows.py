"""`write JOURNAL SYNCHRONOUS` prints each row's number once it is committed. `count` counts them."""

import itertools
import sqlite3
import sys
import time

database = sqlite3.connect("/var/tmp/rows", isolation_level=None)
if sys.argv[1] == "write":
    database.execute(f"PRAGMA journal_mode = {sys.argv[2]}")
    database.execute("PRAGMA synchronous = extra")
    database.execute("CREATE TABLE rows (number INTEGER PRIMARY KEY, filling)")
    database.execute(f"PRAGMA synchronous = {sys.argv[3]}")
    for number in itertools.count():
        database.execute("INSERT INTO rows VALUES (?, randomblob(1500))", (number,))
        print(number, flush=True)
        time.sleep(0.002)
assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
print(database.execute("SELECT count(*) FROM rows").fetchone()[0])
