"""Each example gives the same fingerprint and output on 1, 2 and 4 workers."""

import subprocess

import pytest

QUICK = {"busy-link", "gsi", "xrootd"}
# The others pass data through /grid/shared, or need a root of their own.
LONG = {"gram", "gridftp", "hpcc", "mpi", "netpipe", "ssh"}


@pytest.mark.long(*LONG)
@pytest.mark.parametrize("name", sorted(QUICK | LONG))
def test_an_example_is_the_same_on_any_number_of_workers(desk, name):
    alone, *spread = (desk.example(name, "--cpu", "fixed", "--workers", count) for count in (1, 2, 4))
    assert alone.summary["repeatable"]
    for result in spread:
        assert subprocess.run(["diff", "-r", alone.folder / "logs", result.folder / "logs"]).returncode == 0
        assert result.summary["fingerprint"] == alone.summary["fingerprint"]


RECORDED = {"arc", "broker", "dask", "etcd", "gram", "mpi", "slurm", "snakemake"}


@pytest.mark.long(*RECORDED)
@pytest.mark.parametrize("name", sorted(RECORDED | {"makeflow"}))
def test_a_recorded_example_replays_on_two_workers(desk, name):
    recorded = desk.example(name, "--record", "--network", "packet")
    replay = desk.vgrid("replay", recorded.folder, "--workers", 2, "-o", desk.folder / "replay")
    assert replay.returncode == 0, replay.stderr
    assert recorded.summary["fingerprint"] in replay.stdout + replay.stderr
