"""Tries what the manual pages promise of sockets, epoll, splice, locks, futexes and signals.

It prints a line for each scene, which must be the same on a virtual host as on Linux itself.
"""

import ctypes
import errno
import fcntl
import mmap
import os
import select
import signal
import socket as S
import struct
import tempfile
import termios
import time

libc = ctypes.CDLL(None, use_errno=True)
IP, IPV6, TCP, UDP, SOCKET = S.IPPROTO_IP, S.IPPROTO_IPV6, S.IPPROTO_TCP, S.IPPROTO_UDP, S.SOL_SOCKET
IP_PKTINFO, IP_RECVERR, IP_RECVTTL, IP_RECVORIGDSTADDR, UDP_CORK, UDP_SEGMENT, SO_RXQ_OVFL = (
    8,
    11,
    12,
    20,
    1,
    103,
    40,
)
HOME = "127.0.0.1"


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except OSError as error:
        return errno.errorcode.get(error.errno, "timeout")


def scene(play):
    print(play.__name__, outcome(play), flush=True)


def syscall(*arguments):
    result = libc.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments))
    return errno.errorcode[ctypes.get_errno()] if result < 0 else result


def settle():
    time.sleep(0.1)


def connection():
    with S.create_server((HOME, 0)) as server:
        client = S.create_connection(server.getsockname())
        client.setsockopt(TCP, S.TCP_NODELAY, 1)
        return client, server.accept()[0]


def udp(address=HOME):
    one = S.socket(S.AF_INET6 if ":" in address else S.AF_INET, S.SOCK_DGRAM)
    one.bind((address, 0))
    return one


def events(one, wanted=select.POLLIN | select.POLLOUT):
    """What poll and epoll say."""
    poll, epoll = select.poll(), select.epoll()
    for waiter in (poll, epoll):
        waiter.register(one, wanted)
    return [[found for _, found in waiter.poll(0)] for waiter in (poll, epoll)]


def number(value):
    return struct.pack("i", value)


@scene
def options_keep_their_values_and_refuse_bad_ones():
    tcp, six = S.socket(), udp("::1")
    tries = [
        (tcp, SOCKET, S.SO_RCVLOWAT, (100, 0)),
        (tcp, SOCKET, S.SO_SNDLOWAT, (5,)),
        (tcp, SOCKET, S.SO_TYPE, (2,)),
        (tcp, IP, S.IP_TOS, (0x13,)),
        (tcp, TCP, S.TCP_DEFER_ACCEPT, (5, 1, 0)),
        (tcp, TCP, S.TCP_NOTSENT_LOWAT, (16384,)),
        (tcp, TCP, S.TCP_WINDOW_CLAMP, (65536,)),
        (udp(), IP, S.IP_MULTICAST_TTL, (0, 255, -1, 256)),
        (udp(), IP, S.IP_MULTICAST_LOOP, (0, 7)),
        (udp(), IP, S.IP_TTL, (0, 9, -1)),
        (udp(), UDP, UDP_SEGMENT, (1200, -1)),
        (udp(), TCP, S.TCP_NODELAY, (1,)),
        (six, IPV6, S.IPV6_MULTICAST_HOPS, (3, -1, 300)),
        (six, IPV6, S.IPV6_MULTICAST_LOOP, (0, 2)),
        (six, IPV6, S.IPV6_TCLASS, (40, -1, -2)),
        (six, IPV6, S.IPV6_DONTFRAG, (1,)),
    ]
    return [
        [
            (outcome(one.setsockopt, level, name, value), outcome(one.getsockopt, level, name))
            for value in values
        ]
        for one, level, name, values in tries
    ]


@scene
def control_messages_of_ipv4():
    sender, receiver = udp("0.0.0.0"), udp("0.0.0.0")
    for name in (IP_PKTINFO, IP_RECVTTL, S.IP_RECVTOS, IP_RECVORIGDSTADDR):
        receiver.setsockopt(IP, name, 1)
    source = struct.pack("i4s4x", 0, S.inet_aton("127.0.0.5"))
    messages = [(IP, IP_PKTINFO, source), (IP, S.IP_TTL, number(7)), (IP, S.IP_TOS, number(0x28))]
    to = ("127.0.0.2", receiver.getsockname()[1])
    sender.sendmsg([b"x"], messages, 0, to)
    _, (*control, original), _, peer = receiver.recvmsg(9, 999)
    bad = [(IP, S.IP_TTL, number(0)), (IP, 99, number(1)), (UDP, UDP_SEGMENT, number(1)), (99, 1, b"")]
    return control, original[2][4:], peer[0], [outcome(sender.sendmsg, [b"x"], [one], 0, to) for one in bad]


