"""Events that follow tasks, come from guests or are drawn; partitions; and the control of services."""

import pytest
import yaml
from pytest import approx

SERVE = "trap 'echo stopping; sleep 1; exit' TERM; echo started; while :; do sleep 100 & wait; done"


def lab(jobs, events=(), services=None, **top):
    return {
        "models": {"cpu": "fixed"},
        "sites": {"west": {"hosts": ["a", "b"]}, "east": {"hosts": "c"}},
        "links": {"wan": {"between": ["west", "east"], "bandwidth": "1 Gbit/s", "latency": "1 ms"}},
        "events": list(events),
        "services": services or {},
        "jobs": jobs,
        **top,
    }


def on(host, command, **more):
    return {"hosts": host, "run": command, **more}


def happened(result):
    return [(round(time, 2), *rest) for time, *rest in result.rows("SELECT time, target, change FROM events")]


@pytest.mark.parametrize("flags", [[], ["--workers", "2"]])
def test_events_follow_a_job_and_come_from_a_guest(desk, flags):
    event = "{link: wan, at: 1 s, set: {loss: 100%}, for: 2 s}"
    jobs = {"first": on("c", "sleep 3"), "main": on("a", f"sleep 10; vgrid-event '{event}'; sleep 5")}
    events = [{"after": "first", "at": "2 s", "hosts": "b", "set": {"state": "down"}, "for": "1 s"}]
    assert happened(desk.run(lab(jobs, events), *flags)) == [
        (5, "b.west", "state down"),
        (6, "b.west", "state up"),
        (11, "wan", "loss 100%"),
        (13, "wan", "loss 0%"),
    ]


def test_a_guest_learns_what_is_wrong_with_its_event(grid):
    command = """vgrid-event '{hosts: bb, set: {state: down}}'; echo $?
                 vgrid-event '{hosts: c, set: {state: down}}'; ping -c1 -W1 c > /dev/null; echo $?"""
    result = grid.run(lab({"main": on("a", command, user="nobody")}))
    assert result.out().split() == ["2", "1"]
    assert 'did you mean "b' in result.out(kind="err")


def test_drawn_events_depend_on_the_seed_alone_and_have_their_mean(desk):
    events = [{"every": {"mean": "10 s"}, "hosts": {"one_of": ["b", "c"]}, "set": {"load": "50%"}}]
    experiment = lab({"main": on("a", "sleep 10000")}, events)
    first, other = (desk.run(experiment, "--seed", seed) for seed in (1, 2))
    assert happened(desk.run(first.folder / "resolved.yaml")) == happened(first) != happened(other)
    # A Poisson count of 500 has a standard deviation of 22.
    for host in ("b.west", "c.east"):
        assert sum(target == host for _, target, _ in happened(first)) == approx(500, abs=90)


COUNT_DATAGRAMS = """
import socket, sys, time
end = socket.socket(type=socket.SOCK_DGRAM)
end.bind(("", 9))
end.setblocking(False)
for second in (1, 3, 5):
    time.sleep(second - time.time() % 60)
    for host in "abc":
        end.sendto(socket.gethostname()[0].encode(), (host, 9))
    time.sleep(0.5)
    heard = b""
    try:
        while True:
            heard += end.recv(1)
    except BlockingIOError:
        print("".join(sorted(heard.decode())))
"""


@pytest.mark.both_networks
def test_partitions_stop_packets_one_way_or_both(desk):
    events = [
        {"at": "0.5 s", "partition": [["a"], ["c"]]},
        {"at": "2 s", "partition": {"from": "a", "to": ["b", "c"]}},
        {"at": "4 s", "partition": []},
    ]
    result = desk.run(lab({"main": on("all", ["python3", "-c", COUNT_DATAGRAMS])}, events))
    assert result.out().split() == ["ab", "abc", "abc"] + ["abc", "bc", "abc"] + ["bc", "bc", "abc"]
    assert (2, "a.west", "cannot reach b.west, c.east") in happened(result)


@pytest.mark.both_networks
def test_a_connection_waits_out_a_partition(desk):
    services = {"echo": on("c", "socat TCP-LISTEN:7,fork PIPE", ready={"port": 7})}
    job = on("a", "(sleep 2; echo hello; sleep 20) | socat - TCP:c:7 | (read word; date +%S)", after="echo")
    events = [{"at": "1 s", "partition": [["a", "b"], ["c"]], "for": "5 s"}]
    # It is sent again 0.2, 0.6, 1.4, 3 and 6.2 s later, with one probe before these.
    assert 6 <= int(desk.run(lab({"main": job}, events, services)).out()) <= 9


def test_a_service_is_stopped_started_restarted_and_paused(grid):
    events = [
        {"at": "1 s", "service": "s", "do": "stop", "for": "3 s"},
        {"at": "6 s", "service": "s", "do": "restart"},
        {"at": "8 s", "job": "main", "do": "pause", "for": "20 s"},
    ]
    result = grid.run(lab({"main": on("b", "sleep 10")}, events, {"s": on("a", SERVE)}))
    assert result.out("s").split() == ["started", "stopping"] * 3
    starts = result.rows(
        "SELECT start FROM processes WHERE command LIKE '/bin/sh -c trap%' AND parent IS NULL"
    )
    assert [start for (start,) in starts] == approx([0, 4, 7], abs=0.01)
    assert result.summary["services"][0]["restarts"] == 2
    assert result.took() == approx(28, abs=0.01)


def test_a_signal_can_go_to_the_main_process_alone(desk):
    command = (
        "trap 'echo main' USR1; (trap 'echo child' USR1; while :; do sleep 1; done) & while :; do wait; done"
    )
    events = [{"at": "0.5 s", "service": "s", "signal": "USR1", "to": "main"}]
    assert desk.run(lab({"main": on("b", "sleep 3")}, events, {"s": on("a", command)})).out("s") == "main\n"


def test_a_service_that_fails_is_started_again_unless_it_keeps_failing(desk):
    def run(seconds, expect):
        service = on("a", f"echo up; sleep 1000 & sleep {seconds}; exit 3", restart="on-failure")
        return desk.run(lab({"main": on("b", "sleep 10")}, services={"s": service}), expect=expect)

    assert run(3, 0).out("s") == "up\n" * 4
    assert "exited with status 3, after 5 restarts within 10 s" in run(0, 1).stderr


def test_a_command_can_tell_when_a_service_is_ready(grid):
    def run(check, expect):
        service = on("a", "sleep 2; touch $FLAG; sleep 1000", env={"FLAG": "up"}, ready={"run": check})
        jobs = {"main": on("b", "true", after="s")}
        return grid.run(lab(jobs, services={"s": service}, time={"limit": "20 s"}), expect=expect)

    assert 2 < run("test -e $FLAG", 0).job()["start"] < 2.2
    assert "has not passed its `ready` command, which last gave status 127" in run("tets", 1).stderr


def test_a_metric_outside_its_bounds_fails_the_run(desk):
    def run(expect, **bounds):
        metrics = {"m": {"job": "main", "pattern": r"(\d+) errors", **bounds}}
        return desk.run(lab({"main": on("a", "echo 3 errors")}, metrics=metrics), expect=expect)

    run(0, at_least=3, at_most=3)
    assert run(1, at_most=2).summary["reason"] == "the metric m must be at most 2, and is 3"


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("{hosts: a, set: {state: down}}", "at"),
        ("{after: mian, hosts: a, set: {state: down}}", 'did you mean "main"'),
        ("{at: 1 s, partition: [[a]]}", "needs two groups"),
        ("{at: 1 s, partition: [[a], [a, b]]}", "a.west is in two groups"),
        ("{at: 1 s, job: main, do: restart}", "a job runs once"),
        ("{at: 1 s, job: main, signal: HUP, for: 1 s}", "is only for"),
        ("{at: 1 s, hosts: a, set: {clock: 30 s}}", "needs a sign"),
        ("{at: 1 s, until: 2 s, hosts: a, set: {drift: 1 ppm}}", "has `every`"),
    ],
)
def test_a_wrong_event_is_refused(desk, event, message):
    answer = desk.vgrid("check", desk.write(lab({"main": on("a", "true")}, [yaml.safe_load(event)])))
    assert answer.returncode == 2 and message in answer.stderr
