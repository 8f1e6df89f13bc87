"""What a host looks like from inside: names, files, hardware, dates and users."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, two_sites
from pytest import approx


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
@pytest.mark.parametrize("prefix", ["", "env -i"])
def test_a_day_passes(grid, cpu, prefix):
    result = grid.on_one_host(f"{prefix} /bin/sh -c 'date; sleep 86400; date'", cpu=cpu)
    assert result.out() == "Tue Jan  1 00:00:00 UTC 2030\nWed Jan  2 00:00:00 UTC 2030\n"
    assert result.summary["virtual_seconds"] == approx(86400, abs=0.5)


def test_the_start_date_and_time_zone(grid):
    result = grid.on_one_host(
        "date; stat -c %y /tmp", host={"timezone": "Asia/Tokyo"}, time={"start": "2001-09-09T01:46:40Z"}
    )
    assert result.out() == "Sun Sep  9 10:46:40 JST 2001\n2001-09-09 10:46:40.000000000 +0900\n"


def test_what_the_set_up_made_has_the_start_date(grid):
    result = grid.on_one_host("stat -c '%y %z' / /etc /etc/hosts /grid/* /proc /dev/stdout | uniq")
    assert result.out() == " ".join(["2030-01-01 00:00:00.000000000 +0000"] * 2) + "\n"


def test_names_and_addresses(grid):
    sites = {
        "uiuc": {
            "hosts": {"head": {}},
            "sites": {"annex": {"hosts": {"legacy": {"address": "10.1.2.3"}, "head": {}}}},
        },
    }
    script = "hostname; hostname -i; ip -o -4 addr show eth0 | awk '{print $4}'; getent hosts 10.1.2.3"
    script += "; for name in head head.uiuc LEGACY.annex nowhere; do"
    script += " getent ahostsv4 $name | awk 'NR == 1 {print $3}'; done"
    script += "; getent hosts $(getent ahostsv4 head.uiuc | awk 'NR == 1 {print $1}') | awk '{print $2}'"
    result = grid.run({"sites": sites, "jobs": {"main": {"hosts": "legacy", "run": script}}})
    assert result.out().split() == [
        *("legacy.annex.uiuc", "10.1.2.3", "10.1.2.3/8", "10.1.2.3", "legacy.annex.uiuc", "legacy"),
        *("head.annex.uiuc", "head.uiuc", "legacy.annex.uiuc", "head.uiuc"),
    ]


def test_the_interface_answers_what_middleware_asks(grid):
    grid.add("interfaces.py")
    script = "python3 /grid/input/interfaces.py; tail -n +2 /proc/net/route | cut -f1,2"
    script += "; awk '{print $6}' /proc/net/if_inet6; cat /sys/class/net/eth0/operstate"
    # The flags are UP, BROADCAST, RUNNING and MULTICAST.
    assert grid.on_one_host(script, host={"address": "10.1.2.3"}).out().splitlines() == [
        *("lo 127.0.0.1", "eth0 10.1.2.3", "255.0.0.0 02000a010203", f"1500 2 {0x1043}", "10000"),
        *("eth0\t0000000A", "eth0\t000000E0", "lo", "up"),
    ]


def test_the_environment_and_instances(grid):
    job = {"hosts": ["b1", "west"], "count": 2, "run": ["env"], "env": {"ODD": "a b'$c"}}
    logs = grid.run(two_sites({"main": job})).folder / "logs/main"
    assert len(list(logs.glob("*.out"))) == 6
    assert dict(line.split("=", 1) for line in (logs / "a1.west.1.out").read_text().splitlines()) == {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": "/root",
        "VGRID_HOST": "a1.west",
        "VGRID_JOB": "main",
        "VGRID_SITE": "west",
        "VGRID_RANK": "3",
        "VGRID_SIZE": "6",
        "ODD": "a b'$c",
    }


def test_writes_are_private_but_for_the_grid_folders(grid):
    private = [
        f"{folder}/vgrid-probe"
        for folder in ("/etc", "/tmp", "/var/lib", "/usr/local/bin", "/root", "/run", "")
    ]
    jobs = {
        "write": {
            "hosts": "a1",
            "files": {"notes/a.txt": "text"},
            "run": f"touch {' '.join(private)} /grid/shared/both",
        },
        "main": {
            "hosts": "b1",
            "after": "write",
            "run": f"ls {' '.join(private)} /grid/shared /grid/input; touch /grid/input/x",
            "expect": 1,
        },
    }
    grid.run(two_sites(jobs))
    result = grid.run(two_sites(jobs))
    assert result.out() == "/grid/input:\ntest.yaml\n\n/grid/shared:\nboth\n"
    assert "Read-only" in result.out(kind="err")
    assert (result.folder / "hosts/a1.west/notes/a.txt").read_text() == "text"
    assert (result.folder / "shared/both").exists()
    assert not any(map(os.path.exists, private))


def test_the_machines_files_can_be_changed_on_a_host(grid):
    script = "sleep 60; echo more >> /etc/passwd; chmod 600 /etc/group; mv /etc/profile /etc/moved"
    script += "; fallocate -l 9M /tmp/big"
    script += "; tail -1 /etc/passwd; stat -c '%a' /etc/group; date -r /etc/passwd +%T; ls /etc/moved"
    result = grid.on_one_host(["sh", "-ec", script])
    assert result.out().split() == ["more", "600", "00:01:00", "/etc/moved"]


def test_the_kernels_settings_are_read_only(grid):
    result = grid.on_one_host(
        "for path in /proc/sys /sys /dev/null; do findmnt -no OPTIONS -T $path | cut -c1-2; done"
    )
    assert result.out() == "ro\n" * 3


def test_the_clock_refuses_values_that_linux_refuses(grid):
    grid.add("oddities")
    assert grid.on_one_host(["/grid/input/oddities", "set_clock"]).out() == "EINVAL\n" * 2


def test_what_is_missing_is_reported_once(grid):
    grid.add("oddities")
    result = grid.on_one_host(["/grid/input/oddities", "io_uring"])
    assert result.out() == "ENOSYS\n" * 3
    assert result.stderr.count("io_uring_setup") == len(result.summary["warnings"]) == 1


def test_cores_and_memory(grid):
    script = """nproc; getconf _NPROCESSORS_CONF; grep -c ^processor /proc/cpuinfo
        grep -c '^cpu[0-9]' /proc/stat
        lscpu -p | grep -vc '#'; hwloc-calc -N core all; cat /sys/devices/system/cpu/online
        grep Cpus_allowed_list /proc/self/status | cut -f2; free -m | awk '/Mem/ {print $2}'
        getconf _PHYS_PAGES; lstopo-no-graphics | head -1"""
    result = grid.on_one_host(script, host={"cores": 70, "memory": "3 GiB"})
    assert result.out().splitlines()[:-1] == ["70"] * 6 + ["0-69"] * 2 + ["3072", str(3 << 18)]
    assert "3072MB" in result.out()


def test_uptime_and_load_are_virtual(grid):
    grid.add("oddities")
    show = "cut -d' ' -f1 /proc/uptime; head -1 /proc/stat | awk '{print $2}'"
    script = f"{show}; /grid/input/oddities spin & sleep 900; {show}"
    script += "; cut -d' ' -f1,3 /proc/loadavg; ps -o etimes=,times= -p $!"
    up, busy, up_after, busy_after, *rest = map(
        float, grid.on_one_host(script, host={"cores": 2}).out().split()
    )
    assert (up_after - up, (busy_after - busy) / 100) == approx((900, 900), abs=0.02)
    # After one time constant, the 15-minute average has come 1 - 1/e of the way.
    assert rest == [1, 0.63, approx(900, abs=1), approx(900, abs=1)]


def test_make_and_find_see_virtual_file_times(grid):
    files = {"Makefile": "copy: source\n\tcp source copy\n"}
    script = "touch source; make; make; sleep 1; echo >> source; make; sleep 600; touch new"
    script += "; find . -type f -mmin -5; find . -name copy -mmin +9"
    result = grid.on_one_host(script, job={"files": files})
    assert result.out().splitlines() == [
        "cp source copy",
        "make: 'copy' is up to date.",
        "cp source copy",
        "./new",
        "./copy",
    ]
    assert result.out(kind="err") == ""


def test_a_host_over_its_memory_loses_its_largest_process(grid):
    grid.add("oddities")
    script = "cd /grid/input; ./oddities hold 70 0 & large=$!; sleep 1"
    script += "; ./oddities hold 40 0; echo $?; wait $large; echo $?"
    result = grid.on_one_host(script, host={"memory": "100 MiB"})
    assert result.out() == "0\n137\n"
    (kill,) = result.summary["out_of_memory"]
    assert (kill["host"], kill["program"], kill["bytes"]) == (
        "solo.lab",
        "oddities",
        approx(70 << 20, rel=0.05),
    )


def test_pages_shared_since_fork_count_once(grid):
    grid.add("oddities")
    assert (
        grid.on_one_host("/grid/input/oddities hold 60 3", host={"memory": "100 MiB"}).summary[
            "out_of_memory"
        ]
        == []
    )


def test_a_job_runs_as_its_user(grid):
    script = "id -un; id -gn; touch mine; stat -c %U mine /etc/passwd; echo fine > /dev/stdout"
    script += "; touch /etc/x || cat /etc/shadow || chown root mine"
    result = grid.on_one_host(script, job={"user": "www-data", "expect": 1})
    assert result.out().split() == ["www-data", "www-data", "www-data", "root", "fine"]
    assert result.out(kind="err").count("Permission denied") == 2


def test_a_daemon_drops_its_privileges_for_good(grid):
    script = "install -d -o daemon -m 700 /run/own"
    script += "; setpriv --reuid daemon --regid daemon --init-groups sh -c '"
    script += "touch /run/own/file; ps -o user= -p $$; setpriv --reuid root true; kill -0 1'"
    script += "; stat -c %U:%G /run/own/file"
    result = grid.on_one_host(script)
    assert result.out().split() == ["daemon", "daemon:daemon"]
    assert result.out(kind="err").count("Operation not permitted") == 2


def test_an_unknown_user_is_named(grid):
    assert 'no user "nemo"' in grid.on_one_host("true", job={"user": "nemo"}, expect=1).stderr


@pytest.fixture(scope="session")
def languages(workshop):
    folder = shutil.copytree(ROOT / "tests/guests/languages", workshop / "languages")
    environment = {
        "PATH": "/usr/bin:/bin",
        "CGO_ENABLED": "0",
        "GOCACHE": ROOT / "build/go-cache",
        "GOPATH": ROOT / "build/go",
    }
    subprocess.run(["go", "build", "hours.go"], cwd=folder, env=environment, check=True)
    subprocess.run(["javac", "--release", "17", "Hours.java"], cwd=folder, env=environment, check=True)
    return Path(folder)


@pytest.mark.parametrize(
    "command", ["python3 hours.py", "./hours", "java -cp . Hours", "node hours.js", "perl hours.pl"]
)
@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_threads_timers_and_subprocesses(grid, languages, command, cpu):
    host = {"cores": 6, "memory": "2 GiB", "speed": "10x"}
    result = grid.on_one_host(f"cd /grid/input; {command}", cpu=cpu, host=host, input=str(languages))
    assert result.out() == "1\n2\n3\n4\nchild\n5 6\n"
    if command.startswith("java"):
        # The JVM takes a quarter of the memory for its heap.
        assert int(re.findall(r"\d+", result.out(kind="err"))[-1]) == approx(2**29, rel=0.05)


@pytest.mark.parametrize("parent", ["/etc", "/usr/local", "/var/lib"])
def test_a_guest_can_rename_a_folder_that_it_made(grid, parent):
    rename = "import os; os.mkdir('one'); os.rename('one', 'other')"
    assert (
        grid.on_one_host(f'cd {parent} && python3 -c "{rename}" && ls -d other', job={"user": "root"}).out()
        == "other\n"
    )
