"""Threads that wait for each other on memory. With a core each, they take as long as one thread does."""

import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT
from pytest import approx
from steady import check_ratio, natively

SOURCES = ROOT / "bench/parallel_programs"
# As many as bench/parallel runs. vgrid is less exact in the first hundred, while it finds the timer ticks.
REGIONS = 2000


@pytest.fixture(scope="module")
def programs(workshop):
    folder = workshop / "parallel"
    folder.mkdir()
    for name, flag in (("openmp", "-fopenmp"), ("solver", "-fopenmp"), ("threads", "-pthread")):
        subprocess.run(
            ["cc", "-O2", "-D_GNU_SOURCE", flag, "-o", folder / name, SOURCES / f"{name}.c"], check=True
        )
    for name, compiler in (("probing", "mpicc.mpich"), ("ranks", "mpicc.openmpi")):
        subprocess.run([compiler, "-O2", "-o", folder / name, SOURCES / f"{name}.c"], check=True)
    yield folder
    shutil.rmtree(folder)


def time_over_native(
    desk, programs, command, cores, balance="", regions=REGIONS, length=100e-6, launcher="", flags=()
):
    steps = round(length / natively(programs / "openmp", "1", "2000000", OMP_NUM_THREADS="1") * 2_000_000)
    result = desk.on_one_host(
        f"{launcher} /grid/input/{command} {regions} {steps} {balance}",
        *flags,
        cpu="measured",
        host={"cores": cores},
        input=str(programs),
    )
    took = float(result.out().removeprefix("seconds="))
    # On a machine whose speed wavers, the slowest of several cores is well behind one core at its best.
    slowest_share = f"{ROOT}/build/tests/guests/slowest_share {cores} {regions} {steps} {balance}"
    wavering = float(subprocess.check_output(slowest_share.split()))
    expected = max(regions * length, min(took, wavering))
    # Among many threads the noisiest turn counts, and vgrid must then say that the time is uncertain.
    declared = min(result.job()["uncertain_seconds"]["total"], 0.2 * expected) if cores > 2 else 0
    return max(took - declared, min(took, expected)) / expected


@pytest.mark.parametrize("balance", ["", "uneven"])
@pytest.mark.parametrize("cores", [2, 8])
def test_openmp_regions_take_their_longest_threads_time(desk, programs, cores, balance):
    # A thread that left a barrier before the last had come would make the uneven regions short.
    check_ratio(lambda: time_over_native(desk, programs, "openmp", cores, balance), 1, 0.1)


@pytest.mark.parametrize("balance", ["", "uneven"])
@pytest.mark.parametrize("kind", ["atomics", "pause", "spinlock"])
def test_a_programs_own_barrier_costs_next_to_nothing(desk, programs, kind, balance):
    check_ratio(lambda: time_over_native(desk, programs, f"threads {kind}", 2, balance), 1, 0.1)


def test_a_rank_that_polls_between_its_work_gets_a_message_when_it_is_sent(desk, programs):
    # With turns that run far ahead, it would get each too early or too late.
    terms = {"regions": 60, "length": 0.01, "launcher": "mpiexec.mpich -n 2"}
    check_ratio(lambda: time_over_native(desk, programs, "probing", 2, **terms), 1, 0.05)


@pytest.mark.parametrize(
    ("launcher", "command"),
    [("", "threads adaptive"), ("", "threads pause"), ("mpirun.openmpi -np 2 --allow-run-as-root", "ranks")],
)
def test_a_recorded_thread_does_not_pass_a_barrier_early(desk, programs, launcher, command):
    # If no thread ever waited, the regions would take 5/8 as long.
    terms = {"regions": 200, "length": 1e-3, "launcher": launcher, "flags": ["--record"]}
    check_ratio(lambda: time_over_native(desk, programs, command, 2, "uneven", **terms), 1, 0.1)


def test_a_wait_in_a_barrier_counts_as_cpu_time(desk, programs):
    result = desk.on_one_host(
        "/grid/input/threads pause 200 1000000 uneven", cpu="measured", host={"cores": 2}, input=str(programs)
    )
    assert result.job()["cpu_seconds"] == approx(2 * result.took(), rel=0.05)


@pytest.mark.parametrize("cores", [1, 2])
def test_cores_that_may_compete_for_memory_are_called_uncertain(desk, programs, cores):
    # The matrix has 324 bytes for each point.
    side = 100
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    cache = 1024 * max(int(size.read_text().strip("K\n")) for size in sizes)
    uncached = max(1 - cache / (324 * side**3), 0) if cores > 1 else 0
    result = desk.on_one_host(
        f"/grid/input/solver {side} 1", cpu="measured", host={"cores": cores}, input=str(programs)
    )
    solving = float(result.out().removeprefix("seconds="))
    contention = result.job()["uncertain_seconds"]["contention"]
    # The matrix is made by one thread, which lowers the job's mean number of busy cores.
    assert 0.2 * uncached * solving <= contention <= (0.25 * result.took() if cores > 1 else 0)


def test_bounded_spins_repeat_under_the_fixed_model(desk, programs):
    runs = [
        desk.on_one_host("/grid/input/openmp 20 1000", host={"cores": 4}, input=str(programs))
        for _ in range(3)
    ]
    assert all(run.summary["repeatable"] for run in runs)
    assert len({run.summary["fingerprint"] for run in runs}) == 1
