"""Shared file systems. They should behave as a native folder, in the times of theory or Linux's NFS."""

import csv
import shutil

import pytest
from conftest import ROOT, two_sites
from pytest import approx

# What TCP carries of a link of 100 Mbit/s, in bytes a second.
GOODPUT = 100e6 / 8 * 1448 / 1538


def sharing(jobs, server="a1", events=(), host=None, **link):
    """The jobs run in order, unless they say when. Each is (HOSTS, COMMAND), or that with more keys."""
    tasks, before = {}, {}
    for name, (hosts, command, *more) in jobs.items():
        tasks[name] = {"hosts": hosts, "run": command, **(more[0] if more else before)}
        before = {"after": name}
    return {
        **two_sites(tasks, host=host, **link),
        "filesystems": {"data": {"server": server, "mount": "/data", "hosts": "all"}},
        "events": list(events),
    }


@pytest.mark.parametrize(("server", "user"), [("a1", "b1"), ("a1", "a1"), (["a1", "a2"], "b1")], ids=str)
def test_it_behaves_as_a_folder_does_and_other_hosts_find_the_same(grid, server, user, tmp_path):
    grid.add("file_calls.py")
    script = "python3 /grid/input/file_calls.py /data"
    result = grid.run(
        sharing({"use": (user, script), "look": ("b2", f"{script} survey")}, server, latency="1 ms")
    )
    native = ["python3", grid.folder / "file_calls.py", tmp_path]
    assert result.out("use") == grid.natively(*native)
    assert result.out("look") == grid.natively(*native, "survey")


@pytest.mark.parametrize(
    ("latency", "linux"),
    [
        ("450 us", {"read": 5.71, "write": 5.82, "unpack": 8.50}),
        ("19950 us", {"read": 6.03, "write": 6.14, "unpack": 281.9}),
    ],
)
def test_its_times_are_those_of_linuxs_nfs(desk, latency, linux):
    """`bench/nfs --linux` measures those."""
    shutil.copytree(ROOT / "bench/nfs_programs", desk.folder, dirs_exist_ok=True)
    use = "/grid/input/prepare.sh && for work in read write unpack; do /grid/input/use.sh /data $work; done"
    result = desk.run(
        sharing({"fill": ("a1", "head -c 64M /dev/zero > /data/large"), "use": ("b1", use)}, latency=latency)
    )
    times = {
        work: float(end) - float(start) for work, start, end in map(str.split, result.out("use").splitlines())
    }
    assert times == approx(linux, rel=0.15)


@pytest.mark.both_networks
def test_eight_readers_share_the_servers_link_and_stripes_add_links(desk):
    def seconds(servers):
        jobs = {
            "fill": {"hosts": "s1", "run": "head -c 16M /dev/zero > /data/f"},
            "read": {"hosts": "c[1-8]", "after": "fill", "run": "dd if=/data/f of=/dev/null bs=16M"},
        }
        result = desk.run(
            {
                "models": {"cpu": "fixed"},
                "sites": {"lab": {"lan": {"bandwidth": "100 Mbit/s"}, "hosts": ["s[1-2]", "c[1-8]"]}},
                "filesystems": {"data": {"server": servers, "mount": "/data", "hosts": "lab"}},
                "jobs": jobs,
            }
        )
        served = "SELECT sum(read_bytes_per_second * (end - start)) FROM filesystem_series"
        assert result.rows(served)[0][0] == approx(8 * 2**24, rel=0.001)
        return result.rows("SELECT max(end) - min(start) FROM jobs WHERE name = 'read'")[0][0]

    assert seconds("s1") == approx(8 * 2**24 / GOODPUT, rel=0.05)
    assert seconds("s[1-2]") == approx(4 * 2**24 / GOODPUT, rel=0.15)


