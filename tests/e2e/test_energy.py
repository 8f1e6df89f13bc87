"""Energy and money. The expected values are arithmetic on known loads."""

import csv

import pytest
from conftest import two_sites
from measuring import IPERF, iperf_job
from pytest import approx

HOST = {
    "cores": 4,
    "power": {"idle": "100 W", "full": "0.3 kW"},
    "price": {"core_hour": 3.6, "host_hour": 0.36},
}
# Each keeps a core busy for 10 s.
SPIN = {"run": ["/grid/input/polls", "deadline"], "timeout": "10 s", "expect": "any"}


def known_loads():
    jobs = {
        "spin": {"hosts": "a1", "count": 2, **SPIN},
        "last": {"hosts": "a1", "at": "100 s", "run": "true"},
    }
    events = [
        {"at": "20 s", "hosts": "a2", "set": {"load": "50%"}},
        {"at": "40 s", "hosts": ["a2", "b1"], "set": {"state": "down"}, "for": "30 s"},
    ]
    return {**two_sites(jobs, host=HOST), "events": events}


@pytest.mark.parametrize("flags", [[], ["--workers", "2"], ["--no-records"]], ids=str)
def test_hosts_and_jobs_use_what_their_loads_give(desk, flags):
    desk.add("polls")
    result = desk.run(known_loads(), *flags)
    # A busy core adds 50 W and costs 0.001 a second. A host that is up costs a tenth of that.
    hosts = {
        "a1.west": (100 * 100 + 20 * 50, 0.01 + 0.02),
        "a2.west": (70 * 100 + 50 * 100, 0.007),
        "b1.east": (70 * 100, 0.007),
        "b2.east": (100 * 100, 0.01),
    }
    summary = result.summary
    assert [summary["energy_joules"], summary["cost"]] == approx(
        list(map(sum, zip(*hosts.values(), strict=True))), rel=1e-3
    )
    assert [summary["jobs"][0][key] for key in ("energy_joules", "cost")] == approx([500, 0.01], rel=1e-3)
    assert "energy: 4000" in result.stdout
    if "--no-records" not in flags:
        for name, *use in result.rows("SELECT name, energy_joules, cost FROM nodes WHERE kind = 'host'"):
            assert use == approx(hosts[name], rel=1e-3)
        assert result.rows("SELECT sum(cost) FROM jobs") == [(approx(0.02, rel=1e-3),)]
        assert desk.run(result.folder / "resolved.yaml").summary["cost"] == summary["cost"]


@pytest.mark.both_networks
def test_a_link_charges_for_the_guests_bytes_alone(desk):
    jobs = {"fetch": iperf_job("a1", "-n 50000000"), "last": {"hosts": "a1", "at": "20 s", "run": "true"}}
    experiment = two_sites(jobs, IPERF, price={"gigabyte": 10}, power={"idle": "10 W", "full": "30 W"})
    experiment["traffic"] = [{"from": "west", "to": "east", "rate": "50 Mbit/s", "at": "10 s"}]
    result = desk.run(experiment)
    on_the_wire = 50e6 * 1538 / 1448
    busy = (on_the_wire * 8 / 100e6 + 10 / 2) / 2
    assert result.rows("SELECT cost, energy_joules FROM links WHERE name = 'wan'") == [
        (approx(on_the_wire / 1e8, rel=0.1), approx(20 * 10 + busy * 20, rel=0.03))
    ]


def test_work_through_a_service_is_charged_at_the_price_of_its_host(desk):
    desk.add("polls")
    job = {
        "hosts": "a1",
        "after": "ssh",
        "run": "ssh b1 timeout 10 /grid/input/polls deadline",
        "expect": 124,
    }
    experiment = {**two_sites({"main": job}), "use": {"ssh": {"component": "ssh"}}}
    experiment["sites"]["east"]["defaults"] = {"price": {"core_hour": 360}}
    assert desk.run(experiment).job()["cost"] == approx(1, rel=0.01)


def test_guests_read_their_energy_and_prices(grid):
    grid.add("polls")
    read = "cat /sys/class/powercap/intel-rapl:0/energy_uj"
    command = f"{read}; timeout 10 /grid/input/polls deadline; {read}; echo $VGRID_PRICE_CORE_HOUR"
    result = grid.on_one_host(command, host=HOST, job={"at": "5 s", "user": "nobody"})
    assert list(map(float, result.out().split())) == approx([500e6, 2000e6, 3.6], rel=1e-3)


def test_sweeps_have_both_as_metrics(desk):
    experiment = {
        "vars": {"time": 1},
        **two_sites({"main": {"hosts": "a1", "run": "sleep $<time>"}}, host=HOST),
    }
    assert desk.vgrid("sweep", desk.write(experiment), "--vary", "time=10,20", "-o", "out").returncode == 0
    with (desk.folder / "out/sweep.csv").open() as table:
        values = [float(row[key]) for row in csv.DictReader(table) for key in ("energy_joules", "cost")]
    assert values == approx([4000, 0.004, 8000, 0.008], rel=1e-3)


@pytest.mark.parametrize(
    ("host", "message"),
    [
        ({"power": {"idle": "9 W", "full": "5 W"}}, "less than"),
        ({"power": {"full": 100}}, "needs a unit"),
        ({"price": {"core_hour": "0,05"}}, "not a price"),
        ({"price": {"gigabyte": 1}}, "gigabyte"),
    ],
)
def test_bad_values_are_refused(desk, host, message):
    assert message in desk.on_one_host("true", host=host, expect=2).stderr
