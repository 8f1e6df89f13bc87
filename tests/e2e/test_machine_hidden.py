"""What a guest can read of the machine is virtual or constant, or else marks the run as not repeatable."""

import os
import resource
import subprocess

import pytest
from conftest import PATIENCE, Result

PROBES = {
    "counters": "cd /proc; cat pressure/* net/softnet_stat net/sockstat sys/fs/file-nr "
    "softirqs cgroups swaps",
    "network": "cd /proc/net; cat dev snmp netstat snmp6 route arp tcp udp; "
    "grep -r . /sys/class/net/*/statistics",
    "sys": "find /sys | sort; cat /sys/kernel/mm/*/enabled /sys/devices/system/cpu/cpu0/cache/*/size",
    "settings": "sysctl -a -r 'vm.(over|dirty|swap)|kernel.(sh|pid_max|ostype)|net.core.somax'",
    "own": "cd /proc/self; cat maps mounts mountinfo limits loginuid status stat io; "
    "ls -il fd/ ns/ /proc | cat",
    "disks": "df -i / /tmp /grid/work /dev/shm; df /tmp /grid/work /dev/shm; stat -f /grid/work",
    "folders": "for d in /grid/work /tmp /grid/shared; do touch $(seq -f $d/%g 99); ls -fi $d; done",
    "ipc": "sleep 60; ipcmk -M 100 -Q -S 2; ipcs -t; ipcs -s -i 0; cat /proc/sysvipc/*",
    "caller": "nice; ionice; bash -c 'ulimit -aS; ulimit -aH'; chrt -p $$",
}


def as_another_caller():
    os.nice(5)
    for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC, resource.RLIMIT_MEMLOCK):
        resource.setrlimit(kind, (min(9000, resource.getrlimit(kind)[1]), resource.getrlimit(kind)[1]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def test_these_are_the_same_in_every_run(grid):
    jobs = {name: {"hosts": "solo", "run": run, "expect": "any"} for name, run in PROBES.items()}
    first = grid.on_one_host("true", jobs=jobs)
    # Files of the machine come and go, and the next run has another caller.
    for number in range(50):
        (grid.temporary / str(number)).write_text("x" * 100_000)
    other = grid.start("run", "test.yaml", "-o", "results/other", preexec_fn=as_another_caller)
    other.communicate(timeout=PATIENCE)
    second = Result(other, grid.folder / "results/other")
    assert first.summary["not_repeatable_because"] == second.summary["not_repeatable_because"] == []
    for name in PROBES:
        assert first.out(name) == second.out(name) != ""
    assert first.summary["fingerprint"] == second.summary["fingerprint"]
    assert first.out("ipc").count("1893456060") == 3


@pytest.mark.parametrize("path", ["zoneinfo", "buddyinfo", "self/smaps", "self/net/unix", "self/fdinfo/1"])
def test_any_other_file_of_proc_marks_the_run(desk, path):
    name = path.replace("self/net", "net").replace("self", "PID")
    reasons = desk.on_one_host(f"cat /proc/{path}").summary["not_repeatable_because"]
    assert reasons == [f"a guest read /proc/{name}, which shows the machine"]


def test_a_lower_limit_of_the_machine_marks_the_run(desk):
    desk.on_one_host("ulimit -n 5000")
    command = ["prlimit", "--nofile=4000", desk.program, "run", "test.yaml", "-o", "low"]
    result = Result(subprocess.run(command, cwd=desk.folder, check=True), desk.folder / "low")
    assert result.summary["not_repeatable_because"] == [
        "vgrid's own `ulimit -H -n` was below a guest's limit"
    ]


def test_a_folder_can_be_emptied_while_it_is_listed(grid):
    script = """
import os
names = {f"{n:0100}" for n in range(2000)}
for name in names: open(name, "w").close()
for entry in os.scandir():
    assert entry.inode() == os.stat(entry.name).st_ino
    names.remove(entry.name)
    os.unlink(entry.name)
print(names, os.listdir())
"""
    assert grid.on_one_host(["python3", "-c", script]).out() == "set() []\n"


def test_the_memory_limit_kills_at_one_point(grid):
    # The child leaves a note of how far it has come, and makes no call.
    script = """
import mmap, os
note = memoryview(mmap.mmap(-1, 8)).cast("q")
if os.fork() == 0:
    room = mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE)
    for at in range(0, len(room), 4096): room[at], note[0] = 1, at
print(os.wait()[1], note[0])
"""
    runs = [grid.on_one_host(["python3", "-c", script], host={"memory": "64 MiB"}) for _ in range(4)]
    assert {(run.summary["fingerprint"], run.summary["repeatable"]) for run in runs} == {
        (runs[0].summary["fingerprint"], True)
    }
    status, reached = map(int, runs[0].out().split())
    # Python itself takes some MiB.
    assert status == 9 and 54 << 20 < reached < 64 << 20


def test_node_exporter_reads_a_host_without_errors_and_repeats(desk):
    exporter = {
        "hosts": "solo",
        "run": ["prometheus-node-exporter", "--log.level=error"],
        "ready": {"port": 9100},
    }
    runs = [
        desk.on_one_host(
            "sleep 5; curl -s solo:9100/metrics",
            host={"cores": 2},
            job={"after": "e"},
            services={"e": exporter},
        )
        for _ in range(2)
    ]
    assert runs[0].summary["not_repeatable_because"] == []
    assert runs[0].summary["fingerprint"] == runs[1].summary["fingerprint"]
    for collector in ("cpu", "filesystem", "meminfo", "netdev", "sockstat", "softnet", "stat"):
        assert f'node_scrape_collector_success{{collector="{collector}"}} 1' in runs[0].out()
    assert 'node_cpu_seconds_total{cpu="1",mode="idle"}' in runs[0].out()


def test_the_results_of_a_run_that_is_just_starting_are_hidden_too(desk):
    for folder in ("results/made", "results/claimed/logs"):
        (desk.folder / folder).mkdir(parents=True)
    assert desk.on_one_host("ls /grid/input").out() == "test.yaml\n"
