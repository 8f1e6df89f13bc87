"""Usage: confined.py listener|no-mounts COMMAND... Runs the command under a seccomp filter."""

import ctypes
import errno
import os
import struct
import sys

SECCOMP, MOUNT, NO_NEW_PRIVS = 317, 165, 38
ALLOW, FAIL = 0x7FFF0000, 0x50000 | errno.EACCES
has_listener = sys.argv[1] == "listener"
# Load the call's number, and fail it if it is mount.
program = [(0x20, 0, 0, 0), (0x15, 0, 1, MOUNT), (6, 0, 0, ALLOW if has_listener else FAIL), (6, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
libc = ctypes.CDLL(None)
libc.prctl(NO_NEW_PRIVS, 1, 0, 0, 0)
listener = libc.syscall(SECCOMP, 1, 8 * has_listener, struct.pack("HP", len(program), ctypes.addressof(code)))
assert listener >= 0
if has_listener:
    os.set_inheritable(listener, True)
os.execv(sys.argv[2], sys.argv[2:])
