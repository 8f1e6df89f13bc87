"""Links and hosts that change, fail and come back, and signals."""

import statistics

import pytest
from conftest import two_sites
from measuring import GOODPUT, IPERF, ROUND_TRIP, client, iperf_job, pings, python_service, rates
from pytest import approx

both_networks = pytest.mark.both_networks


def on_link(at, name="wan", **settings):
    return {"at": f"{at} s", "link": name, "set": settings}


def on_host(at, name, **settings):
    return {"at": f"{at} s", "hosts": name, "set": settings}


def ping(count):
    """Echo N leaves a little after N - 0.5 s."""
    return {"main": {"hosts": "a1", "at": "500 ms", "run": f"ping -c {count} b1", "expect": "any"}}


@both_networks
def test_routes_follow_the_links(desk):
    experiment = two_sites(ping(8))
    experiment["links"]["spare"] = {"between": ["west", "east"], "bandwidth": "1 Gbit/s", "latency": "30 ms"}
    experiment["events"] = [
        on_link(1, state="down"),
        on_link(2, "spare", state="down"),
        on_link(3, ["wan", "spare"], state="up"),
        on_link(4, latency="40 ms"),
        on_link(5, "b1:lan", state="down"),
        on_link(6, "B[1-2]:LAN", state="up", latency="1025 us"),
        on_link(7, "spare", loss="100%"),
    ]
    assert pings(desk.run(experiment).out()) == {1: 40.1, 2: 60.1, 4: 40.1, 5: 60.1, 7: 62.1}


@both_networks
def test_what_is_on_a_link_when_it_fails_is_lost(desk):
    events = [on_link(0.7, state="down"), on_link(0.8, state="up")]
    assert list(pings(desk.run({**two_sites(ping(3), latency="400 ms"), "events": events}).out())) == [2, 3]


@both_networks
def test_a_host_that_crashes_stops_forwarding(desk):
    experiment = two_sites(ping(3))
    experiment["links"]["short"] = {"between": ["west", "b2"], "bandwidth": "1 Gbit/s", "latency": "4975 us"}
    experiment["events"] = [on_host(1, "b2", state="down"), on_host(2, "b2", state="up")]
    assert pings(desk.run(experiment).out()) == {1: 10.1, 2: 40.1, 3: 10.1}


@both_networks
def test_a_transfer_follows_the_rate_and_the_route(desk):
    experiment = two_sites({"main": iperf_job("a1", "-t 15")}, IPERF, bandwidth="20 Mbit/s")
    experiment["links"]["spare"] = {"between": ["west", "east"], "bandwidth": "10 Mbit/s", "latency": "25 ms"}
    experiment["events"] = [on_link(4, bandwidth="5 Mbit/s"), on_link(9, state="down")]
    found = rates(desk.run(experiment))
    means = [statistics.mean(found[first : first + 2]) for first in (1, 6, 13)]
    assert means == approx([GOODPUT * share for share in (0.2, 0.05, 0.1)], rel=0.03)


def probe(grid, what, *events):
    grid.add("tcp_probe.py")
    jobs = client(f"python3 /grid/input/tcp_probe.py {what} b1")
    experiment = two_sites(jobs, python_service("tcp_probe.py", "serve", port=9000))
    error, seconds = grid.run({**experiment, "events": list(events)}).out().split()
    return error, float(seconds)


def retries(start):
    """When Linux repeats a segment, 15 times, and then when it gives up."""
    timeout = 0.2 + ROUND_TRIP
    return [start + sum(min(timeout * 2**n, 120) for n in range(count)) for count in range(1, 17)]


@both_networks
@pytest.mark.parametrize(
    ("failure", "error"),
    [(on_link(5, state="down"), "ENETUNREACH"), (on_host(5, "b1", state="down"), "ETIMEDOUT")],
)
def test_a_connection_to_a_lost_peer_ends_only_after_its_retries(grid, failure, error):
    # Linux keeps what ICMP says of a lost route, and reports it when it gives up.
    assert probe(grid, "ask_later", failure) == (error, approx(retries(10)[-1], rel=0.01))


@both_networks
def test_a_rebooted_host_resets_what_it_has_forgotten(grid):
    found = probe(grid, "ask_later", on_host(5, "b1", state="down"), on_host(30, "b1", state="up"))
    assert found == ("ECONNRESET", approx(next(time for time in retries(10) if time > 30), rel=0.01))


