"""One grid on three machines that share no files, through Open MPI and sshd."""

import shutil
import subprocess

import pytest
from conftest import ROOT, Result
from machines.machine_room import NAMES
from watching import until


def three_sites(jobs, cpu="fixed", **top):
    link = {"bandwidth": "100 Mbit/s", "latency": "5 ms"}
    return {
        "models": {"cpu": cpu},
        "sites": {site: {"hosts": f"{site}1", "worker": number} for number, site in enumerate("abc")},
        "links": {f"{x}{y}": {"between": [x, y], **link} for x, y in ("ab", "bc")},
        "jobs": jobs,
        **top,
    }


def start(room, desk, file, *flags, results=None):
    (desk.folder / "machines").write_text("".join(f"{name}\n" for name in NAMES))
    folder = results or desk.folder / "results/spread"
    command = (desk.program, "run", file, "--hostfile", "machines", "-o", folder, *flags)
    return room.start("desk", *command, cwd=desk.folder), folder


def run(room, desk, file, *flags, expect=0, results=None):
    process, folder = start(room, desk, file, *flags, results=results)
    result = Result(room.finish(process), folder)
    assert result.status == expect, result.stderr
    return result


def same_files(one, other):
    return subprocess.run(["diff", "-r", "--no-dereference", one, other]).returncode == 0


def test_input_goes_out_and_one_results_folder_comes_back(room, desk):
    (desk.folder / "deep er").mkdir()
    (desk.folder / "deep er/data").write_bytes(bytes(range(256)) * 50_000)
    (desk.folder / "link").symlink_to("./deep er/data")
    (desk.folder / "machines").write_text("".join(f"{name}\n" for name in NAMES))
    script = """
        stat -c '%n %a %s %Y' '/grid/input/deep er/data' /grid/input/link
        ls /grid/input; env; cp /grid/input/link copy; ping -c 2 a1
    """
    file = desk.write(three_sites({"main": {"hosts": "all", "run": script}}))
    alone = desk.run(desk.folder / file, "--pcap", "bc", "--trace-calls")
    spread = run(room, desk, file, "--pcap", "bc", "--trace-calls")
    assert [worker["machine"] for worker in spread.summary["workers"]] == list(NAMES)
    assert spread.summary["fingerprint"] == alone.summary["fingerprint"]
    assert spread.summary["jobs"] == alone.summary["jobs"]
    for part in ("logs", "hosts", "pcap", "calls"):
        assert same_files(alone.folder / part, spread.folder / part)
    assert (spread.folder / "hosts/c1.c/copy").read_bytes() == bytes(range(256)) * 50_000
    assert "MPI" not in spread.out() and "PMIX" not in spread.out()
    assert not any("vgrid-worker" in room.sh(name, "ls /tmp") for name in NAMES)


@pytest.mark.long
def test_certificates_from_the_set_up_reach_every_machine(room, desk):
    example = desk.program.parents[1] / "share/vgrid/gridftp.yaml"
    spread = run(room, desk, example, "--cpu", "fixed")
    # Globus seeds its keys with device numbers, so the other run needs a machine of the same kind.
    folder = room.common / "alone"
    alone = Result(
        room.finish(room.start("m1", desk.program, "run", example, "--cpu", "fixed", "-o", folder)), folder
    )
    assert spread.summary["fingerprint"] == alone.summary["fingerprint"]


def test_a_file_system_needs_no_common_folder(room, desk):
    jobs = {
        "write": {
            "hosts": "all",
            "run": "seq 300000 | flock /data/lock tee -a /data/all > /data/$VGRID_HOST",
        },
        "main": {"hosts": "b1", "after": "write", "run": "wc -l < /data/all; cat /data/*.* | wc -l"},
    }
    systems = {"data": {"server": ["a1", "c1"], "mount": "/data", "hosts": "all"}}
    file = desk.write({**three_sites(jobs), "filesystems": systems})
    spread = run(room, desk, file)
    writers = len(spread.summary["jobs"]) - 1
    assert spread.out().split() == [str(300000 * writers)] * 2
    assert spread.summary["fingerprint"] == desk.run(desk.folder / file).summary["fingerprint"]


def test_grid_shared_needs_a_shared_file_system(room, desk):
    jobs = {
        "write": {"hosts": "a1", "run": "echo passed > /grid/shared/note"},
        "main": {"hosts": "c1", "after": "write", "run": "cat /grid/shared/note"},
    }
    file = desk.write(three_sites(jobs))
    refused = run(room, desk, file, expect=3)
    assert "/grid/shared" in refused.stderr and "m1 and m3 cannot" in refused.stderr
    assert refused.summary["machine_failed"]
    assert run(room, desk, file, results=room.common / "results").out() == "passed\n"


