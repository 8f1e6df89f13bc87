"""How services end: at the end of the run, after signals and over reboots, and what output is kept."""

import pytest
from conftest import two_sites
from pytest import approx

WORK = {"main": {"hosts": "b2", "run": "sleep 2"}}
IDLE = "while :; do sleep 1 & wait; done"


def service(run, hosts="a1", **keys):
    return {"hosts": hosts, "run": run, **keys}


def seconds_in(result, name):
    return [float(line) for line in result.out(name).split()]


def python(code):
    return f"python3 -c 'import signal, sys, time\n{code}'"


FLUSHES = python('signal.signal(15, lambda *_: sys.exit()); print("kept"); time.sleep(1e6)')


@pytest.mark.parametrize(
    "run", [f"exec {FLUSHES}", f"{FLUSHES}; true", f"{FLUSHES} &"], ids=["main", "behind-a-shell", "daemon"]
)
def test_what_a_service_flushes_on_sigterm_is_kept(grid, run):
    result = grid.run(two_sites(WORK, {"s": service(run)}))
    assert result.out("s") == "kept\n"
    assert result.summary["services"][0]["end"] is None


def test_the_main_process_has_sigterm_first_and_time_to_act_on_it(desk):
    child = f"(trap 'date +%S.%N; exit' TERM; {IDLE}) &"
    run = f"{child} trap 'sleep 30; exit' TERM; {IDLE}"
    result = desk.run(two_sites(WORK, {"s": service(run)}))
    assert seconds_in(result, "s") == [approx(32, abs=0.01)]
    alone = desk.run(two_sites(WORK))
    assert result.job() == alone.job()
    assert result.summary["virtual_seconds"] == alone.summary["virtual_seconds"]


@pytest.mark.parametrize(("time", "last"), [({}, 91), ({"stop_timeout": "5 s"}, 6)])
def test_a_service_that_ignores_sigterm_is_killed_after_the_timeout(desk, time, last):
    run = "trap '' TERM; sleep 0.5; for n in $(seq 0 999); do echo $n; sleep 1; done"
    result = desk.run({**two_sites(WORK, {"s": service(run)}), "time": time})
    assert seconds_in(result, "s")[-1] == last


def test_services_stop_in_reverse_order_on_any_number_of_workers(desk):
    def slow(hosts, **keys):
        return service(f"trap 'date +%S.%N; sleep 3; exit' TERM; {IDLE}", hosts, **keys)

    jobs = {**WORK, "between": {"hosts": "a2", "after": "base", "run": "true"}}
    experiment = two_sites(jobs, {"base": slow("a1"), "top": slow("b1", after="between")})
    one, two = desk.run(experiment), desk.run(experiment, "--workers", "2")
    assert seconds_in(one, "top") + seconds_in(one, "base") == approx([2, 5], abs=0.01)
    assert one.summary["fingerprint"] == two.summary["fingerprint"]


@pytest.mark.parametrize(
    ("run", "status"), [("exit 1", "failed"), ("sleep 1d", "timeout"), ("sleep inf", "timeout")]
)
def test_services_are_stopped_after_a_bad_end_too(desk, run, status):
    jobs = {"main": {"hosts": "b1", "at": "1 s", "run": run}}
    experiment = {**two_sites(jobs, {"s": service(FLUSHES)}), "time": {"limit": "1 min"}}
    result = desk.run(experiment, expect=1)
    assert (result.summary["status"], result.out("s")) == (status, "kept\n")


def test_a_service_takes_time_to_stop_after_a_deadlock(desk):
    handler = "lambda *_: sys.exit(print(-time.monotonic() + time.monotonic()))"
    services = {"s": service(python(f"signal.signal(15, {handler}); signal.pause()"))}
    jobs = {"main": {"hosts": "b1", "run": "mkfifo f; cat f"}}
    result = desk.run(two_sites(jobs, services), expect=1)
    assert (result.summary["status"], seconds_in(result, "s")) == ("deadlock", [approx(1e-6, rel=0.1)])


