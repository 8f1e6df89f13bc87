"""Usage: script.py SEED. Runs a random script of socket and timer operations, and prints each result.

Every operation is one whose result does not depend on how fast the machine is.
"""

import hashlib
import random
import select
import signal
import socket
import sys
import threading
import time

chance = random.Random(int(sys.argv[1]))
door = socket.create_server(("127.0.0.1", 0))


class End:
    def __init__(self, own):
        self.own, self.unread, self.shut, self.peer = own, 0, False, None


def connect():
    kind = chance.choice(["tcp", "tcp", "unix"])
    if kind == "tcp":
        pair = socket.create_connection(door.getsockname()), door.accept()[0]
        pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, chance.randrange(2))
    else:
        pair = socket.socketpair()
    first, second = map(End, pair)
    first.peer, second.peer = second, first
    ends.extend([first, second])
    return kind


def send(end):
    size = chance.choice([1, 100, 1448, 5000])
    if end.peer.unread > 15000:
        return "full"
    end.own.sendall(chance.randbytes(size), socket.MSG_NOSIGNAL)
    end.peer.unread += size
    return size


def receive(end):
    if end.unread == 0 and not end.peer.shut:
        return end.own.recv(1, socket.MSG_DONTWAIT)
    peek = chance.choice([0, 0, socket.MSG_PEEK]) if end.own.family == socket.AF_INET else 0
    data = end.own.recv(chance.randint(1, max(end.unread, 1)), socket.MSG_WAITALL | peek)
    end.unread -= 0 if peek else len(data)
    return len(data), hashlib.md5(data).hexdigest()


def stream(end):
    if end.shut:
        return "shut"
    data = chance.randbytes(chance.choice([70000, 300000, 1500000]))
    writer = threading.Thread(target=end.own.sendall, args=(data,))
    writer.start()
    arrived = end.peer.own.recv(end.peer.unread + len(data), socket.MSG_WAITALL)
    writer.join()
    end.peer.unread = 0
    return arrived.endswith(data)


def shut(end):
    if end.shut or chance.randrange(3):
        return "left open"
    end.own.shutdown(socket.SHUT_WR)
    end.shut = True


def wait(end):
    expected = end.unread > 0 or end.peer.shut
    with select.epoll() as epoll:
        epoll.register(end.own, select.EPOLLIN)
        ask = chance.choice([epoll.poll, lambda timeout: select.select([end.own], [], [], timeout)[0]])
        return len(ask(30 if expected else 0.003))


def datagrams(_):
    with socket.socket(type=socket.SOCK_DGRAM) as inbox, socket.socket(type=socket.SOCK_DGRAM) as outbox:
        inbox.bind(("127.0.0.1", 0))
        sizes = [chance.choice([0, 7, 1472, 9000]) for _ in range(chance.randint(1, 4))]
        for size in sizes:
            outbox.sendto(bytes(size), inbox.getsockname())
        return [len(inbox.recv(chance.choice([5, 2000, 65536]))) for _ in sizes]


def timer(_):
    delay = chance.choice([0.001, 0.004])
    start = time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, delay)
    if chance.randrange(2):
        time.sleep(0.002)
    return (
        signal.sigwait([signal.SIGALRM]),
        time.monotonic() - start >= delay,
        signal.getitimer(signal.ITIMER_REAL),
    )


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
ends = []
for step in range(150):
    if step % 25 == 0:
        print("connect", connect())
    operation = chance.choices([send, receive, stream, shut, wait, datagrams, timer], [6, 6, 1, 1, 3, 1, 1])[
        0
    ]
    try:
        print(operation.__name__, operation(chance.choice(ends)))
    except OSError as error:
        print(operation.__name__, error.strerror)
