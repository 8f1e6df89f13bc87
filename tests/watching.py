"""Looks at a run from outside, while it goes on."""

import os
import pty
import re
import select
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from conftest import PATIENCE


def descendants(pid):
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]
    return children + [deeper for child in children for deeper in descendants(child)]


def is_alive(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def abandoned_shared_memory():
    """What a process still maps belongs to a test that runs beside this one."""
    names = set(os.listdir("/dev/shm"))
    for maps in Path("/proc").glob("[0-9]*/maps") if names else ():
        with suppress(OSError):
            text = maps.read_text()
            names = {name for name in names if f"/dev/shm/{name}" not in text}
    return {name for name in names if Path("/dev/shm", name).exists()}


def machine_state():
    # The other process of the test suite makes and removes a folder of its own.
    temporary = {name for name in os.listdir(tempfile.gettempdir()) if re.search("vgrid(?!-tests-)", name)}
    files = [
        Path(name).read_text() for name in ("/proc/self/mounts", "/etc/passwd", "/etc/group", "/etc/hosts")
    ]
    return files, temporary, os.listdir("/sys/class/net"), abandoned_shared_memory(), os.uname()


class Terminal:
    def __init__(self, grid, *arguments):
        self.master, slave = pty.openpty()
        self.process = grid.start(*arguments, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        self.seen = ""

    def expect(self, pattern, typed=""):
        os.write(self.master, typed.encode())
        while not (found := re.search(pattern, self.seen)):
            assert select.select([self.master], [], [], PATIENCE)[0], self.seen
            self.seen += os.read(self.master, 4096).decode()
        self.seen = self.seen[found.end() :]
        return found
