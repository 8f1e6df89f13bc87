"""Writes lines to a pseudo-terminal, and prints how much one read of the other side gets."""

import os
import pty
import select
import termios
import threading
import tty

master, slave = pty.openpty()
sizes = set()
for _ in range(3000):
    os.write(slave, b"x\n")
    select.select([master], [], [])
    os.write(slave, b"x\n" * 9)
    sizes.add(len(os.read(master, 4096)))
print(*sizes)

tty.setraw(slave)
mode = termios.tcgetattr(slave)
mode[6][termios.VMIN] = 0
termios.tcsetattr(slave, termios.TCSANOW, mode)
threading.Timer(0.1, os.write, (slave, b"late")).start()
print(os.read(master, 4096).decode())