@both_networks
def test_an_idle_connection_never_hears_of_a_crash(desk):
    assert probe(desk, "listen_only", on_host(5, "b1", state="down")) == ("quiet", approx(1000, abs=0.1))


def test_speed_and_load_change_the_cost_of_work(grid):
    # Under `cpu: fixed` a call costs 1 us at 1x.
    work = "import os, time\nt = time.time()\nfor _ in range(1000): time.time()\nprint(time.time() - t)"
    jobs = {f"j{n}": {"hosts": "a1", "at": f"{10 * n} s", "run": ["python3", "-c", work]} for n in range(4)}
    events = [on_host(0, "a1", speed="0.1x"), on_host(10, "west", load="75%"), on_host(20, "all", speed="2x")]
    result = grid.run(
        {**two_sites(jobs), "events": [*events, on_host(30, "a1", speed="1 Gflop/s", load="0%")]}
    )
    assert [float(result.out(job)) for job in jobs] == approx([10e-3, 40e-3, 2e-3, 5e-3], rel=0.01)


def test_a_crash_fails_a_job_and_keeps_its_work(grid):
    events = [on_host(5, "solo", state="down")]
    script = "trap 'echo goodbye' TERM EXIT; echo kept > file; sleep 10 & sleep 10"
    result = grid.on_one_host(script, job={"expect": 137}, events=events, expect=1)
    assert "job main on solo.lab died when its host crashed" in result.stderr
    assert (result.job()["end"], result.out()) == (5, "")
    assert (result.folder / "hosts/solo.lab/file").read_text() == "kept\n"
    assert grid.on_one_host(script, job={"expect": "any"}, events=events).summary["virtual_seconds"] == 5


def test_a_job_cannot_start_on_a_host_that_is_down(desk):
    result = desk.on_one_host("true", events=[on_host(0, "solo", state="down")], expect=1)
    assert "could not start, as its host was down" in result.stderr


def test_a_reboot_keeps_the_disk_and_starts_the_services_in_order(grid):
    def service(name, **keys):
        script = f"echo {name} $(date +%S) >> starts; sleep 2; echo up; exec sleep infinity"
        return {"hosts": "a1", "run": script, "ready": {"log": "up"}, **keys}

    services = {"late": service("late", at="15 s"), "two": service("two", after="one"), "one": service("one")}
    files = "/grid/work/f /etc/f /var/tmp/f /tmp/f /run/f /dev/shm/f"
    boot = "cat /proc/sys/kernel/random/boot_id"
    jobs = {
        "before": {"hosts": "a1", "run": f"touch {files}; ipcmk -Q > /dev/null; (sleep 100 &); {boot}"},
        "after": {"hosts": "a1", "after": "late", "run": f"ls {files}; ipcs -q | grep -c 0x; pgrep -c sleep"},
        "clock": {"hosts": "a1", "at": "30 s", "run": f"cut -d . -f 1 /proc/uptime; {boot}"},
    }
    events = [on_host(10, "a1", state="down"), on_host(20, "a1", state="up")]
    result = grid.run({**two_sites(jobs, services), "events": events})
    starts = (result.folder / "hosts/a1.west/starts").read_text().splitlines()
    assert starts == ["one 00", "two 02", "one 20", "two 22", "late 24"]
    assert result.out("after").split() == ["/etc/f", "/grid/work/f", "/var/tmp/f", "0", "3"]
    uptime, boot_id = result.out("clock").split()
    assert (uptime, boot_id in result.out("before")) == ("11", False)


def test_signals_reach_jobs_and_services(grid):
    listen = "trap 'echo $VGRID_HOST $(date +%S)' HUP; while :; do sleep 100 & wait; done"
    services = {"daemon": {"hosts": "west", "run": listen}}
    jobs = {"main": {"hosts": "b1", "run": "sleep 100", "expect": 143}}
    events = [
        {"at": "1 s", "service": "daemon", "signal": "HUP", "hosts": "a2"},
        {"at": "2 s", "service": "daemon", "signal": "sighup"},
        {"at": "3 s", "service": "daemon", "signal": 9},
        {"at": "4 s", "service": "daemon", "signal": "HUP"},
        {"at": "5 s", "job": "main", "signal": "STOP"},
        {"at": "6 s", "job": "main", "signal": "TERM"},
        {"at": "200 s", "job": "main", "signal": "CONT"},
    ]
    result = grid.run({**two_sites(jobs, services), "events": events})
    assert result.out("daemon").splitlines() == ["a1.west 02", "a2.west 01", "a2.west 02"]
    assert [service["end"] for service in result.summary["services"]] == [3, 3]
    assert "daemon had no process at 4 s" in result.stderr
    # A stopped process takes its SIGTERM when it is continued.
    assert result.job()["end"] == approx(200, abs=0.001)


