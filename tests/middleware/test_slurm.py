"""The examples for Slurm, and the replay of job logs."""

import csv
from pathlib import Path

import pytest
from conftest import ROOT, two_sites
from pytest import approx

pytestmark = pytest.mark.both_networks

HPC2N = ROOT.parent / "shared/data/hpc2n.swf"


@pytest.mark.long("root", "flow")
def test_a_cluster_of_16_nodes(grid):
    result = grid.example("slurm")
    names = [f"node{number:02}" for number in range(1, 17)]
    sizes = ["4 8192"] * 8 + ["2 6144"] * 8
    assert result.out("nodes").splitlines() == [
        f"{name} {size} idle" for name, size in zip(names, sizes, strict=True)
    ]
    assert sorted(result.out("srun").split()) == [
        f"{name}.{'west' if name < 'node09' else 'east'}" for name in names
    ]
    assert (result.folder / "shared/batch.out").read_text() == "grid\ngrid\n"
    assert {"rank 0 on node07.west", "rank 7 on node10.east", "the ring has 8 ranks"} <= set(
        result.out("mpi").splitlines()
    )
    assert result.out("too-long").startswith("TIMEOUT 1:00:")
    assert "DUE TO TIME LIMIT" in result.out("too-long", "err")
    # slurmctld looks at time limits every 30 s.
    assert 3600 < result.took("too-long") < 3600 + 30 + 15


def test_hosts_of_one_short_name_and_extra_settings(desk):
    script = "srun -N 2 hostname | sort; scontrol show config | grep -w KillWait"
    experiment = two_sites({"main": {"hosts": "a2", "after": "batch", "user": "physics", "run": script}})
    experiment["sites"]["east"]["hosts"]["a1"] = {}
    parameters = {"controller": "b1", "nodes": "a1.west, a1.east", "clients": "a2", "users": ["physics"]}
    experiment["use"] = {"batch": {"component": "slurm", "with": {**parameters, "settings": ["KillWait=7"]}}}
    assert desk.run(experiment).out().split() == ["a1.east", "a1.west", "KillWait", "=", "7", "sec"]


def table(result, policy):
    with open(result.folder / f"shared/{policy}.csv") as file:
        return list(csv.DictReader(file))


def test_backfill_fills_the_gap_that_fifo_leaves(grid):
    result = grid.example("fifo-vs-backfill")
    fifo, backfill = ([int(row["wait"]) for row in table(result, policy)] for policy in ("fifo", "backfill"))
    # Job 1 runs for 580 s and job 2 for 110 s. Slurm starts a job up to 3 s late, and backfills every 30 s.
    assert fifo == approx([0, 580 - 10, 690 - 20, 690 - 200, 690 - 210], abs=10)
    assert backfill[:2] + backfill[4:] == approx([0, 580 - 10, 690 - 210], abs=10)
    assert max(backfill[2:4]) <= 30 + 3
    assert [line.split(":")[0] for line in result.out("compare").splitlines()] == ["fifo", "backfill"]


@pytest.mark.skipif(not HPC2N.exists(), reason="HPC2N's log is not beside the project")
def test_a_real_log_is_replayed(desk):
    log = Path(desk.folder, HPC2N.name)
    log.write_bytes(HPC2N.read_bytes())
    settings = {"logs": desk.folder, "log": log.name, "cores": 60, "skip": 4, "jobs": 20, "speedup": 200}
    result = desk.example("fifo-vs-backfill", **settings)
    logged = [line.split() for line in log.read_text().splitlines() if line[0] != ";"][4:24]
    for policy in ("fifo", "backfill"):
        for row, (number, submit, _, length, size, *_) in zip(table(result, policy), logged, strict=True):
            assert (row["job"], row["processors"]) == (number, size)
            if length == "-1":
                assert row["state"] == "SKIPPED_INCOMPLETE"
                continue
            assert row["state"] == "COMPLETED"
            assert int(row["submit"]) == approx((int(submit) - int(logged[0][1])) / 200, abs=1.5)
            assert int(row["end"]) - int(row["start"]) == approx(int(length) / 200, abs=1.5)


@pytest.mark.parametrize("implementation", ["openmpi", "mpich"])
def test_mpirun_in_a_batch_job_uses_its_allocation(desk, implementation):
    script = (
        "sbatch --wait -w a2,b2 -o /grid/shared/out --wrap 'mpirun hostname' >&2 && sort /grid/shared/out"
    )
    experiment = two_sites(
        {"main": {"hosts": "a1", "after": ["batch", "mpi"], "user": "grid", "run": script}}
    )
    experiment["use"] = {
        "batch": {"component": "slurm", "with": {"controller": "a1", "nodes": "all"}},
        "mpi": {"component": "mpi", "with": {"implementation": implementation}},
    }
    assert desk.run(experiment).out() == "a2.west\nb2.east\n"


def test_the_queue_holds_more_than_slurms_default_of_10000_jobs(desk):
    script = "for n in $(seq 11); do sbatch -Q -H -a 1-1000 --wrap true || exit; done; squeue -h -r | wc -l"
    experiment = two_sites({"main": {"hosts": "a1", "after": "batch", "user": "grid", "run": script}})
    experiment["use"] = {"batch": {"component": "slurm", "with": {"controller": "a1", "nodes": "a2"}}}
    assert desk.run(experiment).out() == "11000\n"