def test_a_second_reading_is_cached_until_another_host_has_written(grid):
    read = ("b1", "md5sum < /data/f")
    result = grid.run(
        sharing(
            {
                "fill": ("a2", "head -c 4M /dev/zero > /data/f"),
                "first": read,
                "again": read,
                "change": ("a2", "printf x | dd of=/data/f bs=1 seek=3M conv=notrunc; md5sum < /data/f"),
                "fresh": read,
            }
        )
    )
    assert result.took("first") > 2**22 / GOODPUT
    # An open and a close.
    assert result.took("again") == approx(2 * 0.0401, abs=0.01)
    assert result.out("first") == result.out("again") != result.out("change") == result.out("fresh")


def test_hosts_that_write_other_bytes_of_one_page_lose_none(grid):
    write = "printf $VGRID_RANK | dd of=/data/f bs=1 seek=$VGRID_RANK conv=notrunc"
    jobs = {"make": ("a1", "echo ....- > /data/f"), "write": ("all", write), "read": ("b1", "cat /data/f")}
    assert grid.run(sharing(jobs)).out("read") == "0123-\n"


def test_the_servers_disk_takes_its_time_and_has_its_size(grid):
    (grid.folder / "set").mkdir()
    (grid.folder / "set/f").write_bytes(b"x" * 10**7)
    experiment = sharing(
        {
            "read": ("a2", "dd if=/data/f bs=1M status=none | wc -c"),
            "write": ("a2", "head -c 5000000 /dev/zero > /data/g; df --output=size,used -B1 /data | tail -1"),
            "full": ("a2", "! dd if=/dev/zero of=/data/h bs=1M count=8 2>&1"),
        }
    )
    disk = {"read": "5 MB/s", "write": "2 MB/s", "size": "8 MiB"}
    experiment["sites"]["west"]["hosts"] = {
        "a1": {"disks": {"/data": disk}, "mounts": {"/data": "set"}},
        "a2": {},
    }
    result = grid.run(experiment)
    assert (result.out("read"), result.took("read")) == ("10000000\n", approx(2, rel=0.05))
    assert result.took("write") == approx(2.5, rel=0.05)
    assert list(map(int, result.out("write").split())) == [2**23, approx(5e6, abs=4096)]
    assert "No space left on device" in result.out("full")
    assert [path.name for path in (grid.folder / "set").iterdir()] == ["f"]


def test_locks_keep_hosts_apart(grid):
    grid.add("shared_counter.py")
    count = "python3 /grid/input/shared_counter.py /data"
    jobs = {"count": ("all", f"{count} add & {count} add; wait"), "read": ("b1", f"{count} show")}
    assert grid.run(sharing(jobs, latency="1 ms")).out("read") == "40 40 40\n"


def test_a_crashed_client_loses_its_locks_and_what_it_had_not_sent(desk):
    result = desk.run(
        sharing(
            {
                "hold": (
                    "b1",
                    "exec 3> /data/f; flock 3; "
                    "python3 -c 'import os, time; os.write(3, b\"x\"); time.sleep(99)'",
                    {"expect": "any"},
                ),
                "try": ("a2", "! flock -n /data/f true && ! flock -w 1 /data/f true", {"at": "2 s"}),
                "wait": ("a2", "flock /data/f wc -c /data/f", {"at": "2 s"}),
            },
            events=[{"at": "5 s", "hosts": "b1", "set": {"state": "down"}}],
        )
    )
    assert result.out("wait") == "0 /data/f\n"
    assert result.job("wait")["end"] == approx(90, abs=5)


@pytest.mark.both_networks
@pytest.mark.parametrize("target", [{"hosts": "a1"}, {"link": "wan"}], ids=str)
def test_it_stalls_while_its_server_is_away_and_then_goes_on(desk, target):
    copy = "for i in 1 2 3 4 5 6 7 8; do mkdir /data/$i; seq 200000 > /data/$i/f; done"
    result = desk.run(
        sharing(
            {
                "copy": ("b1", f"set -e; {copy}"),
                "check": ("a2", "for f in /data/*/f; do seq 200000 | cmp - $f && echo same; done"),
                "give-up": ("b2", "timeout 3 ls /data", {"at": "2 s", "expect": 124}),
            },
            events=[{"at": "1 s", **target, "set": {"state": "down"}, "for": "20 s"}],
        )
    )
    assert 21 < result.took("copy") < 90
    assert result.out("check") == "same\n" * 8
    assert result.took("give-up") == approx(3, abs=0.1)