COUNTERS = {
    "perl": ["perl", "-e", 'for ($i = 1;; $i++) { select undef, undef, undef, 0.03; print "n $i\\n" }'],
    "python": python('for i in range(1, 999): time.sleep(0.03); print("n", i)'),
    "stdio": "for i in $(seq 999); do sleep 0.03; echo $i; done | sed 's/^/n /'",
}


@pytest.mark.parametrize("run", COUNTERS.values(), ids=COUNTERS)
def test_a_metric_has_the_last_line_of_a_program_that_never_flushes(desk, run):
    jobs = {**WORK, "cut": {"hosts": "a2", "run": run, "timeout": "1 s", "expect": "any"}}
    metrics = {name: {"job": name, "pattern": r"n (\d+)"} for name in ("s", "cut")}
    result = desk.run({**two_sites(jobs, {"s": service(run)}), "metrics": metrics})
    assert result.summary["metrics"] == {"s": 66, "cut": 33}


@pytest.mark.parametrize(("ending", "value"), [("sleep 1h", 1000), (f"trap 'exit 0' TERM; {IDLE}", 20)])
def test_a_line_without_an_end_counts_only_if_its_writer_ended_well(desk, ending, value):
    services = {"s": service(f"printf 'n 1000\\nn 20'; {ending}")}
    result = desk.run({**two_sites(WORK, services), "metrics": {"n": {"job": "s", "pattern": r"n (\d+)"}}})
    assert result.summary["metrics"] == {"n": value}


@pytest.mark.parametrize(
    ("signal", "handler", "status"),
    [("TERM", "sleep 10; exit 0", 0), ("HUP", "sleep 10; kill -ABRT $$", 1)],
)
def test_a_signal_excuses_only_the_end_that_it_causes(desk, signal, handler, status):
    experiment = two_sites(
        {"main": {"hosts": "b1", "run": "sleep 30"}}, {"s": service(f"trap '{handler}' {signal}; {IDLE}")}
    )
    events = [{"at": "1500 ms", "service": "s", "signal": signal}]
    desk.run({**experiment, "events": events}, expect=status)


def test_a_reboot_keeps_changed_files_and_restores_those_that_it_clears(grid):
    files = {"/etc/s.conf": "first\n", "/run/s.conf": "first\n"}
    services = {"s": service("echo boot | tee -a /etc/s.conf /run/s.conf; sleep 1h", files=files)}
    jobs = {"main": {"hosts": "a1", "at": "3 s", "run": "cat /etc/s.conf /run/s.conf"}}
    events = [
        {"at": at, "hosts": "a1", "set": {"state": state}} for at, state in [("1 s", "down"), ("2 s", "up")]
    ]
    result = grid.run({**two_sites(jobs, services), "events": events})
    assert result.out().split() == ["first", "boot", "boot", "first", "boot"]


@pytest.mark.parametrize(("hosts", "text", "status"), [("a1", "two", 2), ("a1", "one", 0), ("b1", "two", 0)])
def test_two_components_may_not_write_one_path_differently(desk, hosts, text, status):
    (desk.folder / "part.yaml").write_text(
        "vars: {hosts: , text: , path: }\n"
        "jobs: {w: {hosts: $<hosts>, files: {$<path>: $<text>}, run: 'true'}}"
    )
    experiment = two_sites({"main": {"hosts": "a1", "files": {"/etc/x": "the user's own"}, "run": "true"}})
    experiment["use"] = {
        "A": {"component": "./part.yaml", "with": {"hosts": "west", "text": "one", "path": "/etc/x"}},
        "B": {"component": "./part.yaml", "with": {"hosts": hosts, "text": text, "path": "/etc/./x"}},
    }
    result = desk.run(experiment, expect=status)
    assert ("job A.w and job B.w would write different texts to /etc/x on a1.west" in result.stderr) == bool(
        status
    )
