"""NorduGrid ARC in front of Slurm."""

import pytest


@pytest.mark.long("root")
def test_a_job_with_staged_input_runs_on_the_faster_site(grid):
    assert grid.example("arc").out("submit").endswith("node.oslo counted 1000000 lines\n")


@pytest.mark.long
def test_it_runs_elsewhere_when_that_site_is_down(desk):
    assert desk.example("arc", state="down").out("submit").endswith("node.lund counted 1000000 lines\n")
