"""When vgrid's own processes are killed or its room runs out, it says so. And signals are never lost."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import PATIENCE, ROOT, two_sites
from watching import descendants, is_alive, until


def role_of(pid, run):
    if Path(f"/proc/{pid}/comm").read_text() == "init\n":
        return "init"
    if f"PPid:\t{run.pid}\n" not in Path(f"/proc/{pid}/status").read_text():
        return "guest"
    return "spawner" if descendants(pid) else "calibration"


@pytest.mark.parametrize("victim", ["spawner", "init", "calibration"])
def test_the_death_of_a_helper_ends_the_run_with_status_3(grid, victim):
    script = "echo started; while :; do sleep 0.01 & sleep 0.01; done"
    experiment = two_sites({"main": {"hosts": "a1", "run": script}}, cpu="measured")
    run = grid.start("run", grid.write(experiment), "-o", "run")
    log = grid.folder / "run/logs/main/a1.west.out"
    until(lambda: log.exists() and log.read_text())
    run.send_signal(signal.SIGSTOP)
    helpers = [pid for pid in descendants(run.pid) if role_of(pid, run) != "guest"]
    os.kill(next(pid for pid in helpers if role_of(pid, run) == victim), signal.SIGKILL)
    run.send_signal(signal.SIGCONT)
    errors = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 3, errors
    assert json.loads((grid.folder / "run/summary.json").read_text())["machine_failed"]
    assert not any(map(is_alive, helpers))
    assert os.listdir(grid.temporary) == []


@pytest.mark.parametrize(
    "script",
    ["head -c 9M /dev/zero", "head -c 9M /dev/zero > big; true", "head -c 1850K /dev/zero > big"],
    ids=["logs", "work", "records"],
)
def test_a_full_results_disk_leaves_a_true_summary(desk, script):
    desk.write(two_sites({"main": {"hosts": "a1", "run": script}}))
    inside = "mkdir disk; mount -t tmpfs -o size=2M disk disk; "
    inside += '"$0" run test.yaml -o disk/r >&2; echo $?; cat disk/r/summary.json'
    process = subprocess.run(
        ["unshare", "-rm", "sh", "-c", inside, desk.program],
        cwd=desk.folder,
        capture_output=True,
        text=True,
        **desk.as_user,
    )
    status, text = process.stdout.split("\n", 1)
    summary = json.loads(text)
    assert (status, summary["status"], summary["machine_failed"]) == ("3", "failed", True)
    assert "full" in summary["reason"] or "No space left" in summary["reason"]


def test_large_files_go_to_the_disk_and_all_hosts_share_one_bound_in_memory(grid):
    script = "mkdir /data; stat -f -c %T /tmp /var/tmp /home /root /data; "
    script += "stat -f -c %b /run; sleep 1; df --output=used /dev/shm | tail -1"
    jobs = {
        "main": {"hosts": "a1", "run": script},
        "fill": {"hosts": "b1", "run": "head -c 50M /dev/zero > /run/big"},
    }
    *kinds, blocks, used = grid.run(two_sites(jobs, cpu="measured")).out().split()
    disk = subprocess.check_output(["stat", "-f", "-c", "%T", grid.temporary], text=True).strip()
    assert kinds == [disk] * 5
    assert int(blocks) <= os.sysconf("SC_PHYS_PAGES") / 2
    assert int(used) >= 50 << 10


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
@pytest.mark.parametrize(("more", "status"), [("0", 0), ("30", 137)])
def test_dev_shm_counts_towards_memory_once(desk, cpu, more, status):
    script = f"""
import mmap
file = open("/dev/shm/x", "w+b")
for _ in range(40): file.write(bytes(1 << 20))
if {more}: held = b"x" * ({more} << 20)
else: sum(mmap.mmap(file.fileno(), 0)[::4096])
"""
    result = desk.on_one_host(
        ["python3", "-c", script], cpu=cpu, host={"memory": "64 MiB"}, job={"expect": "any"}
    )
    assert result.job()["exit"] == status


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_a_handler_ends_each_wait_wherever_slices_end(desk, cpu):
    desk.add("interrupted")
    desk.as_user["env"]["LD_PRELOAD"] = str(ROOT / "build/tests/libhasty-machine.so")
    result = desk.on_one_host(["/grid/input/interrupted"], cpu=cpu, host={"cores": 2, "speed": "10000x"})
    assert result.out() == "1400 handlers, 1400 calls interrupted, 0 others failed\n"
