"""The page cache, disks and their journals. The expected times follow from the disks' keys."""

import json

import pytest
from pytest import approx

DISK = {"read": "40 MB/s", "write": "20 MB/s", "latency": "2 ms"}
MIB = 2**20


def with_disk(jobs, events=(), **host):
    """The jobs run one after another, unless they say when."""
    tasks, before = {}, {}
    for name, job in jobs.items():
        tasks[name] = {"hosts": "solo", **({"run": job, **before} if isinstance(job, str) else job)}
        before = {"after": name}
    return {
        "models": {"cpu": "fixed"},
        "sites": {"lab": {"hosts": {"solo": {"disk": DISK, **host}}}},
        "events": [{"hosts": "solo", **event} for event in events],
        "jobs": tasks,
    }


def test_fio_gets_what_the_keys_give(desk):
    def each_alone(size, rate):
        return size / (0.002 + size / rate)

    patterns = {
        "--rw=write --bs=64k --end_fsync=1": 20e6,
        "--rw=read --bs=4k": 40e6,
        "--rw=read --bs=1m": 40e6,
        "--rw=randread --bs=4k": each_alone(4096, 40e6),
        "--rw=randwrite --bs=4k --end_fsync=1": 20e6,
        "--rw=read --bs=1m --direct=1": each_alone(MIB, 40e6),
        "--rw=randread --bs=16k --direct=1": each_alone(16384, 40e6),
        "--rw=randwrite --bs=16k --direct=1": each_alone(16384, 20e6),
        "--rw=write --bs=16k --fsync=1": each_alone(16384, 20e6),
        "--rw=randwrite --bs=16k --sync=1": each_alone(16384, 20e6),
        "--rw=read --bs=64k --ioengine=mmap": 40e6,
    }
    fio = "fio --name=f --filename=/var/tmp/f --size=8m --output-format=json"
    result = desk.run(with_disk({f"j{i}": f"{fio} {flags}" for i, flags in enumerate(patterns)}))
    (jobs,) = zip(*(json.loads(result.out(f"j{i}"))["jobs"] for i in range(len(patterns))), strict=True)
    rates = [job["read"]["bw_bytes"] + job["write"]["bw_bytes"] for job in jobs]
    assert dict(zip(patterns, rates, strict=True)) == approx(patterns, rel=0.05)


def test_the_cache_is_bounded_by_memory_and_holds_back_a_writer(grid):
    jobs = {
        "small": "for i in $(seq 1000); do echo $i >> /tmp/small; done; cat /tmp/small > /dev/null",
        "large": "dd if=/dev/zero of=/tmp/large bs=1M count=100",
        "rest": "sync",
        "end": "tail -c 10M /tmp/large > /dev/null",
        "start": "head -c 10M /tmp/large > /dev/null",
        "copy": "cp /tmp/large /tmp/copy; sync",
    }
    result = grid.run(with_disk(jobs, memory="40 MiB"))
    # Linux holds a writer back at 17.5% of the memory, and writes 4 MiB at a time.
    assert 93 * MIB / 20e6 < result.took("large") < 97.1 * MIB / 20e6
    assert result.took("large") + result.took("rest") == approx(100 * MIB / 20e6, rel=0.01)
    assert [result.took(name) for name in ("small", "end", "start")] == approx(
        [0, 0, 10 * MIB / 40e6], abs=0.03
    )
    # The copy pushes the original out of the cache.
    assert result.took("copy") == approx(100 * MIB / 20e6 + 100 * MIB / 40e6, rel=0.1)
    (written,) = result.rows("SELECT sum(written_bytes_per_second * (end - start)) FROM disk_series")
    assert written == approx((200 * MIB,), rel=0.01)


def test_two_readers_share_a_disk_and_a_further_one_has_its_own_keys(grid):
    for name in "01":
        (grid.folder / name).write_bytes(bytes(4_000_000))
    jobs = {
        "both": {"count": 2, "run": "cat /grid/input/$VGRID_RANK > /dev/null"},
        "tape": {
            "run": "echo note > /archive/tape/a; sync /archive/tape/a; ln /archive/tape/a a || echo apart"
        },
        "shared": {"run": "head -c 10M /dev/zero > /grid/shared/a; sync /grid/shared/a"},
    }
    result = grid.run(with_disk(jobs, disks={"/archive/tape/": {"latency": "1 min"}}))
    assert [job["end"] for job in result.summary["jobs"]] == approx([0.2, 0.2, 60, 0], abs=0.01)
    assert result.out("tape") == "apart\n"


MAPPED = """
import mmap, os, time
def timed(action):
    start = time.time()
    action()
    print(time.time() - start)
file = os.open("/var/tmp/f", os.O_RDWR | os.O_CREAT)
os.ftruncate(file, 64 << 20)
pages = mmap.mmap(file, 0)
timed(lambda: (pages.write(b"x" * 10_000_000), pages.flush()))
timed(lambda: (pages[:], pages.flush()))
cold = mmap.mmap(os.open("/grid/input/cold", os.O_RDONLY), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
timed(lambda: cold[: 20 << 20])
timed(lambda: cold[: 20 << 20])
"""


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_mapped_files_cost_what_is_touched(desk, cpu):
    (desk.folder / "cold").write_bytes(bytes(60 * MIB))
    result = desk.on_one_host(["python3", "-c", MAPPED], cpu=cpu, host={"disk": DISK, "speed": "1000x"})
    assert [float(time) for time in result.out().split()] == approx([0.5, 0, 0.52, 0], abs=0.06)


