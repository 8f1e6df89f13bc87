"""What a job starts through sshd, Slurm or a gatekeeper counts for that job."""

import pytest
from conftest import two_sites
from pytest import approx

# It takes a core for 5 s.
SPIN = "/grid/input/polls deadline & sleep 5; kill $!"


def job(run, **keys):
    return {"hosts": "a1", "after": "tool", "user": "grid", "run": run, **keys}


def hosts_of(result, name):
    query = """SELECT DISTINCT processes.host FROM processes JOIN jobs ON jobs.id = job
        WHERE name = ? AND command LIKE '%polls deadline' ORDER BY 1"""
    return [host for (host,) in result.rows(query, name)]


def check(result, expected):
    for name, hosts in expected.items():
        assert hosts_of(result, name) == hosts
        assert result.job(name)["cpu_seconds"] == approx(5 * len(hosts), abs=0.2)
        ((cpu, computing),) = result.rows(
            "SELECT cpu_seconds, computing_seconds FROM jobs WHERE name = ?", name
        )
        assert cpu == result.job(name)["cpu_seconds"]
        assert 4.95 < computing <= result.took(name)
    assert sum(service["cpu_seconds"] for service in result.summary["services"]) < 0.5


def run(desk, jobs, component, *flags):
    desk.add("polls")
    (desk.folder / "spin").write_text(f"#!/bin/sh\n{SPIN}\n")
    (desk.folder / "spin").chmod(0o755)
    return desk.run({**two_sites(jobs, host={"cores": 2}), "use": {"tool": component}}, *flags)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_through_sshd(desk, workers):
    jobs = {
        "one": job("ssh b1 /grid/input/spin"),
        "two": job("ssh b1 /grid/input/spin & ssh a2 /grid/input/spin; wait"),
    }
    result = run(desk, jobs, {"component": "ssh"}, "--workers", workers)
    check(result, {"one": ["b1.east"], "two": ["a2.west", "b1.east"]})


def test_through_slurm(desk):
    jobs = {
        "batch": job("sbatch --wait -w b1 -o /dev/null /grid/input/spin"),
        "step": job("srun -w b1,b2 --export=NONE /grid/input/spin"),
    }
    result = run(desk, jobs, {"component": "slurm", "with": {"controller": "a1", "nodes": "east"}})
    check(result, {"batch": ["b1.east"], "step": ["b1.east", "b2.east"]})


def test_through_a_gatekeeper(desk):
    jobs = {"main": job("grid-proxy-init -q && globus-job-run b1.east /grid/input/spin")}
    check(run(desk, jobs, {"component": "gram", "with": {"gatekeepers": "b1"}}), {"main": ["b1.east"]})
