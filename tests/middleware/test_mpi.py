"""The examples for MPI, and ranks that wait."""

import re

import pytest
from conftest import ROOT, two_sites
from pytest import approx

pytestmark = pytest.mark.both_networks


@pytest.mark.long("root", "user")
def test_hpcc_succeeds(grid):
    assert grid.example("hpcc").out("hpcc").splitlines()[:2] == ["Success=1", "CommWorldProcs=2"]


@pytest.mark.parametrize("implementation", ["openmpi", "mpich"])
@pytest.mark.long("root-mpich", "user-mpich", "user-openmpi", "flow-openmpi", "flow-mpich")
def test_32_ranks_fill_eight_hosts(grid, implementation):
    lines = grid.example("mpi", implementation=implementation).out("ring").splitlines()
    places = [f"rank {rank} on node{rank // 4 + 1}.{'west' if rank < 16 else 'east'}" for rank in range(32)]
    assert sorted(lines) == sorted([*places, "the ring has 32 ranks"])


@pytest.mark.long("user")
def test_netpipe_measures_the_path(grid):
    # Measured, the latency would include this machine's time to compute, and so depend on its speed.
    table = (
        (grid.example("netpipe", "--cpu", "fixed").folder / "hosts/w.west/np.out").read_text().splitlines()
    )
    (_, _, latency), *_, (size, _, seconds) = (map(float, row.split()) for row in table)
    assert latency == approx(2e-3 + 2 * 25e-6, rel=0.05)
    assert size * 8 / seconds == approx(20e6 * 1448 / 1538, rel=0.05)


@pytest.mark.parametrize("implementation", ["openmpi", "mpich"])
@pytest.mark.long("flow-openmpi", "flow-mpich")
def test_ranks_wait_in_a_barrier_with_few_calls_and_repeat(desk, implementation):
    job = {
        "hosts": "a1",
        "after": "mpi",
        "user": "grid",
        "run": "mpirun -np 4 /grid/setup/build/kernels barrier",
    }
    experiment = two_sites({"main": job}, host={"cores": 2}, latency="1 ms")
    experiment["use"] = {
        "mpi": {"component": "mpi", "with": {"hosts": "a1, b1", "implementation": implementation}}
    }
    source = (ROOT / "bench/kernels.c").read_text()
    experiment["setup"] = {
        "build": {"files": {"k.c": source}, "run": f"mpicc.{implementation} -O2 -o kernels k.c"}
    }
    runs = [desk.run(experiment, "--trace-calls") for _ in range(3)]
    assert float(runs[0].out().removeprefix("seconds=")) == approx(10, abs=0.01)
    # Call by call, two ranks would make 20 million.
    calls = (runs[0].folder / "calls/b1.east.log").read_text().splitlines()
    assert sum(2 < float(line.split()[0]) < 10 for line in calls) < 1000
    assert runs[0].summary["repeatable"]
    assert len({run.summary["fingerprint"] for run in runs}) == 1


def test_ranks_that_wait_for_memory_and_sockets_at_once_stay_parked_under_the_measured_model(desk):
    job = {
        "hosts": "a1",
        "after": "mpi",
        "user": "grid",
        "run": "mpirun -np 8 /grid/setup/build/kernels barrier",
    }
    experiment = two_sites({"main": job}, cpu="measured", host={"cores": 4}, latency="1 ms")
    experiment["use"] = {"mpi": {"component": "mpi", "with": {"hosts": "a1, b1"}}}
    source = (ROOT / "bench/kernels.c").read_text()
    experiment["setup"] = {"build": {"files": {"k.c": source}, "run": "mpicc.openmpi -O2 -o kernels k.c"}}
    result = desk.run(experiment)
    assert float(result.out().removeprefix("seconds=")) == approx(10, abs=0.05)
    # A rank that was woken after every few polls would take a million events.
    assert result.rows("SELECT events FROM workers")[0][0] < 500_000


def stall(desk, implementation, how, cpu, expect=0):
    job = {
        "hosts": "a1",
        "after": "mpi",
        "user": "grid",
        "run": f"mpirun -np 2 /grid/setup/build/ranks {how}",
    }
    experiment = two_sites({"main": job}, cpu=cpu, latency="100 us")
    experiment["use"] = {
        "mpi": {"component": "mpi", "with": {"hosts": "a1, b1", "implementation": implementation}}
    }
    source = (ROOT / "tests/guests/stalled_ranks.c").read_text()
    experiment["setup"] = {
        "build": {"files": {"r.c": source}, "run": f"mpicc.{implementation} -O2 -o ranks r.c"}
    }
    return desk.run(experiment, expect=expect)


@pytest.mark.parametrize("implementation", ["openmpi", "mpich"])
@pytest.mark.long("flow-openmpi", "flow-mpich")
def test_probing_and_testing_wait_as_cheaply_as_receiving(desk, implementation):
    runs = {how: stall(desk, implementation, how, "measured") for how in ("recv", "test", "probe")}
    turns = {how: run.rows("SELECT turns FROM workers")[0][0] for how, run in runs.items()}
    assert max(turns.values()) < 1.5 * turns["recv"]
    assert [float(run.out().split()[0]) for run in runs.values()] == approx([100] * 3, abs=0.01)
    # A round takes between 10 ns and 10 µs.
    assert 1e7 < int(runs["test"].out().split()[1]) < 1e10


@pytest.mark.parametrize("implementation", ["openmpi", "mpich"])
@pytest.mark.long("flow-openmpi", "flow-mpich")
def test_a_deadlock_of_ranks_is_dated_to_their_last_work(desk, implementation):
    result = stall(desk, implementation, "deadlock", "fixed", expect=1)
    assert result.summary["status"] == "deadlock"
    ranks = [group for group in result.summary["stacks"] if "ranks (pid" in group["threads"][0]]
    in_receive = [group for group in ranks if re.search(r"MPI_Recv .* main ", " ".join(group["frames"]))]
    assert sum(len(group["threads"]) for group in in_receive) >= 2 and "MPI_Recv" in result.stderr
    assert result.job()["cpu_seconds"] < result.summary["virtual_seconds"] < 1


def test_open_mpi_tells_apart_hosts_of_one_short_name(desk):
    job = {"hosts": "n.west", "after": "mpi", "user": "grid", "run": "mpirun -np 2 hostname"}
    experiment = two_sites({"main": job}) | {"use": {"mpi": {"component": "mpi"}}}
    experiment["sites"] = {"west": {"hosts": "n"}, "east": {"hosts": "n"}}
    assert sorted(desk.run(experiment).out().split()) == ["n.east", "n.west"]
