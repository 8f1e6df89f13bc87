"""The same file and seed give the same run, whatever else the machine does."""

import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE, ROOT, Result, two_sites

pytestmark = pytest.mark.both_networks


@pytest.fixture
def loaded_machine():
    hogs = [subprocess.Popen([ROOT / "build/tests/guests/oddities", "spin"]) for _ in os.sched_getaffinity(0)]
    yield
    for hog in hogs:
        hog.kill()
        hog.wait()


def outcomes(grid, experiment, count):
    name = grid.write(experiment)

    def run(number):
        folder = grid.folder / f"results/run{number}"
        result = Result(grid.vgrid("run", name, "-o", folder), folder)
        assert result.status == 0, result.stderr
        assert result.summary["repeatable"]
        return result.summary["fingerprint"], result.out()

    with ThreadPoolExecutor(2) as pool:
        return set(pool.map(run, range(count)))


CHAOS = two_sites(
    {"main": {"hosts": "a1", "run": "python3 /grid/input/chaos.py; ping -c 3 -i 0.01 b1; true"}},
    loss="20%",
    host={"cores": 2},
)


@pytest.mark.long("flow")
def test_a_hundred_runs_agree_on_a_loaded_machine(desk, loaded_machine):
    desk.add("chaos.py")
    assert len(outcomes(desk, CHAOS, 100)) == 1


def test_runs_agree_for_every_user_and_differ_by_seed(grid):
    grid.add("chaos.py")
    ((fingerprint, output),) = outcomes(grid, CHAOS, 4)
    other = grid.run(CHAOS, "--seed", "2")
    assert other.summary["fingerprint"] != fingerprint
    assert other.out().splitlines()[1] != output.splitlines()[1]


def test_a_read_of_a_terminal_gets_all_that_was_written(desk, loaded_machine):
    desk.add("terminal_reads.py")
    # Each line gains a carriage return. The slave's VMIN of 0 does not make the master's read give up.
    assert desk.on_one_host("python3 /grid/input/terminal_reads.py").out().split() == ["30", "late"]


def test_the_kind_of_scratch_file_system_does_not_show_in_sizes(desk):
    command = "mkdir /tmp/d /run/d; ln -s $(seq -s/ 40) /tmp/l; ln -s $(seq -s/ 40) /run/l; stat -c '%s %b' "
    sizes = desk.on_one_host(command + "/tmp/d /run/d /tmp/l /run/l").out().splitlines()
    assert sizes == ["4096 8"] * 2 + ["110 0"] * 2


def test_unix_sockets_get_the_same_automatic_names_in_each_run(desk):
    script = """import socket
for one in [socket.socket(socket.AF_UNIX) for _ in range(3)]:
    one.bind(""); one.bind(""); print(one.getsockname())"""
    first, second = (desk.on_one_host(["python3", "-c", script]).out() for _ in range(2))
    assert first == second and len(set(re.findall(r"b'\\x00[0-9a-f]{5}'", first))) == 3


RACES = [
    "a_storm_of_signals_and_forks",
    "killing_threads_wherever_they_are",
    "stop_and_continue",
    "exec_from_a_thread",
    "vfork_holds_the_parent",
    "large_writers_share_a_pipe",
    "control_c_on_a_terminal",
    "a_fifo_opens_when_both_sides_come",
]


@pytest.mark.parametrize("name", RACES)
def test_a_race_has_one_schedule(desk, loaded_machine, name):
    desk.add("behave-static")
    assert (
        len(
            outcomes(
                desk, two_sites({"main": {"hosts": "a1", "run": ["/grid/input/behave-static", name]}}), 10
            )
        )
        == 1
    )


def test_a_call_that_blocks_unforeseen_neither_hangs_nor_passes_for_repeatable(grid):
    grid.add("oddities")
    result = grid.on_one_host(["/grid/input/oddities", "unforeseen_fifo"])
    assert result.out() == "ok\n"
    assert not result.summary["repeatable"]
    assert "openat" in result.summary["not_repeatable_because"][0]


def test_a_run_that_starts_now_is_not_repeatable(grid):
    result = grid.on_one_host("date +%s", time={"start": "now"})
    assert abs(int(result.out()) - time.time()) < PATIENCE
    assert result.summary["not_repeatable_because"] == ["start: now"]


def test_hardware_random_numbers_are_hidden(grid):
    if "cpuid_fault" not in open("/proc/cpuinfo").read():
        pytest.skip("this processor cannot trap cpuid")
    grid.add("oddities")
    assert grid.on_one_host(["/grid/input/oddities", "rdrand"]).out() == "hidden\n"


@pytest.mark.parametrize("seed", range(8))
def test_a_random_script_gives_what_linux_gives(grid, seed):
    grid.add("script.py")
    result = grid.on_one_host(
        f"python3 /grid/input/script.py {seed}", cpu="fixed" if seed % 2 else "measured"
    )
    assert result.out() == grid.natively("python3", grid.folder / "script.py", seed)
