"""What works on Linux works on a host, and what fails there fails here."""

import subprocess

import pytest
from conftest import ROOT, Grid, two_sites


@pytest.fixture(scope="module")
def on_linux():
    return Grid.natively("python3", ROOT / "tests/guests/manual_pages.py").splitlines()


@pytest.mark.both_networks
@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_calls_do_what_their_manual_pages_say(grid, on_linux, cpu):
    grid.add("manual_pages.py")
    assert grid.on_one_host("python3 /grid/input/manual_pages.py", cpu=cpu).out().splitlines() == on_linux


def python(grid, code, **keys):
    return grid.on_one_host(["python3", "-c", "from socket import *\nimport os\n" + code], **keys)


def test_a_warning_names_the_option_the_program_and_the_host(desk):
    code = "s = socket(); s.setsockopt(1, 60, 1)"
    assert python(desk, code, job={"expect": 1}).summary["warnings"] == [
        "python3 on solo.lab: SO_ZEROCOPY is not supported; it fails as on a kernel without it",
    ]


@pytest.mark.both_networks
def test_the_type_of_service_crosses_the_network_and_sigio_comes_on_time(desk):
    receive = """
import fcntl, os, signal, time
s = socket(AF_INET, SOCK_DGRAM); s.bind(("", 9)); s.setsockopt(0, IP_RECVTOS, 1)
signal.signal(signal.SIGIO, lambda *_: print(round(time.time() % 60, 2), s.recvmsg(9, 99)[1]))
fcntl.fcntl(s, fcntl.F_SETOWN, os.getpid()); fcntl.fcntl(s, fcntl.F_SETFL, os.O_ASYNC)
time.sleep(5)
"""
    send = """
import time
s = socket(AF_INET, SOCK_DGRAM); s.setsockopt(0, IP_TOS, 0x28)
time.sleep(1 - time.time() % 1); s.sendto(b"x", ("b1", 9))
"""
    jobs = {
        name: {"hosts": host, "run": ["python3", "-c", "from socket import *" + code]}
        for name, host, code in [("main", "b1", receive), ("send", "a1", send)]
    }
    assert desk.run(two_sites(jobs)).out() == "1.02 [(0, 1, b'(')]\n"


def test_epoll_gives_as_many_events_as_fit(desk):
    code = """
import resource, select
resource.setrlimit(resource.RLIMIT_NOFILE, (6000, 6000))
epoll = select.epoll()
for _ in range(5000): epoll.register(os.eventfd(1), select.EPOLLIN)
print(len(epoll.poll(0, 4999)))
"""
    assert python(desk, code).out() == "4999\n"


@pytest.mark.parametrize(("user", "expected"), [("root", "ok ok ok"), ("nobody", "EACCES EPERM EACCES")])
def test_low_ports_raw_sockets_and_others_programs_need_privileges(grid, user, expected):
    code = """
import errno
bind = lambda: socket().bind(("", 1023))
for action in (bind, lambda: socket(AF_INET, SOCK_RAW, 1), lambda: os.chdir("/root")):
    try: action(); print("ok")
    except OSError as error: print(errno.errorcode[error.errno])
socket().bind(("", 1024))
"""
    assert python(grid, code, job={"user": user}).out().split() == expected.split()


def test_a_raw_socket_for_tcp_finds_its_route_and_sees_segments(desk):
    code = """
s = socket(AF_INET, SOCK_RAW, IPPROTO_TCP); s.connect(("solo", 0))
print(s.getsockname()[0] == gethostbyname("solo")); socket().connect_ex(("solo", 9))
print(*(s.recv(99)[33] for _ in range(2)))
"""
    # The flags of a SYN, and of the RST and ACK that answer it.
    assert python(desk, code).out() == "True\n2 20\n"


def test_root_can_lock_any_amount_of_memory(grid):
    code = """
import ctypes, mmap
libc = ctypes.CDLL(None)
room = mmap.mmap(-1, 32 << 20, flags=mmap.MAP_PRIVATE | 0x2000)
start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(room)))
print(libc.mlock(start, len(room)), libc.mlock(None, 4096), libc.mlockall(3), libc.mlockall(0),
      len(bytearray(32 << 20)))
"""
    assert python(grid, code).out() == f"0 -1 0 -1 {32 << 20}\n"


LEAKY = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static void* hold(void* nothing) { void* volatile kept = malloc(7); pause(); return kept; }
int main(int count, char** words) {
  pthread_t thread;
  pthread_create(&thread, NULL, hold, NULL);
  usleep(1000);
  for (int i = 1; i < 10 * count - 9; ++i) words[0] = malloc(24);
}
"""


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_address_sanitizer_runs_and_finds_only_real_leaks(grid, cpu):
    subprocess.run(
        ["cc", "-fsanitize=address", "-xc", "-o", grid.folder / "leaky", "-"],
        input=LEAKY,
        text=True,
        check=True,
    )
    result = grid.on_one_host("/grid/input/leaky; echo $?; /grid/input/leaky leak; echo $?", cpu=cpu)
    # Another test's workers may have taken the cores, which a measured run warns of.
    warnings = [text for text in result.summary["warnings"] if "taken every core" not in text]
    assert (result.out(), warnings) == ("0\n1\n", [])
    assert "byte(s) leaked" in result.out(kind="err") and "7 byte(s)" not in result.out(kind="err")


def test_java_opens_datagram_sockets(desk):
    source = """
class U { public static void main(String[] words) throws Exception {
  var socket = new java.net.MulticastSocket();
  var solo = java.net.InetAddress.getByName("solo");
  socket.send(new java.net.DatagramPacket(new byte[3], 3, solo, socket.getLocalPort()));
  var packet = new java.net.DatagramPacket(new byte[9], 9);
  socket.receive(packet);
  System.out.println(packet.getLength());
} }
"""
    assert desk.on_one_host("java U.java", job={"files": {"U.java": source}}).out() == "3\n"


def test_c_ares_finds_short_names(desk):
    lookup = """
import ctypes, time
ares, channel = ctypes.CDLL("libcares.so.2"), ctypes.c_void_p()
ares.ares_init(ctypes.byref(channel))
show = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)(lambda _, status: print(status))
for name in (b"a2", b"b1", b"b1.east"): ares.ares_gethostbyname(channel, name, 2, show, None)
for _ in range(9):
    sets = [ctypes.create_string_buffer(128) for _ in "rw"]
    ares.ares_fds(channel, *sets); time.sleep(0.01); ares.ares_process(channel, *sets)
"""
    assert desk.run(two_sites({"main": {"hosts": "a1", "run": ["python3", "-c", lookup]}})).out() == "0\n" * 3


def test_run_has_what_tmpfiles_says_after_each_boot(grid):
    # Debian's xrootd-server has the line "d /run/xrootd - xrootd xrootd -".
    show = "stat -c '%U %G %a' /run/xrootd; ls /run/xrootd; touch /run/xrootd/x"
    jobs = {name: {"hosts": "a1", "at": at, "run": show} for name, at in [("main", "0 s"), ("again", "3 s")]}
    events = [
        {"at": at, "hosts": "a1", "set": {"state": state}} for at, state in [("1 s", "down"), ("2 s", "up")]
    ]
    result = grid.run({**two_sites(jobs), "events": events})
    assert result.out() == result.out("again") == "xrootd xrootd 755\n"