def test_users_may_do_only_what_the_modes_allow(grid):
    attempts = (
        "cat /data/own/f; touch /data/own/g; chmod 777 /data/own; rm -f /data/open; chown nobody /data/open"
    )
    result = grid.run(
        sharing(
            {
                "make": ("a2", "mkdir -m 700 /data/own; echo > /data/own/f; echo > /data/open"),
                "try": (
                    "b1",
                    f"({attempts}) 2>&1 | sed 's/.*: //'; echo > /data/new",
                    {"after": "make", "user": "nobody"},
                ),
                "look": ("b2", "stat -c %U /data/new /data/open"),
            }
        )
    )
    assert result.out("try").splitlines() == ["Permission denied"] * 2 + ["Operation not permitted"] * 3
    assert result.out("look") == "nobody\nroot\n"


def busy_hosts():
    work = """for i in 1 2 3; do
        seq 99999 | flock /data/lock tee -a /data/log > /data/$VGRID_RANK.$i; ls -i /data; done"""
    experiment = sharing({"work": ("all", work), "sum": ("b1", "wc /data/*")}, ["a1", "b2"])
    for worker, site in enumerate(experiment["sites"].values()):
        site["worker"] = worker
    return experiment


def test_several_workers_give_the_same_run(desk):
    alone, spread = desk.run(busy_hosts()), desk.run(busy_hosts(), "--workers", "2")
    assert alone.summary["fingerprint"] == spread.summary["fingerprint"]
    assert spread.summary["repeatable"]
    assert f" {12 * 99999} " in spread.out("sum")


def test_its_files_can_be_kept(desk):
    result = desk.run(sharing({"write": ("b1", "mkdir /data/d; seq 3 > /data/d/f")}), "--keep-files")
    assert (result.folder / "files/a1.west/data/d/f").read_text() == "1\n2\n3\n"


def test_the_summary_counts_what_passes_between_hosts_by_the_free_folder(grid):
    read = "cat /grid/shared/f > /dev/null; dd if=/grid/shared/f of=/dev/null bs=100"
    jobs = {"write": ("a1", f"head -c 100000 /dev/zero > /grid/shared/f; {read}"), "read": ("b1", read)}
    experiment = {**sharing(jobs), "filesystems": {}, "models": {"cpu": "measured"}}
    assert grid.run(experiment).summary["shared_bytes"] == 200000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"server": "nobody"}, "nobody"),
        ({"mount": "data"}, "not an absolute path"),
        ({"mount": "/grid/x"}, "vgrid's own"),
        ({"mount": "/data/"}, "already has the file system data"),
    ],
)
def test_a_bad_file_system_is_refused(desk, change, message):
    experiment = sharing({"main": ("a1", "true")})
    experiment["filesystems"]["more"] = {"server": "a2", "mount": "/more", "hosts": "b1", **change}
    assert message in desk.run(experiment, expect=2).stderr


def test_the_example_finds_where_staging_begins_to_pay(desk):
    example = desk.program.parents[1] / "share/vgrid/staging.yaml"
    vary = ["--vary", "access=shared,staged", "--vary", "percent=5,100", "--set", "megabytes=20"]
    assert desk.vgrid("sweep", example, *vary, "-o", "sweep").returncode == 0
    with (desk.folder / "sweep/sweep.csv").open() as table:
        times = {
            (row["access"], row["percent"]): float(row["virtual_seconds"]) for row in csv.DictReader(table)
        }
    assert times["shared", "5"] < times["staged", "5"]
    assert times["shared", "100"] == approx(4 * 20e6 / GOODPUT, rel=0.15)
    assert times["staged", "100"] < times["shared", "100"] * 0.75