def test_an_event_to_come_is_no_deadlock(desk):
    wait = ["python3", "-c", "import signal; signal.pause()"]
    events = [{"at": "3 d", "job": "main", "signal": "KILL"}]
    assert desk.on_one_host(wait, job={"expect": 137}, events=events).job()["end"] == 3 * 86400


@both_networks
def test_the_resolved_file_repeats_a_run_with_a_script(desk):
    (desk.folder / "rate.csv").write_text("0 s,4 Mbit/s\n1 s,2 Mbit/s\n2 s,4 Mbit/s\n")
    experiment = two_sites({"main": iperf_job("a1", "-t 6")}, IPERF, host={"tcp": {"congestion": "reno"}})
    experiment["links"]["wan"] |= {"jitter": "1 ms", "qdisc": "red", "mtu": 1200, "loss": "0.1%"}
    experiment["events"] = [
        on_link(2, latency="5 ms"),
        on_host(1, "b2", state="down", speed="2 Gflop/s"),
        on_host(2, "b2", state="up", load="10%"),
        {"at": "3 s", "service": "iperf", "hosts": "b2", "signal": "KILL"},
    ]
    experiment["traces"] = [{"link": "wan", "set": "bandwidth", "file": "rate.csv", "repeat": True}]
    experiment["traffic"] = [{"from": "b2", "to": "west", "rate": "1 Mbit/s", "at": "1 s", "until": "4 s"}]
    first = desk.run(experiment)
    assert desk.run(first.folder / "resolved.yaml").summary["fingerprint"] == first.summary["fingerprint"]


def test_a_component_has_events_of_its_own(desk):
    (desk.folder / "flaky.yaml").write_text(
        "links: {line: {between: [west, east], bandwidth: 1 Gbit/s, latency: 5 ms}}\n"
        "events: [{at: 1 s, link: line, set: {state: down}}, {at: 2 s, link: wan, set: {latency: 30 ms}}]\n"
    )
    experiment = {**two_sites(ping(3)), "use": {"flaky": {"component": "./flaky.yaml"}}}
    assert pings(desk.run(experiment).out()) == {1: 10.1, 2: 40.1, 3: 60.1}


@pytest.mark.parametrize(
    ("key", "item", "words"),
    [
        ("events", on_link(1, "wam", state="down"), 'unknown link "wam"; did you mean "wan"'),
        ("events", on_link(1, "west:uplink", state="down"), "not a nested site"),
        ("events", on_link(1, speed="2x"), 'unknown key "speed"'),
        ("events", on_link(1), "is empty"),
        ("events", on_host(1, "a1", state="away"), "write up or down"),
        ("events", {"link": "wan", "set": {"loss": "1%"}}, '"at" is missing'),
        ("events", {"at": "1 s", "set": {"loss": "1%"}}, "either `link` or `hosts`"),
        ("events", {"at": "1 s", "service": "main", "signal": "TERM"}, 'unknown service "main"'),
        ("events", {"at": "1 s", "job": "main", "signal": "STAHP"}, "not a signal"),
        ("events", {"at": "1 s", "job": "main", "hosts": "b1", "signal": 9}, "runs on none of these"),
        ("traffic", {"from": "a1", "to": "a1", "rate": "1 Mbit/s"}, "no link lies between"),
        ("traffic", {"from": "a1", "to": "b1", "rate": "1 Mbit/s", "until": "0 s"}, "must be later"),
        ("traces", {"link": "wan", "set": "loss", "file": "none.csv"}, "none.csv: cannot read"),
    ],
)
def test_a_bad_script_is_refused(desk, key, item, words):
    result = desk.vgrid("check", desk.write({**two_sites(ping(1)), key: [item]}))
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr
