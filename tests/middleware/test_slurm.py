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
    assert result.out("sbatch") == "grid\ngrid\n"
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


def on_cluster(grid, jobs, **parameters):
    tasks = {name: {"hosts": "a1", "after": "batch", "user": "grid", **job} for name, job in jobs.items()}
    experiment = two_sites(tasks, host={"cores": 2, "memory": "1 GiB"}, latency="1 ms")
    experiment["use"] = {
        "batch": {"component": "slurm", "with": {"controller": "a1", "nodes": "b[1-2]", **parameters}}
    }
    return grid.run(experiment)


@pytest.mark.long("root", "flow")
def test_homes_partitions_memory_and_accounts_are_as_on_a_site(grid):
    grid.add("polls")
    fill = "python3 -c 'print(len(b\"1\" * 200_000_000))'"
    script = f"""cd; echo hi > in; sbatch -Q --wait --wrap 'cat in'; cat slurm-1.out
        srun --mem=100M {fill}; echo $?; srun --mem=300M {fill}
        srun -p long -J spin timeout 20 /grid/input/polls deadline; sleep 5
        SLURM_TIME_FORMAT=%s sacct -nP --name spin -X -o Partition,NodeList,ExitCode,Start,End
        sacct -nP -j 4.0 -o TotalCPU"""
    result = on_cluster(
        grid, {"main": {"run": script}}, partitions=["short Nodes=b1 MaxTime=10", "long Nodes=b2"]
    )
    *lines, account, cpu = result.out().splitlines()
    assert lines == ["hi", "137", "200000000"]
    *place, start, end = account.split("|")
    (record,) = result.rows(
        "SELECT host, start, end, cpu_seconds FROM processes WHERE command LIKE '/grid/input/polls%'"
    )
    assert (place, record[0]) == (["long", "b2", "124:0"], "b2.east")
    # Slurm counts whole seconds, and the run starts with the year 2030.
    assert [int(start) - 1893456000, int(end) - 1893456000] == approx(record[1:3], abs=1.1)
    assert float(cpu.split(":")[-1]) == approx(record[3], abs=0.05)


@pytest.mark.long("flow")
def test_fair_share_lets_a_light_user_pass_a_heavy_one(desk):
    submit = "sbatch -Q -o /dev/null -N 2 --exclusive --wrap 'sleep 100'"
    jobs = {
        "heavy": {"user": "heavy", "run": f"for i in 1 2 3 4 5; do {submit}; done"},
        "light": {"user": "light", "after": "heavy", "run": f"sleep 1; {submit} --wait; sleep 5"},
        "main": {
            "user": "root",
            "after": "light",
            "run": "sacct -anXP -s completed -S 2030-01-01 -E now -o User",
        },
    }
    result = on_cluster(desk, jobs, users=["heavy", "light"], settings=["PriorityCalcPeriod=1"])
    assert result.out().split() == ["heavy", "light"]


@pytest.mark.long("flow")
def test_one_client_reaches_two_clusters(desk):
    def cluster(controller):
        parameters = {"controller": controller, "nodes": controller, "clients": "a2", "database": "a1"}
        return {"component": "slurm", "with": parameters}

    script = """srun hostname; SLURM_CONF=/etc/slurm/second/slurm.conf srun hostname; srun -M second hostname
        sleep 5; sacct -LnXP -o Cluster"""
    experiment = two_sites(
        {"main": {"hosts": "a2", "after": ["first", "second"], "user": "grid", "run": script}}
    )
    experiment["use"] = {"first": cluster("a1"), "second": cluster("b1")}
    words = desk.run(experiment).out().split()
    assert (words[:3], sorted(words[3:])) == (
        ["a1.west", "b1.east", "b1.east"],
        ["first", "second", "second"],
    )
