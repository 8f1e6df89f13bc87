"""The examples for Dask, Makeflow and Snakemake."""

import pytest


@pytest.mark.long("root")
def test_dask_spreads_its_tasks_over_the_workers(grid):
    seconds, _, _, *hosts = grid.example("dask").out("tasks").split()
    # 24 tasks of 5 s on 8 cores take three rounds, and one more if a task is left in a worker's queue.
    assert 15 < float(seconds) < 21
    assert hosts == ["node1.west", "node2.west", "node3.east"]


def test_makeflow_uses_both_workers(grid):
    result = grid.example("makeflow")
    lines = result.out("workflow").splitlines()
    assert (len(lines), set(lines)) == (6, {"node1.west 10000000", "node2.east 10000000"})
    # Three tasks each, after the input has taken 4.2 s to reach the far worker.
    assert 34 < result.took("workflow") < 42


@pytest.mark.long("root")
def test_snakemake_runs_its_rules_on_the_nodes(grid):
    assert sorted(grid.example("snakemake").out("workflow").split()) == ["node1.lab"] * 2 + ["node2.lab"] * 2
