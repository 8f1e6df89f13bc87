"""Runs one command natively and in vgrid on the matching grid: on one host, or on two that a link joins.

The command finds its programs in $DATA, starts two ranks with $MPIRUN, and prints `seconds=` and its time.
"""

import os
import re
import resource
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comparing import Timing
from running import ROOT, run

# The search path of vgrid's guests. Native runs inherit none of the caller's environment either.
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
LOCAL_MPIRUN = "mpirun.openmpi -np 2 --allow-run-as-root"
MPIRUN = "mpirun.openmpi -np 2 --bind-to none"
NATIVE_MPIRUN = f"{MPIRUN} --host a,b --mca plm_rsh_agent $DATA/agent.sh --mca orte_leave_session_attached 1"


def seconds_in(output: str) -> float:
    times = re.findall(r"^seconds=(\S+)$", output, re.MULTILINE)
    if not times:
        raise SystemExit(f"The program reported no time. It printed:\n{output}")
    return statistics.median(map(float, times))


def output_of(command: list[str], data: Path) -> str:
    environment = {"PATH": PATH, "SHELL": "/bin/bash", "DATA": str(data)}
    return subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class OneHost:
    """The native run has two cores, however many the virtual host has."""

    data: Path
    cores: int

    def natively(self, command: str) -> Timing:
        script = f'cd; export MPIRUN="{LOCAL_MPIRUN}"\n{command}'
        before = cpu_of_children()
        output = output_of([str(ROOT / "bench/one-host"), script], self.data)
        return Timing(seconds_in(output), cpu_of_children() - before)

    def experiment(self, command: str) -> dict[str, Any]:
        environment = {"DATA": "/grid/input", "MPIRUN": LOCAL_MPIRUN}
        return {
            "input": str(self.data),
            "sites": {"lab": {"hosts": {"a": {"cores": self.cores}}}},
            "jobs": {"main": {"hosts": "a", "env": environment, "run": command}},
        }


@dataclass(frozen=True)
class TwoHosts:
    """Each host has one core. The command runs on `a`, and the server, if any, on `b`."""

    data: Path
    megabits: int
    latency: float
    server: str | None = None

    def natively(self, command: str) -> Timing:
        server = f"on-b '{self.server}'; sleep 0.5" if self.server else ""
        # Nobody waits for the processes of `b`, so their CPU time has to be read before the namespaces end.
        script = f'set -e; cd; export MPIRUN="{NATIVE_MPIRUN}"; {server}\n{command}\n'
        script += "grep -hs . /proc/[0-9]*/stat || true"
        output = output_of([str(ROOT / "bench/twin-hosts"), str(self.megabits), script], self.data)
        processes = re.findall(r"^\d+ \(.*\) (.*)$", output, re.MULTILINE)
        # These are utime, stime, cutime and cstime.
        ticks = sum(int(field) for fields in processes for field in fields.split()[11:15])
        return Timing(seconds_in(output), ticks / os.sysconf("SC_CLK_TCK"))

    def experiment(self, command: str) -> dict[str, Any]:
        common: dict[str, Any] = {"after": "mpi", "env": {"DATA": "/grid/input", "MPIRUN": MPIRUN}}
        server = {**common, "hosts": "b", "user": "nobody", "run": self.server}
        link = {
            "between": ["a", "b"],
            "bandwidth": f"{self.megabits} Mbit/s",
            "latency": f"{self.latency * 1e6:.3f} us",
        }
        return {
            "input": str(self.data),
            # The hosts are joined directly, as the way through the switch is longer.
            "sites": {"lab": {"lan": {"latency": "1 s"}, "hosts": ["a", "b"]}},
            "links": {"wire": link},
            "use": {"mpi": {"component": "mpi"}},
            "services": {"server": server} if self.server else {},
            "jobs": {"main": {**common, "hosts": "a", "at": "1 s", "user": "grid", "run": command}},
        }


def in_vgrid(experiment: dict[str, Any], *flags: str) -> Timing:
    start = time.perf_counter()
    summary, outputs = run(experiment, *flags)
    cost = time.perf_counter() - start
    (job,) = (job for job in summary["jobs"] if job["name"] == "main")
    uncertain = job.get("uncertain_seconds")
    share = uncertain["total"] / (job["end"] - job["start"]) if uncertain else None
    return Timing(seconds_in(outputs["main"]), cost, share)


def prepare_two_hosts(data: Path) -> None:
    """Puts into `data` what `TwoHosts` and `matching_latency` need."""
    data.chmod(0o755)
    shutil.copy(ROOT / "bench/agent.sh", data)
    subprocess.run(["cc", "-O2", "-o", data / "bounce", ROOT / "bench/bounce.c"], check=True)


def matching_latency(data: Path, *flags: str) -> float:
    """A veth has no latency but the kernel's own work. The link gets what vgrid does not charge to the hosts.

    That is measured with no middleware: two programs that poll, and bounce one byte.
    """
    hosts, probe = TwoHosts(data, 1000, 0, "$DATA/bounce"), "$DATA/bounce b"
    gaps = [
        hosts.natively(probe).seconds - in_vgrid(hosts.experiment(probe), *flags).seconds for _ in range(5)
    ]
    return max(statistics.median(gaps), 0)