def test_a_full_disk_refuses_writes_until_room_is_made(grid):
    command = """free() { df -B1K --output=size,avail /data | tail -n 1; }; cd /data
                 head -c 600K /dev/zero > a; free; cp a b; wc -c < b; fallocate -l 4K c; free
                 rm b; truncate -s 1G sparse; free
                 exec 3> gone; rm gone; head -c 100K /dev/zero >&3; free; exec 3>&-; free"""
    result = grid.run(with_disk({"main": command}, disks={"/data": {"size": "1 MiB"}}))
    assert result.out().split() == f"1024 424 {424 * 1024} 1024 0 1024 424 1024 324 1024 424".split()
    assert result.out(kind="err").count("No space left on device") == 2


def test_events_slow_a_disk_and_make_it_fail(desk):
    (desk.folder / "cold").write_bytes(bytes(4096))
    events = [
        {"at": "0.5 s", "disk": "/", "set": {"write": "2 MB/s"}, "for": "1 s"},
        {"at": "10 s", "disk": "/", "set": {"state": "down"}, "for": "50 s"},
    ]
    jobs = {
        "slow": "dd if=/dev/zero of=a bs=20MB count=1 conv=fsync",
        "broken": {"at": "11 s", "run": "cat /grid/input/cold; cmp a a; echo more >> a && echo cached"},
        # The write has failed in the background, which one sync reports.
        "mended": {"at": "61 s", "run": "wc -l < /grid/input/cold; sync a; sync a && echo synced"},
    }
    result = desk.run(with_disk(jobs, events))
    assert result.took("slow") == approx(1.9, abs=0.01)
    assert (result.out("broken"), result.out("mended")) == ("cached\n", "0\nsynced\n")
    assert [result.out(name, "err").count("Input/output error") for name in ("broken", "mended")] == [1, 1]
    assert (10, "disk /: state down") in result.rows("SELECT time, change FROM events")
    assert desk.run(result.folder / "resolved.yaml").summary["fingerprint"] == result.summary["fingerprint"]


def crash_at(seconds):
    return [{"at": f"{seconds} s", "set": {"state": "down"}, "for": "1 s"}]


def test_a_crash_takes_back_what_was_not_synced(grid):
    prepare = (
        "mkdir /srv/d; cd /srv/d; "
        "for f in kept grown changed removed moved replaced; do echo old > $f; done"
    )
    change = """cd /srv/d; echo new > synced; echo new >> kept; sync synced kept
                echo new >> grown; echo new | dd of=changed conv=notrunc; rm removed; mv moved elsewhere
                mkdir made; echo new > made/file; echo new > draft; mv draft replaced; ln -s kept link"""
    jobs = {
        "prepare": f"{prepare}; sync",
        "change": {"at": "1 s", "run": change},
        "look": {"at": "3 s", "run": "cd /srv/d; grep -R . | sort; ls | wc -l"},
    }
    assert grid.run(with_disk(jobs, crash_at(1.01))).out("look").split() == [
        "changed:old", "grown:old", "kept:new", "kept:old", "moved:old",
        "removed:old", "replaced:old", "synced:new", "7"
    ]  # fmt: skip


def test_what_has_been_written_back_survives_and_the_seed_chooses_before_that(desk):
    def survivor(seconds, seed):
        write = (
            "head -c 12K /dev/zero | tr '\\0' x > /var/f; sync /var/f; "
            "head -c 16K /dev/zero | tr '\\0' y 1<> /var/f"
        )
        jobs = {"write": write, "look": {"at": f"{seconds + 2} s", "run": "cat /var/f"}}
        return desk.run(with_disk(jobs, crash_at(seconds)), "--seed", seed).out("look")

    assert survivor(40, 1) == "y" * 16384
    found = {survivor(25, seed) for seed in range(12)}
    assert len(found) > 2
    for text in found:
        assert len(text) in (12288, 16384) and "x" not in text[12288:]
        assert all(len(set(text[start : start + 4096])) == 1 for start in range(0, len(text), 4096))


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_sqlite_loses_committed_rows_only_if_it_does_not_sync(desk, journal):
    desk.add("committed_rows.py")

    def lost(synchronous, seed):
        rows = "python3 /grid/input/committed_rows.py"
        jobs = {
            "write": {"run": f"{rows} write {journal} {synchronous}", "expect": "any"},
            "main": {"at": "3 s", "run": f"{rows} count"},
        }
        result = desk.run(with_disk(jobs, crash_at(0.3 + seed / 311)), "--seed", seed)
        return len(result.out("write").split()) - int(result.out())

    assert max(lost("extra", seed) for seed in range(5)) <= 0 < lost("off", 1)
