"""Settings that follow a CSV file."""

import pytest
from conftest import two_sites
from measuring import pings
from pytest import approx

PING = {"main": {"hosts": "a1", "at": "500 ms", "run": "ping -c 6 b1", "expect": "any"}}


def with_trace(desk, content, key="latency", jobs=PING, **more):
    (desk.folder / "trace.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    target = {} if "hosts" in more else {"link": "wan"}
    return {**two_sites(jobs), "traces": [{**target, "set": key, "file": "trace.csv", **more}]}


@pytest.mark.parametrize(
    "content",
    [
        "0 s,1 ms\n1500 ms,2.5 ms\n3 s,10 ms",
        "\ufefftime,value\r\n0 s,1 ms\r\n1.5 s,2.5 ms\r\n\r\n3 s,10 ms\r\n,\r\n",
        "Delay, measured in May;\n\nTime [s];Latency [ms]\n0;1\n1,5;2,5\n3;10\n",
        '"Latency (ms)"\t"note"\t"Seconds"\r1\t"a, b"\t0\r2.5\t\t1.5\r10\t\t3\r',
        "# newest first\n,time_ms,latency_us,\n,3000,1e4,\n,1500,2500,\n,0,1000,\n",
        'time,latency\n0:00:00,1ms\n"00:00:01,5","2,5 MS"\n0:00:03,0.01 s\n',
        "when,latency (ms)\n2026-03-01 23:59:59,1\n2026-03-02T00:00:00Z,1\n2026-03-02 00:00:02,10\n",
    ],
)
def test_a_trace_is_read_however_it_was_saved(desk, content):
    middle = 2.1 if content.startswith("when") else 5.1
    found = pings(desk.run(with_trace(desk, content)).out())
    assert list(found.values()) == approx([2.1, middle, middle, 20.1, 20.1, 20.1], abs=0.05)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            "time,value\n0,1 ms\n5,2 ms\n",
            'trace.csv:3: 5 needs a unit: write "5 s", or name the column "time (s)"',
        ),
        ("0 s,1 ms\r\n\r\n1 s,fast\r\n", 'trace.csv:3: "fast" is not a time'),
        ("O s,1 ms\n1 s,2 ms\n", "trace.csv:1:"),
        ("0 s,1 ms\n1 s,\n", "trace.csv:2: column 2 is empty"),
        ("0 s,\n1 s,1 ms\n", "trace.csv:1:"),
        ("0 s,1 ms\n#N/A,2 ms\n", 'trace.csv:2: "#N/A" is not a time'),
        ("0 s,1 ms\n0 s,2 ms\n", "trace.csv:2: line 1 has another value"),
        ("s;ms\n0;1,500\n", '"1,500" is ambiguous'),
        ("s,ms\n0,1\n1,2,5\n", "trace.csv:3: more cells than columns"),
        ("a,b,c\n0 s,1 ms,2 ms\n", "name one `time` and one `latency`"),
        ("time,value\n", "no row has a time and a value"),
        ("0 s,1 ms\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_trace_that_is_wrong_or_unclear_is_refused(desk, content, words):
    result = desk.vgrid("check", desk.write(with_trace(desk, content)))
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr


@pytest.mark.both_networks
@pytest.mark.parametrize(
    ("content", "key", "repeat", "answered"),
    [
        ("0 s,up\n1 s,down\n", "state", True, [1, 3, 5]),
        ("0 s,1\n1 s,0\n3 s,1\n", "state", True, [1, 4]),
        ("1 s,100%\n2 s,0\n", "loss", "4 s", [1, 3, 4, 5]),
        ("1 s,100%\n2 s,0\n", "loss", False, [1, 3, 4, 5, 6]),
    ],
)
def test_a_trace_repeats(desk, content, key, repeat, answered):
    assert list(pings(desk.run(with_trace(desk, content, key, repeat=repeat)).out())) == answered


@pytest.mark.parametrize(("key", "content"), [("speed", "0 s,1x\n1 s,0.25x"), ("load", "s,%\n0,0\n1,75")])
def test_hosts_follow_a_trace(desk, key, content):
    jobs = {
        name: {"hosts": "a1", "at": at, "run": "ls /"} for name, at in (("first", "0 s"), ("then", "1 s"))
    }
    result = desk.run(with_trace(desk, content, key, jobs, hosts="west"))
    assert result.took("then") == approx(4 * result.took("first"), rel=0.02)


def test_a_host_goes_down_and_up_with_its_trace(grid):
    experiment = with_trace(grid, "0 s,up\n1 s,down\n", "state", hosts="b1", repeat=True)
    experiment["services"] = {"clock": {"hosts": "b1", "run": "date +%S; exec sleep infinity"}}
    result = grid.run(experiment)
    assert (list(pings(result.out())), result.out("clock").split()[:3]) == ([1, 3, 5], ["00", "02", "04"])


def test_a_trace_that_only_repeats_hides_no_deadlock(desk):
    jobs = {"main": {"hosts": "a1", "run": ["python3", "-c", "import signal; signal.pause()"]}}
    experiment = with_trace(desk, "0 s,1 ms\n1 min,2 ms\n", jobs=jobs, repeat=True)
    assert desk.run(experiment, expect=1).summary["status"] == "deadlock"


@pytest.mark.both_networks
def test_the_example_of_a_busy_link(desk):
    lines = [line.split() for line in desk.example("busy-link").out("measure").splitlines()]
    found = [float(words[6]) for words in lines if words[7:] == ["Mbits/sec"]]
    assert found[:4] == approx([rate * 1448 / 1538 for rate in (40, 20, 30, 10)], rel=0.06)
