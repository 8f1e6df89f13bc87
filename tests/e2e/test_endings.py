"""How a run ends, and what it leaves."""

import json
import os
import signal
import time

import pytest
from conftest import PATIENCE, two_sites
from pytest import approx
from watching import descendants, is_alive, machine_state, until


def job(run, **more):
    return {"hosts": "a1", "run": run, **more}


def test_jobs_follow_each_other_after_the_control_delay(grid):
    services = {
        "slow": job("sleep 5; printf 'now re'; sleep 2; echo ady; sleep 1000", ready={"log": "now ready"}),
        "daemon": job("setsid sleep 1000 &"),
    }
    jobs = {
        "first": job("sleep 3", after=["slow", "daemon"]),
        "second": job("exit 4", after="first", expect=4),
        "late": job("true", at="1 min"),
    }
    result = grid.run({**two_sites(jobs, services), "time": {"control_delay": "100 ms"}})
    assert [result.job(name)["start"] for name in jobs] == approx([7.1, 10.2, 60], abs=0.01)
    assert (result.summary["status"], result.job("second")["exit"]) == ("ok", 4)


def test_a_job_that_fails(grid):
    result = grid.run(
        two_sites({"main": job("sleep 2; echo no space >&2; exit 3"), "next": job("true", after="main")}),
        expect=1,
    )
    assert (result.summary["status"], result.job()["exit"], result.job("next")["start"]) == (
        "failed",
        3,
        None,
    )
    for words in (
        "job main on a1.west exited with status 3",
        "no space",
        "job next waits for job main to end",
    ):
        assert words in result.stderr


def test_a_command_that_does_not_exist(grid):
    assert "cannot run no-such-program" in grid.on_one_host(["no-such-program"], expect=1).stderr


@pytest.mark.parametrize("run", ["sleep 2; kill -SEGV $$", "sleep 2 &"])
def test_a_service_that_dies(grid, run):
    result = grid.run(
        two_sites({"main": job("true", after="db")}, {"db": job(run, ready={"port": 5432})}), expect=1
    )
    assert (result.summary["status"], result.summary["virtual_seconds"]) == ("failed", approx(2, abs=0.01))
    assert "service db on a1.west died" in result.stderr
    assert "job main waits for service db to be ready" in result.stderr


def test_a_job_past_its_timeout(grid):
    result = grid.on_one_host("sleep 100", job={"timeout": "7 s"}, expect=1)
    assert "reached its timeout of 7 s" in result.stderr
    assert (result.job()["end"], result.job()["exit"]) == (7, 137)


def test_the_time_limit(grid):
    result = grid.on_one_host(["sleep", "100"], time={"limit": "1 min"}, expect=1)
    assert (result.summary["status"], result.summary["virtual_seconds"]) == ("timeout", 60)
    assert "job main on solo.lab: sleep (pid 2) waits in clock_nanosleep for another 40" in result.stderr


def test_everything_waits_for_ever(grid):
    services = {"web": job("mkfifo pipe; cat pipe", ready={"port": 80})}
    result = grid.run(
        two_sites({"main": job("true", after="web"), "listen": job("iperf3 -s")}, services), expect=1
    )
    assert result.summary["status"] == "deadlock"
    for words in (
        "job main waits for service web to be ready",
        "has not opened port 80",
        "waits in openat",
        "on TCP port 5201",
    ):
        assert words in result.stderr


def test_a_long_wait_is_no_deadlock(grid):
    slow = {"disk": {"write": "1 B/s"}}
    result = grid.on_one_host("dd if=/dev/zero of=/tmp/x bs=200K count=1 conv=fsync", host=slow)
    assert result.took() == approx(204800, rel=0.005)


def start_waiting_run(grid, name):
    """A run that changes its hosts' files, and then goes on until a file named after it appears."""
    wait = f"until [ -e /grid/shared/{name} ]; do sleep 0.05; done"
    script = (
        f"echo changed >> /etc/passwd; rm /etc/group; setsid sleep 1000 & sleep 0.01; echo started; {wait}"
    )
    process = grid.start(
        "run",
        grid.write(two_sites({"main": job(script)}, {"idle": {"hosts": "all", "run": ["sleep", "1000"]}})),
        "--pace",
        "1x",
        "-o",
        name,
        start_new_session=True,
    )
    log = grid.folder / name / "logs/main/a1.west.out"
    until(lambda: log.exists() and log.read_text() == "started\n")
    return process


@pytest.mark.parametrize("how", ["normal", "control-c", "kill"])
def test_nothing_is_left_and_another_run_is_untouched(grid, how):
    before = machine_state()
    other = start_waiting_run(grid, "other")
    run = start_waiting_run(grid, "run")
    # Stopped, the worker lets no guest start or end.
    run.send_signal(signal.SIGSTOP)
    processes = descendants(run.pid)
    run.send_signal(signal.SIGCONT)
    assert len(processes) >= 10
    if how == "normal":
        (grid.folder / "run/shared/run").touch()
    else:
        os.killpg(run.pid, signal.SIGINT if how == "control-c" else signal.SIGKILL)
    run.communicate(timeout=PATIENCE)
    assert run.returncode == {"normal": 0, "control-c": 130, "kill": -9}[how]
    if how == "kill":
        until(lambda: not any(map(is_alive, processes)))
    else:
        assert not any(os.path.exists(f"/proc/{pid}") for pid in processes)
        status = json.loads((grid.folder / "run/summary.json").read_text())["status"]
        assert status == ("ok" if how == "normal" else "interrupted")
    assert (grid.folder / "run/logs/main/a1.west.out").read_text() == "started\n"

    (grid.folder / "other/shared/other").touch()
    other.communicate(timeout=PATIENCE)
    assert other.returncode == 0
    assert machine_state() == before
    assert os.listdir(grid.temporary) == []
    assert sorted(os.listdir(grid.folder)) == ["other", "run", "test.yaml"]


def test_control_c_ends_a_turn_that_never_would(grid):
    grid.add("busy")
    run = grid.start(
        "run", grid.write(two_sites({"main": job("echo started; /grid/input/busy 1 999999999")})), "-o", "run"
    )
    log = grid.folder / "run/logs/main/a1.west.out"
    until(lambda: log.exists() and log.read_text())
    time.sleep(0.3)
    run.send_signal(signal.SIGINT)
    run.communicate(timeout=PATIENCE)
    assert run.returncode == 130


def test_a_guest_that_pins_itself_stays_on_its_workers_core(grid):
    grid.add("oddities")
    experiment = two_sites({"main": job(["/grid/input/oddities", "pin"])}, host={"cores": 8})
    run = grid.start("run", grid.write(experiment), "--pace", "1x", "-o", "run")
    log = grid.folder / "run/logs/main/a1.west.out"
    until(lambda: log.exists() and log.read_text())
    cores = {frozenset(os.sched_getaffinity(pid)) for pid in [run.pid, *descendants(run.pid)]}
    run.terminate()
    run.communicate(timeout=PATIENCE)
    assert log.read_text() == "ok\n1 5\n"
    assert [len(allowed) for allowed in cores] == [1]