@scene
def control_messages_of_ipv6_are_cut_to_fit():
    sender, receiver = udp("::1"), udp("::1")
    for name in (S.IPV6_RECVHOPLIMIT, S.IPV6_RECVTCLASS):
        receiver.setsockopt(IPV6, name, 1)
    found = []
    for room in (0, 15, 16, 20, 24, 40, 44, 99):
        sender.sendmsg([b"x"], [(IPV6, S.IPV6_HOPLIMIT, number(9))], 0, receiver.getsockname())
        found.append(receiver.recvmsg(9, room)[1:3])
    return found


@scene
def datagrams_are_cut_and_joined():
    sender, receiver = udp(), udp()
    sender.connect(receiver.getsockname())
    sender.sendmsg([b"x" * 2500], [(UDP, UDP_SEGMENT, struct.pack("H", 1000))])
    sender.send(b"a", S.MSG_MORE)
    sender.send(b"b")
    sender.setsockopt(UDP, UDP_CORK, 1)
    for _ in range(3):
        sender.send(b"c")
    sender.setsockopt(UDP, UDP_CORK, 0)
    return [len(receiver.recv(9999)) for _ in range(5)]


@scene
def a_full_socket_counts_what_it_drops():
    sender, receiver = udp(), udp()
    receiver.setsockopt(SOCKET, S.SO_RCVBUF, 0)
    receiver.setsockopt(SOCKET, SO_RXQ_OVFL, 1)
    for _ in range(5):
        sender.sendto(b"x" * 1500, receiver.getsockname())
    settle()
    receiver.recv(9)
    sender.sendto(b"y", receiver.getsockname())
    return receiver.recvmsg(9, 99)[:2]


@scene
def errors_wait_in_their_queue():
    found = []
    for address, level, option in ((HOME, IP, IP_RECVERR), ("::1", IPV6, 25)):
        one = udp(address)
        one.setsockopt(level, option, 1)
        one.sendto(b"", (address, 9))
        settle()
        found += [events(one), one.recvmsg(9, 999, S.MSG_ERRQUEUE)[1:], events(one)]
    return found


@scene
def one_read_takes_many_small_writes():
    client, server = connection()
    for _ in range(1000):
        client.send(b"0123456789")
        time.sleep(0.0001)
    settle()
    waiting = struct.unpack("i", fcntl.ioctl(server, termios.FIONREAD, number(0)))
    return (
        waiting,
        len(server.recv(10000, S.MSG_PEEK | S.MSG_WAITALL)),
        server.recv(20000) == b"0123456789" * 1000,
    )


@scene
def a_stream_can_discard_and_outlasts_its_shutdown():
    client, server = connection()
    client.send(b"abcdef")
    settle()
    found = [libc.recv(server.fileno(), None, 3, S.MSG_TRUNC), server.recv(9)]
    server.shutdown(S.SHUT_RD)
    found.append(server.recv(9))
    client.send(b"late")
    settle()
    return *found, server.recv(9), server.recv(9)


@scene
def more_to_come_holds_a_segment_back():
    sender, receiver = connection()
    seen = []
    for finish in (lambda: os.write(sender.fileno(), b"b"), lambda: sender.setsockopt(TCP, S.TCP_NODELAY, 1)):
        sender.send(b"a", S.MSG_MORE)
        seen.append(outcome(receiver.recv, 9, S.MSG_DONTWAIT))
        finish()
        seen.append(receiver.recv(9))
    return seen


@scene
def a_reader_waits_for_its_low_water_mark():
    client, server = connection()
    server.setsockopt(SOCKET, S.SO_RCVLOWAT, 5)
    client.send(b"abc")
    settle()
    found = [events(server, select.POLLIN), server.recv(1), server.recv(9, S.MSG_DONTWAIT)]
    if os.fork() == 0:
        for piece in (b"de", b"fg", b"hi"):
            settle()
            client.send(piece)
        os._exit(0)
    found.append(server.recv(9))
    os.wait()
    return found


