"""`vgrid check --workers`: which links are cut, and what a hostfile means."""

import json

import pytest
from pytest import approx


def chain(sizes, latencies, **top):
    """Sites s0, s1... in a row, joined by the links l0, l1..."""
    return {
        "sites": {f"s{i}": {"hosts": f"n[1-{size}]"} for i, size in enumerate(sizes)},
        "links": {
            f"l{i}": {"between": [f"s{i}", f"s{i + 1}"], "bandwidth": "1 Gbit/s", "latency": latency}
            for i, latency in enumerate(latencies)
        },
        "jobs": {"main": {"hosts": "all", "run": "true"}},
        **top,
    }


def mapped(desk, experiment, *flags):
    process = desk.vgrid("check", desk.write(experiment), "--json", *flags)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def loads(about):
    return [worker["programs"] for worker in about["workers"]]


def test_only_the_longest_links_are_cut(desk):
    about = mapped(desk, chain([4] * 4, ["100 us", "800 us", "100 us"]), "--workers", 2)
    assert (about["cut_links"], about["lookahead_seconds"], loads(about)) == (["l1"], 800e-6, [8, 8])
    assert [worker["sites"] for worker in about["workers"]] == [{"s0": 4, "s1": 4}, {"s2": 4, "s3": 4}]


def test_the_map_reads_well(desk):
    process = desk.vgrid("check", desk.write(chain([2, 1, 1], ["5 ms", "1 ms"])), "--workers", 2)
    assert process.stdout.endswith(
        "2 workers, with a lookahead of 1 ms\n"
        "  worker 0: 2 programs on 2 hosts of s0\n"
        "  worker 1: 2 programs on 2 hosts of s1, s2\n"
        "  cut: l0\n"
    )


def test_a_trace_shortens_the_lookahead(desk):
    (desk.folder / "l.csv").write_text("0 s,5 ms\n9 s,0.4 ms\n10 s,5 ms\n")
    experiment = chain([2, 2], ["5 ms"], traces=[{"link": "l0", "set": "latency", "file": "l.csv"}])
    assert mapped(desk, experiment, "--workers", 2)["lookahead_seconds"] == approx(400e-6)


@pytest.mark.parametrize(
    ("latency", "worker", "words"),
    [("0 s", 1, "link l0 can have no latency"), ("5 ms", 2, "s1 is pinned to worker 2")],
)
def test_a_pin_that_cannot_be_kept_is_refused(desk, latency, worker, words):
    experiment = chain([1, 1], [latency])
    experiment["sites"]["s0"]["worker"], experiment["sites"]["s1"]["worker"] = 0, worker
    process = desk.vgrid("run", desk.write(experiment), "--workers", 2)
    assert process.returncode == 2 and words in process.stderr


@pytest.mark.parametrize(
    "text",
    ["one slots=2\ntwo\n", "\ufeff# rack 1\r\n\r\n one\tSlots = 2 # new\r\ntwo:1", "one\none\ntwo\n"],
)
def test_a_hostfile_as_users_write_it(desk, text):
    (desk.folder / "machines").write_bytes(text.encode())
    about = mapped(desk, chain([3], []), "--hostfile", "machines")
    assert [worker["machine"] for worker in about["workers"]] == ["one", "one", "two"]


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("# none\n", [], "names no machine"),
        ("one\n-oProxyCommand\n", [], "machines:2: expected NAME"),
        ("one two\n", [], "machines:1: expected NAME"),
        ("one slots=0\n", [], "slots must be from 1"),
        ("one slots=2\n", ["--workers", 3], "has only 2 slots"),
        ("one\n", ["--workers", 0], "--workers must be from 1"),
    ],
)
def test_a_bad_hostfile_is_refused(desk, text, flags, words):
    (desk.folder / "machines").write_text(text)
    process = desk.vgrid("check", desk.write(chain([3], [])), "--hostfile", "machines", *flags)
    assert process.returncode == 2 and words in process.stderr