def test_a_package_that_one_machine_lacks_is_named(room, desk):
    (desk.folder / "tool").touch()
    job = {"hosts": "b1", "needs": {"tools": str(desk.folder / "tool")}, "run": "true"}
    result = run(room, desk, desk.write(three_sites({"main": job})), expect=2)
    assert "worker 1 on m2" in result.stderr and "apt-get install tools" in result.stderr


def test_another_version_is_refused(room, desk):
    version = desk.vgrid("--version").stdout.split()[1]
    other, worker = "9" + version[1:], desk.program.with_name("vgrid-worker")
    shutil.copy(worker, room.common / "other")
    (room.common / "other").write_bytes(worker.read_bytes().replace(version.encode(), other.encode()))
    room.sh("m2", f"mount --bind {room.common}/other {worker}")
    result = run(room, desk, desk.write(three_sites({"main": {"hosts": "all", "run": "true"}})), expect=3)
    assert f"m2 has vgrid {other}" in result.stderr and version in result.stderr


def test_speed_means_the_same_on_a_slower_machine(room, desk):
    desk.add("busy")
    worker = desk.program.with_name("vgrid-worker")
    shutil.copy(worker, room.common)
    shutil.copy(ROOT / "build/tests/libslow-machine.so", room.common)
    wrapper = room.common / "slow"
    wrapper.write_text(
        f'#!/bin/sh\nLD_PRELOAD={room.common}/libslow-machine.so exec {room.common}/vgrid-worker "$@"\n'
    )
    wrapper.chmod(0o755)
    room.sh("m3", f"mount --bind {wrapper} {worker}")
    jobs = {host: {"hosts": host, "run": "/grid/input/busy 1 100"} for host in ("a1", "c1")}
    result = run(room, desk, desk.write(three_sites(jobs, cpu="measured")))
    # A core that another test shares runs at down to half its speed. Uncalibrated, the ratio would be 10.
    assert 0.04 < result.summary["workers"][2]["speed"] < 0.25
    assert 0.4 < result.took("c1") / result.took("a1") < 2.5


def test_a_machine_that_cannot_be_reached_is_named(room, desk):
    room.sh("m2", f"kill {room.processes('m2', 'sshd')[0]}")
    result = run(room, desk, desk.write(three_sites({"main": {"hosts": "all", "run": "true"}})), expect=3)
    assert "connect to host m2" in result.stderr


@pytest.mark.parametrize("how", ["killed", "cut off"])
@pytest.mark.long("killed")
def test_a_lost_machine_ends_the_run_and_leaves_no_guest(room, desk, how):
    jobs = {
        "early": {"hosts": "all", "run": "echo kept | tee note"},
        "main": {"hosts": "all", "after": "early", "run": "ping a1"},
    }
    process, folder = start(room, desk, desk.write(three_sites(jobs, time={"pace": "1x"})))
    log = folder / "logs/main/b1.b.out"
    until(lambda: process.poll() is not None or (log.exists() and "icmp_seq=2" in log.read_text()))
    assert process.poll() is None, process.stderr.read()
    if how == "killed":
        (worker,) = (
            pid
            for pid in room.processes("m2", "vgrid-worker")
            if room.sh("m2", f"ls /proc/{pid}/task").count("\n") > 1
        )
        room.sh("m2", f"kill -KILL {worker}")
    else:
        room.sh("desk", "ip link set m2 nomaster")
    result = Result(room.finish(process), folder)
    assert result.status == 3 and "worker 1 on m2" in result.stderr, result.stderr
    assert result.summary["status"] == "failed" and "m2" in result.summary["reason"]
    assert [job["exit"] for job in result.summary["jobs"] if job["name"] == "early"] == [0, 0, 0]
    assert result.out("early") == "kept\n" * 3
    assert [(folder / f"hosts/{host}/note").read_text() for host in ("a1.a", "c1.c")] == ["kept\n"] * 2
    assert room.sh("m2", "cat /tmp/vgrid-worker-*/results-1/hosts/b1.b/note") == "kept\n"
    until(
        lambda: not any(
            room.processes(name, program) for name in NAMES for program in ("ping", "vgrid-worker")
        )
    )