@scene
def accept_is_deferred_until_data_comes():
    server = S.create_server((HOME, 0))
    server.setsockopt(TCP, S.TCP_DEFER_ACCEPT, 30)
    client = S.create_connection(server.getsockname())
    settle()
    before = events(server, select.POLLIN)
    client.send(b"x")
    return before, server.accept()[0].recv(9)


@scene
def ports_are_held_and_can_listen_again():
    server = S.socket()
    server.bind((HOME, 5556))
    server.listen()
    server.shutdown(S.SHUT_RD)
    server.listen(7)
    ends = S.create_connection((HOME, 5556)), server.accept()
    server.close()
    return len(ends), outcome(S.socket().bind, (HOME, 5556))


@scene
def a_socket_stays_in_its_epoll_when_it_connects_again():
    server, client, epoll = S.create_server((HOME, 0)), S.socket(), select.epoll()
    epoll.register(client, select.EPOLLOUT)
    copy = client.dup()
    found = [events(client), client.connect_ex((HOME, 9)), client.connect_ex(server.getsockname())]
    found += [[(fd == client.fileno(), what) for fd, what in epoll.poll(1)], copy.send(b"x")]
    epoll.unregister(client)
    return found


@scene
def splice_checks_its_files_first():
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    read, write = os.pipe()
    file, zero, fresh = os.open("/etc/passwd", os.O_RDONLY), os.open("/dev/zero", os.O_RDONLY), S.socket()
    pairs = [
        (file, fresh.fileno()),
        (fresh.fileno(), fresh.fileno()),
        (write, fresh.fileno()),
        (zero, write),
        (read, file),
    ]
    return [outcome(os.splice, *pair, 1) for pair in pairs], outcome(
        os.copy_file_range, file, fresh.fileno(), 1
    )


@scene
def futexes_need_their_pages():
    libc.mmap.restype = ctypes.c_long
    page = libc.mmap(None, 4096, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    word, nobodys = ctypes.byref(ctypes.c_int()), ctypes.byref(ctypes.c_int(0x3FFFFFF0))
    calls = [
        (page, 1, 1, 0, 0, 0),
        (word, 4, 1, 1, page, 0),
        (word, 3, 1, 1, page, 0),
        (page, 129, 1, 0, 0, 0),
        (nobodys, 6, 0, 0, 0, 0),
    ]
    return [syscall(202, *call) for call in calls]


def deadlocks_among(count, hold, want):
    """Each process takes one lock, and then asks for another. Returns how many were told of a deadlock."""
    with tempfile.TemporaryFile() as file:
        gate = os.pipe(), os.pipe()
        for rank in range(count):
            if os.fork() == 0:
                fcntl.lockf(file, *hold(rank))
                os.write(gate[0][1], b"x")
                os.read(gate[1][0], 1)
                time.sleep(0.1 * rank)
                os._exit(outcome(fcntl.lockf, file, *want(rank)) == "EDEADLOCK")
        for _ in range(count):
            os.read(gate[0][0], 1)
        os.write(gate[1][1], b"x" * count)
        return sum(os.wait()[1] != 0 for _ in range(count))


@scene
def locks_detect_deadlock():
    def byte(place):
        return fcntl.LOCK_EX, 1, place

    ring = deadlocks_among(3, byte, lambda rank: byte((rank + 1) % 3))
    chain = deadlocks_among(3, byte, lambda rank: byte(rank + 1))
    return ring, chain, deadlocks_among(2, lambda _: (fcntl.LOCK_SH,), lambda _: (fcntl.LOCK_EX,))


@scene
def an_owner_gets_sigio_and_sleeps_through_ignored_signals():
    client, server = connection()
    fcntl.fcntl(server, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(server, fcntl.F_SETFL, os.O_ASYNC)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
    if os.fork() == 0:
        settle()
        os._exit(0)
    time.sleep(0.3)
    client.send(b"x")
    return signal.sigtimedwait([signal.SIGIO], 10).si_signo
